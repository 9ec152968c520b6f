"""Statistics over a table of verdicts. Pure numpy: no files, no HTTP, no printing."""

"""The jobs that users run. Each reads its input, gets verdicts, and returns a result."""

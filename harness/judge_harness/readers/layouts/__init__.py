"""From rows to items and verdicts, whichever tool wrote them."""

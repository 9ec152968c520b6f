"""Prompt templates, and reading a verdict from a reply."""

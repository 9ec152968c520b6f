class PromptError(ValueError):
    """A template or verdict format cannot be used. Raised before any call."""

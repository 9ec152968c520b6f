"""Ways of changing an answer that should not change the verdict."""

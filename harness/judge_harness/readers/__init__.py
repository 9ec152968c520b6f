"""Files, lists and data frames in; items or a verdict table out."""

"""A result becomes a page of findings, tables and charts; a page becomes each kind of output."""

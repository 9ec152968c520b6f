"""From bytes to blocks of rows, whatever the kind of file."""

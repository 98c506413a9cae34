"""Terminal views. On a pipe or a file they have no colour, wrapping or truncation."""

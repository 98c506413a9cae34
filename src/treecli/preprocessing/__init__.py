"""From a table's columns to typed attributes and a numeric dataset."""

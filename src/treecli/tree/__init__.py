"""A trained tree: its structure, its branch conditions and its predictions."""

"""Exports of a tree to diagram formats, SQL, Python and PMML."""

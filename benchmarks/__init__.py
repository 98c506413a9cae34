"""Benchmarks of treecli beside other tree learners."""

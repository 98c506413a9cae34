"""Evaluation of predictions: folds, metrics, gates and diagnostics."""

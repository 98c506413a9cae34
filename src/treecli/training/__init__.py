"""Growing and pruning trees. `trainer.train_tree` is the entry point."""

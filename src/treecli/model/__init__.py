"""The model file, and the operations on a saved model."""

"""Train, explain and evaluate decision trees on tables."""

lazy from treecli.api.estimators import TreeClassifier, TreeRegressor
lazy from treecli.api.model import TreeModel, load_model
lazy from treecli.errors import (
    DataError,
    FileError,
    InputTypeError,
    ModelError,
    OptionError,
    TreecliError,
)

__all__ = [
    "DataError",
    "FileError",
    "InputTypeError",
    "ModelError",
    "OptionError",
    "TreeClassifier",
    "TreeModel",
    "TreeRegressor",
    "TreecliError",
    "load_model",
]

"""How big a multilayer perceptron your data needs, and what momentum does for it."""

import gc
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlp.api import sweep
    from mlp.errors import MlpError
    from mlp.estimators import MLPClassifier, MLPRegressor
    from mlp.model.predictor import load

__all__ = ["MLPClassifier", "MLPRegressor", "MlpError", "load", "sweep"]
_HOMES = {
    "MLPClassifier": "estimators",
    "MLPRegressor": "estimators",
    "MlpError": "errors",
    "load": "model.predictor",
    "sweep": "api",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that a job or `mlp --help` pays only for what it needs.
    if name not in _HOMES:
        raise AttributeError(f"module 'mlp' has no attribute {name!r}")
    # Imports make many objects and no garbage, so they are a fifth faster with no collections.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return getattr(import_module(f"mlp.{_HOMES[name]}"), name)
    finally:
        if collecting:
            gc.enable()

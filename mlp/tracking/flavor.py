"""How MLflow loads a registered model: from its JSON and weights, with no pickle."""

from dataclasses import dataclass

import pandas as pd

from mlp.data.table import from_arrays
from mlp.search.model import Model, load


@dataclass(frozen=True)
class Served:
    model: Model

    def predict(self, rows: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """The table that `mlp predict` prints."""
        return self.model.prediction_table(self.model.match(from_arrays(rows)))


def _load_pyfunc(path: str) -> Served:
    return Served(load(path))

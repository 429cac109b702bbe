"""How MLflow loads a registered model: from its JSON and weights, with no pickle."""

import io
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from mlp.data.files.delimited import read_delimited
from mlp.data.files.memory import from_arrays
from mlp.data.files.options import Options
from mlp.errors import MlpError
from mlp.model.intake import Intake
from mlp.model.predictor import Model, load


@dataclass(frozen=True)
class Served:
    model: Model

    def predict(self, rows: object, params: object = None) -> pd.DataFrame:
        """The table that `mlp predict` prints."""
        intake = Intake(self.model.scaling.inputs)
        try:
            if isinstance(rows, io.StringIO):
                names = tuple(self.model.schema.source_columns)
                options = Options(expected=names, encoding="utf-8-sig", every_row=True)
                (table,) = read_delimited(io.BytesIO(rows.getvalue().encode()), options)
            else:
                table = from_arrays(_unwrapped(rows))
            answers = self.model.prediction_table(intake.features(table))
        except MlpError as error:  # The server passes on the text of its own errors alone.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        for note in intake.notes():
            warnings.warn(note, stacklevel=2)
        return answers


def _unwrapped(rows: Any) -> Any:
    """Of a request's `inputs` or `instances`, the server makes an array of each single value."""
    if isinstance(rows, dict):
        return {name: _unwrapped(value) for name, value in rows.items()}
    if isinstance(rows, list) or (
        isinstance(rows, np.ndarray) and rows.dtype == object and rows.ndim
    ):
        return [_unwrapped(value) for value in rows]
    return rows.item() if isinstance(rows, np.ndarray) and not rows.ndim else rows


def _load_pyfunc(path: str) -> Served:
    # MLflow's server would parse CSV with pandas, which loses `None`, `007` and `3.10`. It offers
    # no hook, so in that process, which serves this model alone, its parser hands the text on.
    if "mlflow.pyfunc.scoring_server.app" in sys.modules:
        server: Any = sys.modules["mlflow.pyfunc.scoring_server"]
        server.parse_csv_input = lambda csv_input, schema=None: csv_input
    return Served(load(path))

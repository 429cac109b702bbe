"""Put public tables through init, run and predict, beside scikit-learn's MLP on the same rows.

python -m benchmarks.tables FOLDER [NAME ...]
"""

import io
import json
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.timing import MLP, markdown, timed
from mlp.data.dataset import Part
from mlp.model.predictor import load
from mlp.nn.task import row_errors

# The arguments of `mlp init`. Only what gives a target away is dropped by hand.
TABLES = {
    "adult.data": "15 --test-source {folder}/adult.test",
    "auto-mpg.data": "1",
    "bank.csv": "y",
    "bike-hour.csv": "cnt --drop casual registered",
    "breast-cancer-wisconsin.data": "11",
    "credit-g.arff": "class",
    "crx.data": "16",
    "Folds5x2_pp.xlsx": "PE",
    "housing.csv": "median_house_value",
    "letter-recognition.data": "1",
    "mammography.csv": "7",
    "parkinsons_updrs.data": "total_UPDRS",
    "penguins.csv": "species",
    "sao-paulo-traffic.csv": "18",
    "titanic.csv": "Survived",
    "winequality-red.csv": "quality",
    "winequality-white.csv": "quality",
}


def rival_error(schema, development, test, seeds=5):
    """scikit-learn's default MLP with early stopping, imputed, one-hot and standardized (its
    target too), on our columns and all rows outside the test part: the mean over seeds."""

    coded = [name for name, found in schema.types.items() if found.kind == "category"]
    columns = ColumnTransformer(
        [("coded", OneHotEncoder(handle_unknown="ignore", sparse_output=False), coded)],
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    values, errors = schema.target.kind == "values", []
    for seed in range(seeds):
        network = (MLPRegressor if values else MLPClassifier)(
            early_stopping=True, random_state=seed
        )
        if values:
            network = TransformedTargetRegressor(network, transformer=StandardScaler())
        fitted = make_pipeline(columns, network).fit(development.frame, development.y.ravel())
        said, y = fitted.predict(test.frame.iloc[test.at]), test.y.ravel()
        errors.append(np.sqrt(np.mean((said - y) ** 2)) if values else np.mean(said != y))
    return np.mean(errors)


def predicted_error(name, folder, results, model, test):
    """The error of `mlp predict` on the raw file's test rows."""
    path = folder / ("adult.test" if name == "adult.data" else name)
    printed = timed([*MLP, "predict", results, path], results)[1]
    said = pd.read_csv(io.StringIO(printed), dtype=str, keep_default_na=False).prediction
    said = said[test.at if name == "adult.data" else test.row]
    target, task = model.schema.target, model.scaling.task
    outputs = (
        said.to_numpy(float)[:, None]
        if target.kind == "values"
        else np.equal.outer(said.to_numpy(), target.classes)
    )
    return task.error(row_errors(task, outputs, test.y).mean())


def measure(name, folder, scratch):
    arguments = TABLES[name].format(folder=folder).split()
    timed([*MLP, "init", folder / name, "--output", "table.yaml", "--target", *arguments], scratch)
    seconds, _ = timed([*MLP, "run", "table.yaml"], scratch)
    results = scratch / "results" / "table"
    selected, model = json.loads((results / "selected.json").read_text()), load(results)
    development, test = (
        Part.load(results / "work" / f"{part}.arrow").new() for part in ("development", "test")
    )
    if not np.isclose(predicted_error(name, folder, results, model, test), selected["test_error"]):
        sys.exit(f"{name}: mlp predict does not give the reported test error")
    errors = [
        *selected["baselines"].values(),
        rival_error(model.schema, development, test),
        selected["test_error"],
    ]
    shown = [
        f"{e:,.{max(0, 2 - int(np.log10(e)))}f}"
        if model.schema.target.kind == "values"
        else f"{e:.1%}"
        for e in errors
    ]
    return [name, *shown, errors[3] / errors[2], selected["hidden"], f"{seconds:.0f}"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rows = []
    for name in sys.argv[2:] or TABLES:
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(measure(name, Path(sys.argv[1]).resolve(), Path(scratch)))
        print(*rows[-1], file=sys.stderr)
    head = ["Table", "Constant", "Linear", "scikit-learn", "mlp", "Ratio", "Chosen", "Seconds"]
    print(markdown(head, [[*row[:5], f"{row[5]:.2f}", *row[6:]] for row in rows]))
    ratios = np.array([row[5] for row in rows])
    print(
        f"\nGeometric mean of the ratios above 0: {np.exp(np.log(ratios[ratios > 0]).mean()):.3f}"
    )

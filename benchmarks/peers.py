"""Time mlp beside JAX, scikit-learn and a job-per-run pipeline, all doing the same sweep.

Whole processes in fresh folders, the contestants taking turns; the median of the repeats.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.timing import ROOT, markdown, timed
from mlp.data.files.download import fetch_images, fetch_url
from mlp.data.files.formats import read_table
from mlp.data.files.options import Options

LETTERS = "https://archive.ics.uci.edu/ml/machine-learning-databases/letter-recognition/letter-recognition.data"
SIZES = [8, 16, 32, 64, 128]
MOMENTA = [0, 0.5, 0.9, 0.95]
KEYS = ("hidden", "momentum", "seeds", "batch_size", "epochs", "learning_rate")
WORKLOADS = {
    "small": ("digits", SIZES, MOMENTA, 5, 32, 100, 0.02),
    "online": ("digits", SIZES[1:4], MOMENTA, 3, 1, 20, 0.002),
    "table": ("letters", SIZES, MOMENTA, 3, 64, 60, 0.05),
    "images": ("mnist", SIZES[1:], MOMENTA[:3], 2, 128, 10, 0.02),
    "long small": ("digits", SIZES, MOMENTA, 5, 32, 600, 0.02),
    "long online": ("digits", SIZES[1:4], MOMENTA, 3, 1, 200, 0.002),
    "long table": ("letters", SIZES, MOMENTA, 3, 64, 180, 0.05),
}
PYTHON = [sys.executable, "-m"]
SNAKEMAKE = [*PYTHON, "snakemake", "--cores", "all", "--configfile", "study.yaml", "--snakefile"]
CONTESTANTS = {
    "mlp.sweep": [*PYTHON, "benchmarks.in_memory", "study.yaml"],
    "JAX": [*PYTHON, "benchmarks.rivals.with_jax", "study.yaml"],
    "pipeline": [*SNAKEMAKE, ROOT / "Snakefile"],
    "halving": [*SNAKEMAKE, ROOT / "Snakefile", "--config", "search=halving"],
    "JAX tracked": [*PYTHON, "benchmarks.rivals.with_jax", "study.yaml", "--track"],
    "scikit-learn tracked": [*PYTHON, "benchmarks.rivals.with_sklearn", "study.yaml", "--track"],
    "job per run": [*SNAKEMAKE, ROOT / "benchmarks" / "rivals" / "per_run.smk"],
}
SHORT = tuple(WORKLOADS)[:4]
ONLY_ON = {"scikit-learn tracked": SHORT, "halving": ("table", "images"), "job per run": ("small",)}
RATIOS = [
    ("mlp.sweep", "JAX"),
    ("pipeline", "JAX tracked"),
    ("pipeline", "scikit-learn tracked"),
    ("pipeline", "job per run"),
    ("halving", "JAX tracked"),
]


def source(name, data, folder):
    """A file of X and y that every contestant reads."""
    if name == "digits":
        x, y = load_digits(return_X_y=True)
    elif name == "letters":
        path = next(data.rglob("letter-recognition.data")) if data else fetch_url(LETTERS, None)
        frame = pd.read_csv(path, header=None)
        x, y = frame.iloc[:, 1:].to_numpy(np.float32), pd.factorize(frame[0])[0]
    else:
        images = (data / "mnist" if data else fetch_images("mnist")) / "train-images-idx3-ubyte.gz"
        frame = read_table(images, Options()).frame
        x, y = frame.iloc[:, :-1].to_numpy().reshape(-1, 28, 28), frame.iloc[:, -1].to_numpy()
    np.savez(folder / f"{name}.npz", X=np.ascontiguousarray(x), y=y)
    return str(folder / f"{name}.npz")


def contest(study, name, scratch):
    """The seconds, and the mean validation error over all runs."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "study.yaml").write_text(json.dumps(study))
    seconds, printed = timed(CONTESTANTS[name], folder)
    runs = folder / "results" / "study" / "runs.csv"
    return seconds, pd.read_csv(runs).val_error.mean() if runs.exists() else float(
        printed.split()[-1]
    )


PEAK = """
import timeit, numpy
a = numpy.ones((3000, 3000), "f")
print(2 * 3000**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=10)))
"""


def share_of_peak(seconds):
    """The images workload's products, in training and validation, against one large product."""
    _, sizes, momenta, seeds, _, epochs, _ = WORKLOADS["images"]
    weights = sum(785 * units + 10 * (units + 1) for units in sizes)
    epoch = 36_000 * (4 * weights + 20 * sum(sizes)) + 12_000 * 2 * weights
    rate = epoch * epochs * len(momenta) * seeds / seconds
    peak = float(timed([sys.executable, "-c", PEAK], ROOT)[1])
    return f"{rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s, {rate / peak:.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder with mnist/ and letter-recognition.data"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workloads", nargs="+", default=list(WORKLOADS), choices=WORKLOADS)
    parser.add_argument("--only", nargs="+", default=list(CONTESTANTS), choices=CONTESTANTS)
    parser.add_argument("--stretch", type=float, default=1, help="a factor on widths and batches")
    options = parser.parse_args()
    medians, errors = {}, {}
    for workload in options.workloads:
        data, *values = WORKLOADS[workload]
        sweep = dict(zip(KEYS, values, strict=True), patience=None)
        sweep["hidden"] = [round(options.stretch * units) for units in sweep["hidden"]]
        sweep["batch_size"] = round(options.stretch * sweep["batch_size"])
        names = [name for name in options.only if workload in ONLY_ON.get(name, WORKLOADS)]
        times = {name: [] for name in names}
        with tempfile.TemporaryDirectory() as scratch:
            study = {"data": {"source": source(data, options.data, Path(scratch))}, "sweep": sweep}
            for repeat in range(options.repeats):
                # The job-per-run pipeline takes minutes, and runs once.
                for name in (name for name in names if not repeat or name != "job per run"):
                    seconds, errors[name, workload] = contest(study, name, scratch)
                    times[name].append(seconds)
                    print(f"{workload}, {name}: {seconds:.1f} s", file=sys.stderr)
        medians |= {(name, workload): statistics.median(times[name]) for name in names}

    def row(title, names, text):
        cells = (
            text(*((n, w) for n in names)) if all((n, w) in medians for n in names) else ""
            for w in options.workloads
        )
        return [title, *cells]

    rows = [
        row(name, [name], lambda at: f"{medians[at]:.1f} ({errors[at]:.1%})")
        for name in options.only
    ]
    print(markdown(["Seconds (mean validation error)", *options.workloads], rows), end="\n\n")
    rows = [
        row(f"{a} over {b}", [a, b], lambda a, b: f"{medians[b] / medians[a]:.2f}×")
        for a, b in RATIOS
    ]
    print(markdown(["Speed-up", *options.workloads], rows))
    if options.stretch == 1 and (seconds := medians.get(("mlp.sweep", "images"))):
        print(f"\nmlp.sweep on images, whole process: {share_of_peak(seconds)}")


if __name__ == "__main__":
    main()

"""Run the studies in this folder and write docs/published.md.

python -m benchmarks.published DATA
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from benchmarks.timing import MLP, ROOT, markdown, timed

HERE = Path(__file__).parent
DEBIAN = Path("/usr/share/datasets")
# Percent wrong on the test rows, by topology, with a standard deviation where one is published.
PUBLISHED = {
    "sonar": {"linear": (26.9, 4.8), "2": (14.3, 6.3), "3": (12.4, 3.0),
              "6": (10.7, 2.4), "12": (9.6, 1.8), "24": (10.8, 1.4)},
    "vowel": {"linear": (67, None), "11": (56, None), "22": (55, None), "88": (49, None)},
    "handout": {"linear": (10, None), "64": (5, None)},
    "lecun": {"linear": (12.0, None), "300": (4.7, None), "300x100": (3.05, None)},
    "simard": {"800": (1.6, None)},
    "fashion": {"100": (12.9, None)},
}  # fmt: skip


def run(name, data, scratch):
    """For each topology, the test error and its spread at the setting with the best validation."""
    study = YAML(typ="safe").load(HERE / f"{name}.yaml")
    for key in {"source", "test_source"} & set(study["data"]):
        wanted = study["data"][key]
        # A built-in name that is not found here is downloaded.
        study["data"][key] = str(next((p for f in (data, DEBIAN) for p in f.rglob(wanted)), wanted))
    (scratch / f"{name}.yaml").write_text(json.dumps(study))
    timed([*MLP, "run", f"{name}.yaml"], scratch)
    results = scratch / "results" / name
    summary = pd.read_csv(results / "summary.csv", dtype={"hidden": str})
    if "test_error_mean" not in summary:
        selected = json.loads((results / "selected.json").read_text())
        return {selected["hidden"]: (100 * selected["test_error"], float("nan"))}
    best = summary.sort_values("val_score").drop_duplicates("hidden")
    return {r.hidden: (100 * r.test_error_mean, 100 * r.test_error_sd) for r in best.itertuples()}


def table(published, ours):
    rows = []
    for hidden, (theirs, spread) in published.items():
        error, own = ours[hidden]
        if error <= theirs:
            verdict = "as good or better"
        elif spread and error <= theirs + 2 * spread:
            verdict = "within two standard deviations"
        else:
            verdict = f"**miss**, by {error - theirs:.2f}"
        rows.append(
            [
                hidden,
                f"{theirs} ± {spread}" if spread else theirs,
                f"{error:.2f}" if pd.isna(own) else f"{error:.1f} ± {own:.1f}",
                verdict,
            ]
        )
    return markdown(["Hidden units", "Published", "mlp", "Verdict"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the studies' files")
    data = parser.parse_args().data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        tables = {
            name: table(rows, run(name, data, Path(scratch))) for name, rows in PUBLISHED.items()
        }
    page = (HERE / "page.md").read_text().format(**tables)
    (ROOT / "docs" / "published.md").write_text(page)
    print(page)

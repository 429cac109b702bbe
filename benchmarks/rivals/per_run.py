"""The jobs of per_run.smk: one to make the store, one for each run, one for the figure."""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.rivals import job

if __name__ == "__main__":
    step, output, *rest = sys.argv[1:]
    if step == "store":
        job.track([])
        result = None
    elif step == "train":
        from benchmarks.rivals.with_sklearn import train

        sweep, x, y = job.read(rest[0])
        run = train(sweep, job.prepare(x, y), *map(json.loads, rest[1:]))
        job.track([run])
        result = job.errors([run])[0]
    else:
        rows = [json.loads(Path(path).read_text()) for path in rest]
        job.draw(rows)
        print(result := np.mean([row["error"] for row in rows]))
    Path(output).write_text(json.dumps(result))

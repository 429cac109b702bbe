"""python -m benchmarks.in_memory STUDY: `mlp.sweep`, loading its data as the rivals do."""

import sys

import mlp
from benchmarks.rivals import job

if __name__ == "__main__":
    sweep, x, y = job.read(sys.argv[1])
    print(mlp.sweep(x, y, **sweep).runs.val_error.mean())

"""A run's numbers depend on its data, setting and seed alone."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlp import grid
from mlp.config.loading import parse_study
from mlp.nn.task import Rows, Task
from mlp.search import schedule, store
from mlp.search.folds import Fold, Shape
from mlp.search.runner import stack_key, train_all
from mlp.search.stacks import make_jobs, make_stacks


def fold_of(task, rows=70, inputs=5):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(2 * rows, inputs)), np.ones(2 * rows)]).astype(np.float32)
    y = x[:, : task.size].argmax(1) if task.kind == "classes" else x[:, : task.size] ** 2
    return Fold(
        Shape(task, inputs, rows, rows, "data"), Rows(x[:rows], y[:rows]), Rows(x[rows:], y[rows:])
    )


def runs_of(fold, **sweep):
    study = parse_study({"data": {"source": "x"}, "sweep": sweep})
    return schedule.all_runs(
        grid.settings(study, fold.shape.task), study.sweep.seeds, {0: fold.shape}
    )


def bits(result):
    arrays = (result.weights, result.curves, result.row_losses, result.row_errors, result.health)
    return (
        result.status,
        result.best_epoch,
        repr(result.train_error),
        *(a.tobytes() for a in arrays),
    )


@given(
    task=st.sampled_from(
        [Task("classes", 2), Task("classes", 11), Task("values", 1), Task("values", 9)]
    ),
    rows=st.sampled_from([9, 70, 300]),
    inputs=st.sampled_from([11, 40, 300]),
    hidden=st.sampled_from(["linear", 1, 7, 70, "50x9"]),
    activation=st.sampled_from(["tanh", "sigmoid", "relu", "softplus"]),
    batch_size=st.sampled_from([1, 2, 13, 32, 128, "full"]),
    solver=st.sampled_from(["sgd", "nesterov", "adam"]),
    picked=st.randoms(),
)
def test_a_run_alone_equals_the_same_run_in_any_stack(task, rows, inputs, picked, **sweep):
    fold = fold_of(task, rows, inputs)
    # Some of these diverge and some stop early, so the stack changes shape as it goes.
    runs = runs_of(
        fold,
        **sweep,
        momentum=[0, 0.9],
        learning_rate=[0.01, 300],
        l2=[0, 0.1],
        epochs=[2, 4],
        patience=2,
        seeds=2,
    )
    whole = {result.run.id: bits(result) for result in train_all(runs, fold)}
    for stack in (picked.sample(runs, 5), *([run] for run in picked.sample(runs, 2))):
        for result in train_all(stack, fold):
            assert bits(result) == whole[result.run.id]


def test_a_diverging_run_is_a_result():
    fold = fold_of(Task("values", 1))
    results = train_all(
        runs_of(fold, hidden=8, momentum=0, learning_rate=[0.02, 1e4], seeds=1, epochs=9), fold
    )
    assert {r.run.setting.learning_rate: r.status for r in results} == {
        0.02: "max_epochs",
        1e4: "diverged",
    }


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_runs_resume_from_pauses_and_checkpoints_bit_for_bit(solver, tmp_path, monkeypatch):
    fold = fold_of(Task("classes", 3))
    runs = runs_of(fold, hidden=6, solver=solver, schedule="inverse_scaling", epochs=12, seeds=2)
    files, epochs = store.RunStore(tmp_path), []
    files.train(runs, fold, until=3)
    assert {files.require(run.id, 3).status for run in runs} == {"pruned"}

    def fail_once(progress):
        epochs.append(int(progress.epoch[0]))
        if len(epochs) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(store, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        files.train(runs, fold, since=3, on_epoch=fail_once)
    files.train(runs, fold, since=3, on_epoch=fail_once)
    assert epochs == [4, 5, 6, 7, 8, 8, 9, 10, 11, 12]
    assert not list(tmp_path.glob("*checkpoint*"))
    for result in train_all(runs, fold):
        assert bits(files.require(result.run.id)) == bits(result)


def test_any_damage_to_a_run_file_is_noticed_or_harmless(tmp_path):
    fold = fold_of(Task("classes", 3))
    (run,) = runs_of(fold, hidden=6, momentum=0, epochs=3, seeds=1)
    files = store.RunStore(tmp_path)
    files.train([run], fold)
    whole, expected, noticed = files.path(run.id).read_bytes(), bits(files.get(run.id)), 0
    for place in range(0, len(whole), 7):
        files.path(run.id).write_bytes(
            whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]
        )
        result = files.get(run.id)
        noticed += result is None
        assert result is None or bits(result) == expected
    assert noticed > len(whole) / 7 / 2


@pytest.mark.parametrize("workers", [1, 2, 7, 64])
def test_jobs_hold_each_run_once_and_fill_the_workers(workers):
    shape = Shape(Task("classes", 10), 784, 50_000, 10_000, "data")
    runs = runs_of(
        Fold(shape, None, None), hidden=[16, 64, "128x64"], momentum=[0, 0.5, 0.9, 0.95], seeds=7
    )
    jobs = make_jobs(make_stacks(runs, {0: shape}, workers, math.inf), workers)
    stacks = [stack for job in jobs for stack in job]
    assert sorted(run.id for stack in stacks for run in stack.runs) == sorted(
        run.id for run in runs
    )
    assert all(len(set(map(stack_key, stack.runs))) == 1 for stack in stacks)
    assert len(jobs) >= min(workers, 32)

"""The choice and its interval are right where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

import mlp
from mlp.errors import MlpFailure
from mlp.search import schedule
from mlp.search.evaluation import evaluate
from mlp.search.uncertainty import interval

QUICK = {"cores": 1, "hidden": ["linear", 4, 16], "momentum": [0, 0.9], "epochs": 40, "seeds": 2}


@pytest.mark.parametrize("classes", [True, False])
def test_linear_data_gets_no_hidden_layer_nine_times_in_ten(classes):
    picks = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(400, 5))
        y = x @ rng.normal(size=5) + rng.normal(size=400)
        picks.append(mlp.sweep(x, y > 0 if classes else y, **QUICK).model.setting.hidden)
    assert picks.count("linear") >= 18


def test_xor_like_data_needs_a_hidden_layer():
    x = np.random.default_rng(0).normal(size=(600, 3))
    result = mlp.sweep(x, x[:, 0] * x[:, 1] > 0, **QUICK)
    assert result.model.setting.hidden != "linear"
    assert result.test_error < 0.15


def test_select_best_takes_the_lowest_error():
    x = np.random.default_rng(0).normal(size=(300, 3))
    summary = mlp.sweep(x, np.sin(x).sum(1), select="best", **QUICK).summary
    assert summary.val_error_mean[summary.selected].item() == summary.val_error_mean.min()


def test_a_network_that_never_finds_the_rare_class_does_not_win():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.hypot(*x.T) < 0.22
    result = mlp.sweep(x, y, class_weight=["none", "balanced"], **QUICK)
    assert result.model.predict(x[y]).mean() > 0.7


def test_several_targets_at_once():
    x = np.random.default_rng(0).normal(size=(300, 3))
    labels = mlp.sweep(x, np.column_stack([x.sum(1) > 0, x[:, 0] > x[:, 1]]), **QUICK)
    assert labels.model.predict([[3, 0, 0], [-1, 0, 0]]).tolist() == [[True, True], [False, False]]
    values = mlp.sweep(x, x @ [[1000, 0.1], [2000, 0.3], [500, 0.7]] + [5e4, 0], **QUICK)
    np.testing.assert_allclose(values.model.predict([[1, 1, 1]]), [[53_500, 1.1]], rtol=0.05)


def test_if_all_diverge_the_message_suggests_a_rate():
    x = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.raises(mlp.MlpError, match=r"diverged; try sweep\.learning_rate: 0\.01"):
        mlp.sweep(x, np.sin(x).sum(1), learning_rate=1e4, **QUICK)


def test_a_final_fit_that_diverges_is_not_returned(monkeypatch):
    def reckless(*arguments, refit=schedule.refit):
        run = refit(*arguments)
        return replace(run, setting=replace(run.setting, learning_rate=1e4))

    monkeypatch.setattr(schedule, "refit", reckless)
    x = np.random.default_rng(0).normal(size=(100, 3))
    with pytest.raises(MlpFailure, match="diverged when it was trained again"):
        mlp.sweep(x, np.sin(x).sum(1), folds=2, **QUICK)


def test_intervals_allow_for_groups():
    covered = {"by group": 0, "by row": 0}
    for seed in range(200):
        rng = np.random.default_rng(seed)
        groups = np.arange(600) // 20
        wrong = (rng.random(600) < rng.beta(1, 3, 30)[groups]).astype(float)
        for name, units in (("by group", groups), ("by row", np.arange(600))):
            low, high = interval(wrong, units, fraction=True)
            covered[name] += low <= 0.25 <= high
    assert covered["by row"] < 150 < 182 <= covered["by group"] <= 198


@pytest.mark.parametrize("classes", [True, False])
def test_the_interval_covers_the_true_error_95_times_in_100(classes):
    def draw(rng, rows):
        x = rng.normal(size=(rows, 3))
        y = x @ [1, -1, 0.5] + rng.normal(size=rows)
        return x, (y > 0) * 1 if classes else y

    covered, (fresh_x, fresh_y) = 0, draw(np.random.default_rng(999), 20_000)
    for seed in range(200):
        x, y = draw(np.random.default_rng(seed), 400)
        result = mlp.sweep(x, y, cores=1, hidden=["linear", 3], momentum=0.9, epochs=4, seeds=1)
        model, data = result.model, result._dataset
        low, high = evaluate(model, model, data.development.y, data.test, False)[0]["test_interval"]
        covered += (
            low
            <= model.scaling.task.error(np.square(model.predict(fresh_x) - fresh_y).mean())
            <= high
        )
    assert 182 <= covered <= 197, covered

"""Each ready-made offline study shows what its page says it does."""

from functools import cache

import numpy as np
import pytest

import mlp
from mlp.config.loading import read_study
from mlp.data.files.builtin import built_in
from tests.helpers import ROOT


@cache
def runs(name):
    study = read_study(ROOT / "config" / f"{name}.yaml")
    table = built_in(study.data.source)
    x = (
        table.frame.drop(columns=table.target)
        .to_numpy()
        .reshape(len(table.frame), *(table.image or [-1]))
    )
    keys = study.sweep.model_dump(exclude_unset=True) | study.split.model_dump(exclude_unset=True)
    return mlp.sweep(
        x, table.frame[table.target], normalize=study.data.normalize, cores=1, **keys
    ).runs


def by(name, keys, column="val_error", how="mean"):
    return runs(name).groupby(keys)[column].agg(how)


def test_xor_needs_two_hidden_units():
    best = by("xor", "hidden", how="min")
    assert min(best["linear"], best["1"]) >= 0.25
    assert best["2"] == 0


@pytest.mark.parametrize(
    ("name", "too_few", "enough"),
    [
        ("convex-open", "1", "2"),
        ("convex-closed", "2", "3"),
        ("concave-open", "2", "4x2"),
        ("concave-closed", "3", "8x4"),
    ],
)
def test_a_region_needs_units_for_its_sides(name, too_few, enough):
    best = by(name, "hidden", how="min")
    assert best[too_few] > 0.08
    assert best[enough] < 0.01


@pytest.mark.parametrize(("name", "classes"), [("two-classes", 2), ("three-classes", 3)])
def test_a_unit_for_each_class_separates_them_but_the_loss_has_a_floor(name, classes):
    assert by(name, "solver").max() < 0.04
    assert by(name, "solver", "val_loss")["sgd"] > np.log(1 + (classes - 1) * np.exp(-2))


def test_more_units_fit_a_curve_down_to_its_noise():
    best = by("curve", "hidden", how="min")
    assert best["1"] > best["3"] > best["5"] > best["12"]
    assert best["12"] < 0.13


def test_smaller_batches_learn_more_in_an_epoch():
    loss = runs("batch-size").groupby("batch_size", sort=False).val_loss.mean()
    assert loss[1] < loss[32] < loss["full"] / 3


def test_momentum_acts_much_like_a_larger_rate_until_it_overshoots():
    loss = by("momentum", ["momentum", "learning_rate"], "val_loss")
    assert loss[0.9, 0.03] < loss[0, 0.03] / 3
    assert loss[0.9, 0.03] == pytest.approx(loss[0, 0.3], rel=0.1)
    assert loss[0.99].min() > 1.5 * loss[0.5].min()


def test_raw_inputs_saturate_sigmoids():
    raw, normalized = runs("saturation-raw"), runs("saturation-normalized")
    assert raw.saturated.min() > 0.9 > 0.5 > normalized.saturated.max()
    assert raw.val_error.mean() > 2 * normalized.val_error.mean()


def test_early_stopping_saves_the_epochs_that_only_overfit():
    large = runs("overfitting")
    stopping, endless = large[large.patience.notna()], large[large.patience.isna()]
    assert (endless.best_epoch < endless.epochs_trained / 4).all()
    assert stopping.epochs_trained.max() < 200
    assert stopping.val_loss.mean() < 1.1 * endless.val_loss.mean()


def test_the_gradient_vanishes_in_deep_sigmoid_networks():
    deep = (
        runs("vanishing-gradients")
        .query("hidden != '32'")
        .groupby("activation")
        .mean(numeric_only=True)
    )
    share = deep.first_gradient / deep.last_gradient
    assert share["sigmoid"] < 0.01 < 0.2 < min(share["tanh"], share["relu"])
    assert deep.val_error["sigmoid"] > 0.8 > 0.1 > deep.val_error["relu"]


def test_second_order_methods_need_fewer_steps():
    error = by("second-order", "solver")
    assert error[["cg", "lbfgs", "newton"]].max() < error[["sgd", "nesterov", "adam"]].min() / 2


def test_every_study_is_valid_and_has_its_page():
    manual = (ROOT / "docs" / "lectures.md").read_text()
    for path in (ROOT / "config").glob("*.yaml"):
        assert read_study(path).name == "digits" or f"config/{path.name}" in manual

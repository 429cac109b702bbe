"""What is wrong with the sweep itself, each with the lines to change in the study."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mlp.config.grid import shown
from mlp.errors import listing
from mlp.report.view import SweepView, counted


@dataclass(frozen=True)
class Advice:
    title: str
    text: str
    lines: str


def review(sweep: SweepView) -> list[Advice]:
    checks = (_edges, _diverged, _unfinished, _flat_units, _overfitting, _missed_class)
    return [advice for check in checks for advice in check(sweep)]


def _line(key: str, values: Iterable[object]) -> str:
    return f"sweep:\n  {key}: [{', '.join(map(shown, dict.fromkeys(values)))}]"


def _slower(sweep: SweepView, rate: float) -> str:
    """The learning rates, with a third of `rate` in place of it and of any above."""
    rates = sweep.summary.learning_rate.dropna()
    return _line(
        "learning_rate", sorted([*map(float, rates[rates < rate]), float(f"{rate / 3:.2g}")])
    )


def _edges(sweep: SweepView) -> Iterator[Advice]:
    grid, summary, chosen = sweep.outcome.study.sweep, sweep.summary, sweep.chosen
    setting, ties = sweep.setting(chosen), summary[summary.tie]
    if len(grid.hidden) > 1 and setting.layers and chosen.weights == summary.weights.max():
        larger = "x".join(str(2 * units) for units in setting.layers)
        text = "The largest network was selected, so a larger one may be better still."
        yield Advice(
            "The winner is on the grid's edge", text, _line("hidden", [*grid.hidden, larger])
        )
    hidden = summary[summary.depth > 0]
    if sum(setting.layers) > 2 and chosen.weights == hidden.weights.min() < hidden.weights.max():
        smaller = max(1, setting.layers[0] // 2)
        text = "The smallest hidden layer tried is enough, so a smaller one may be too."
        yield Advice(
            "The winner is on the grid's edge",
            text,
            _line("hidden", sorted([str(smaller), *grid.hidden], key="linear".__ne__)),
        )
    if summary.pruned.any():  # Nobody knows whether a pruned rate or momentum would have tied.
        return
    rates, rate = sorted(summary.learning_rate.dropna().unique()), setting.learning_rate
    if (
        rate
        and len(rates) > 1
        and rate in (rates[0], rates[-1])
        and ties.learning_rate.nunique() == 1
    ):
        side, further = ("lowest", rate / 3) if rate == rates[0] else ("highest", rate * 3)
        text = f"Only the {side} learning rate, {rate:g}, does as well as the best."
        lines = _line("learning_rate", sorted([*map(float, rates), float(f"{further:.2g}")]))
        yield Advice("The learning rate is on the grid's edge", text, lines)
    top = max(grid.momentum)
    if len(grid.momentum) > 1 and top < 0.99 and set(ties.momentum) == {top}:
        text = f"Only the highest momentum, {top:g}, does as well as the best."
        yield Advice(
            "Momentum is on the grid's edge",
            text,
            _line("momentum", [*grid.momentum, round((1 + top) / 2, 3)]),
        )


def _diverged(sweep: SweepView) -> Iterator[Advice]:
    lost = sweep.runs[sweep.runs.status == "diverged"]
    if not len(lost):
        return
    names = listing(sweep.summary.name[lost.setting.unique()].map("({})".format), 3)
    text = (
        f"{len(lost):,} of {len(sweep.runs):,} runs diverged, so their settings could not win: "
        f"{names}."
    )
    if (lost.momentum == 1).any():
        text += " At momentum 1 a step never decays."
    if (lost.momentum == 1).all():
        lines = _line("momentum", [min(m, 0.95) for m in sweep.outcome.study.sweep.momentum])
    elif lost.learning_rate.notna().any():
        lines = _slower(sweep, lost.learning_rate.min())
    else:
        lines = "data:\n  normalize: standard"
    yield Advice("Runs diverged", text, lines)


def _unfinished(sweep: SweepView) -> Iterator[Advice]:
    runs = sweep.runs

    def gaining(run_id: str) -> bool:
        """By a percent or more in the last tenth of its epochs, and not already at zero."""
        losses = sweep.outcome.result(sweep.outcome.runs[run_id]).curves[:, 1]
        return bool(
            1e-4 < losses.min() < 0.99 * losses[: len(losses) * 9 // 10].min(initial=math.inf)
        )

    going = runs[(runs.status == "max_epochs") & (runs.best_epoch > 0.9 * runs.epochs)]
    going = going[going.run_id.map(gaining).astype(bool)]
    own = (going.setting == sweep.chosen.name).any()
    if own or len(going) > len(runs) / 4:
        text = (
            f"{len(going):,} of {len(runs):,} runs had their best {sweep.part} loss in their last "
            "epochs"
        )
        text += ", among them the selected setting's." if own else "."
        yield Advice(
            "Runs were still improving", text, f"sweep:\n  epochs: {3 * going.epochs.max()}"
        )


def _flat_units(sweep: SweepView) -> Iterator[Advice]:
    runs = sweep.runs[sweep.runs.status != "diverged"]
    dying = runs.activation.isin(["relu", "softplus"])
    for flat, state in (
        (runs[~dying & (runs.saturated > 0.9)], "saturated"),
        (runs[dying & (runs.saturated > 0.5)], "dead"),
    ):
        if not len(flat):
            continue
        worst = flat.loc[flat.saturated.idxmax()]
        text = (
            f"In {counted(len(flat), 'run')} much of a layer is {state} and passes almost no "
            f"gradient: up to {worst.saturated:.0%} ({sweep.summary.name[worst.setting]})."
        )
        if sweep.outcome.study.data.normalize == "none":
            lines = "data:\n  normalize: minmax"
        elif worst.learning_rate > 0:
            lines = _slower(sweep, worst.learning_rate)
        else:
            lines = _line("l2", [0, 0.1])
        yield Advice(f"Units are {state}", text, lines)


def _overfitting(sweep: SweepView) -> Iterator[Advice]:
    if sweep.part != "validation":
        return
    chosen, result = sweep.chosen, sweep.outcome.result(sweep.outcome.chosen)
    rise = result.curves[-1, 1] / max(result.val_loss, 1e-12)
    gap = chosen.val_error_mean - chosen.train_error_mean
    wide = gap > 0.25 * chosen.val_error_mean and (sweep.values or gap > 0.04)
    rise = rise if gap > 0 and result.curves[-1, 0] < result.curves[result.best_epoch - 1, 0] else 1
    if wide or rise > 1.3:
        text = (
            f"The selected setting's training {sweep.error_name} is "
            f"{sweep.error(chosen.train_error_mean)} "
            f"and its validation {sweep.error_name} {sweep.error(chosen.val_error_mean)}."
        )
        if rise > 1.3:
            text += (
                f" After epoch {result.best_epoch:,}, whose weights are kept, its validation loss "
                f"rose by {rise - 1:.0%}."
            )
        l2 = sweep.outcome.study.sweep.l2
        yield Advice(
            "It overfits",
            text + " More rows or a weight penalty may help.",
            _line("l2", [*l2, max(0.01, 10 * max(l2))]),
        )


def _missed_class(sweep: SweepView) -> Iterator[Advice]:
    balanced = "balanced" in sweep.outcome.study.sweep.class_weight
    if sweep.metric == "balanced_error" and not balanced and sweep.chosen.val_score > 0.25:
        text = (
            f"The {sweep.score_name} is {sweep.score(sweep.chosen.val_score)}. Weighting the "
            "classes finds more of the rare ones, for more false alarms."
        )
        yield Advice(
            "Rare classes are often missed", text, _line("class_weight", ["none", "balanced"])
        )

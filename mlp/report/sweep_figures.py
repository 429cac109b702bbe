"""Figures that compare settings."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from mlp.report import canvas
from mlp.report.canvas import COLOURS, GLYPHS, INK, MARKERS, Picture
from mlp.report.momentum import Momenta
from mlp.report.view import SweepView, label

FEW_TOPOLOGIES = 10


def size_figures(sweep: SweepView) -> Iterator[Picture]:
    yield topology_figure(sweep)
    if sweep.part == "validation":
        yield _generalization(sweep)


def _over_weights(ax: Axes, runs: pd.DataFrame, column: str, colour: object, name: str) -> None:
    """Means with their range over seeds. Each depth has its own line and marker; the network
    with no hidden layer stands alone."""
    stats = runs.groupby(["depth", "weights"])[column].agg(["mean", "min", "max"])
    for depth, line in stats.groupby("depth"):
        weights = line.index.get_level_values("weights")
        style = MARKERS[depth % len(MARKERS)] + ("-" if depth < 2 else "--")
        ax.plot(weights, line["mean"], style, color=colour, markersize=4.5, linewidth=1.4)
        ax.vlines(weights, line["min"], line["max"], color=colour, alpha=0.45, linewidth=1.2)
    ax.plot([], [], color=colour, label=name)


def _weights_axis(ax: Axes, runs: pd.DataFrame, column: str) -> None:
    """With each topology's name above its points, where there is room."""
    canvas.scale(ax.xaxis, runs.weights, log=runs.weights.max() > 4 * runs.weights.min())
    ax.set(xlabel="weights", xmargin=0.08, ymargin=0.1)
    spans = runs.groupby(["hidden", "weights"])[column].agg(["min", "max"])
    for (hidden, weights), span in spans.iterrows() if len(spans) <= FEW_TOPOLOGIES else ():
        # `linear` often has as many weights as a small hidden layer, so its name goes below.
        height, shift = (span["min"], -12) if hidden == "linear" else (span["max"], 7)
        ax.annotate(
            label(hidden, 11),
            (weights, height),
            (0, shift),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )


def _depths(sweep: SweepView) -> str:
    depths = sorted(set(sweep.summary.depth))
    told = ", ".join(f"{GLYPHS[depth % len(GLYPHS)]}\xa0{depth or 'none'}" for depth in depths)
    return f" Hidden layers: {told}." if len(depths) > 1 else ""


def topology_figure(sweep: SweepView) -> Picture:
    ax, cells = canvas.axes(), sweep.best_of(["hidden", "momentum"])
    runs = sweep.runs_of(cells).join(cells.depth, on="setting")
    groups = list(runs.groupby("momentum", dropna=False))
    most = 6 if cells.hidden.nunique() <= FEW_TOPOLOGIES else 2
    own_line = [
        at for at, (_, own) in enumerate(groups) if sweep.chosen.momentum in set(own.momentum)
    ]
    picked = sorted({*canvas.spread(len(groups), most), *own_line})
    for at, colour in zip(picked, COLOURS, strict=False):
        momentum, own = groups[at]
        _over_weights(
            ax, own, "val_score", colour, "other solvers" if pd.isna(momentum) else f"{momentum:g}"
        )
    pruned = cells[cells.pruned > 0]
    ax.scatter(
        pruned.weights, pruned.val_score, marker="x", color=INK, s=45, linewidth=0.8, zorder=4
    )
    ax.scatter(
        sweep.chosen.weights,
        sweep.chosen.val_score,
        s=190,
        facecolor="none",
        edgecolor=INK,
        zorder=5,
    )
    _weights_axis(ax, runs, "val_score")
    canvas.scale(ax.yaxis, runs.val_score, sweep.in_percent)
    ax.set_ylabel(sweep.score_name)
    if len(groups) > 1:
        canvas.legend(ax, "momentum")
    caption = (
        "Error against topology: the mean and range over seeds. The ring marks the selected "
        "setting."
    )
    caption += _depths(sweep) + " Crosses were pruned early." * bool(len(pruned))
    caption += " Each point is the best over the other swept keys." * (
        len(cells) < len(sweep.summary)
    )
    caption += f" Showing {len(picked)} of {len(groups)} momenta." * (len(picked) < len(groups))
    return canvas.picture("topology", ax, caption)


def _generalization(sweep: SweepView) -> Picture:
    ax, cells = canvas.axes(), sweep.best_of(["hidden"])
    runs = sweep.runs_of(cells).join(cells.depth, on="setting")
    _over_weights(ax, runs, "train_error", COLOURS[0], "training")
    _over_weights(ax, runs, "val_error", COLOURS[3], "validation")
    _weights_axis(ax, runs, "val_error")
    canvas.scale(ax.yaxis, [*runs.train_error, *runs.val_error], not sweep.values)
    ax.set_ylabel(sweep.error_name)
    canvas.legend(ax)
    caption = (
        "Each topology at its best setting. Where the lines part, more weights only learn the "
        "training rows by heart."
    )
    return canvas.picture("generalization", ax, caption + _depths(sweep))


def _heat_map(sweep: SweepView) -> Picture:
    cells = sweep.best_of(["hidden", "momentum"], sweep.summary.dropna(subset="momentum"))
    order = cells.sort_values(["depth", "weights"]).hidden.unique()
    cells = cells.assign(shade=cells.val_score.where(cells.diverged == 0))
    cells["note"] = [
        "diverged" if row.diverged else sweep.score(row.val_score) + "†" * bool(row.pruned)
        for row in cells.itertuples()
    ]
    shades, notes = (
        cells.pivot(index="hidden", columns="momentum", values=v).loc[order]
        for v in ("shade", "note")
    )
    small = shades.shape[1] <= 6 and shades.shape[0] <= 14
    ax = canvas.axes((canvas.SIZE[0], min(6, max(3.5, 1 + 0.2 * len(order)))))
    # The worst tenth would otherwise use up the scale.
    limits = Normalize(
        cells.shade.min(), max(cells.shade.quantile(0.9), cells.shade.min() * 1.01 + 1e-12)
    )
    sns.heatmap(
        shades.rename(columns="{:g}".format, index=lambda name: label(name, 12)),
        ax=ax,
        cmap="mako",
        norm=limits,
        annot=notes.fillna("") if small else None,
        fmt="",
        annot_kws={"fontsize": 9},
        linewidths=1 if small else 0,
        cbar=not small,
        cbar_kws={"label": sweep.score_name, "format": lambda value, _: sweep.score(value)},
        xticklabels=-(-shades.shape[1] // 7),
        yticklabels=-(-len(order) // 25),
    )
    ax.set(ylabel="hidden units")
    ax.grid(False)
    ax.tick_params(labelrotation=0)
    caption = f"Mean {sweep.score_name} by topology and momentum; darker is better."
    caption += " Blank cells diverged." * bool(cells.diverged.any())
    caption += " † was pruned early." * bool(small and cells.pruned.any())
    return canvas.picture("heatmap", ax, caption)


def _curves(sweep: SweepView, rows: pd.DataFrame, key: str, column: int = 1) -> Axes:
    """The first seed's validation curve for each of these settings."""
    ax, seen = canvas.axes(), []
    for at, colour in zip(rows.index, canvas.palette(len(rows)), strict=True):
        curve = sweep.outcome.result(sweep.outcome.settings[sweep.settings[at]][0]).curves[
            :, column
        ]
        places = canvas.thinned(len(curve))
        ax.plot(
            places + 1,
            curve[places],
            color=colour,
            linewidth=1.4,
            label=label(sweep.value(at, key)),
        )
        ax.plot(len(curve), curve[-1], "o", color=colour, markersize=4, zorder=3)
        seen += [] if rows.diverged[at] else [*curve]
    canvas.scale(ax.yaxis, seen, column == 2 and not sweep.values)
    if seen and rows.diverged.any():
        ax.set_ylim(0.8 * min(seen), 1.5 * max(seen))
    canvas.scale(ax.xaxis, [1, ax.dataLim.x1], log=ax.dataLim.x1 > 30)
    ax.set(xlabel="epoch", ylabel=f"{sweep.part} {'loss' if column == 1 else sweep.error_name}")
    canvas.legend(ax, key.replace("_", " "))
    return ax


def momentum_figures(sweep: SweepView, momenta: Momenta) -> Iterator[Picture]:
    yield _heat_map(sweep)
    ax = _curves(sweep, momenta.table, "momentum")
    ax.axhline(momenta.common_loss, color=INK, linestyle=":", linewidth=1)
    caption = (
        "The first seed's curves, from the same weights and batches. The dotted line is the "
        "common loss."
    )
    yield canvas.picture("momentum", ax, caption)


def key_figures(sweep: SweepView) -> Iterator[Picture]:
    """For each other swept key: its settings' errors, and how training goes at each value."""
    for key in sweep.outcome.swept:
        if key in ("hidden", "momentum"):
            continue
        name, ax = key.replace("_", " "), canvas.axes()
        sound = sweep.summary[sweep.summary.diverged == 0]
        values = pd.Series([sweep.value(at, key) for at in sweep.summary.index])
        order = list(values.unique())
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(sound)) * (
            len(sound) > 3 * len(order)
        )
        places = values[sound.index].map(order.index)
        ax.scatter(
            places + jitter, sound.val_score, s=22, color=COLOURS[0], alpha=0.55, linewidth=0
        )
        lowest = sound.val_score.groupby(places).min()
        ax.scatter(lowest.index, lowest, marker="_", s=500, color=INK)
        step = -(-len(order) // 8)
        ax.set_xticks(range(0, len(order), step), [label(value, 15) for value in order[::step]])
        ax.set(xlabel=name, ylabel=sweep.score_name, xlim=(-0.5, len(order) - 0.5))
        canvas.scale(ax.yaxis, sound.val_score, sweep.in_percent)
        yield canvas.picture(
            key, ax, f"Each dot is a setting, and each bar the best at that {name}."
        )

        others = [other for other in sweep.outcome.swept if other not in ("hidden", key)]
        alike = sweep.like(sweep.chosen, but=[key, *others] if key == "solver" else [key])
        rows = sweep.best_of([key], alike)
        if len(rows) > 1:
            ax = _curves(sweep, rows, key, 2 if key in ("loss", "output", "class_weight") else 1)
            yield canvas.picture(
                f"{key}-curves", ax, f"The first seed's curves on the selected topology, by {name}."
            )


def gradient_figure(sweep: SweepView) -> Iterator[Picture]:
    """Only for networks deep enough for the gradient to fade."""
    depth = sweep.summary.depth.max()
    if depth < 3:
        return
    rows = sweep.best_of(["activation", "init"], sweep.summary[sweep.summary.depth == depth])
    ax, seen = canvas.axes(), []
    for (_, row), colour, marker in zip(
        rows.iterrows(), canvas.palette(len(rows)), MARKERS * 2, strict=False
    ):
        runs = sweep.outcome.settings[sweep.setting(row)]
        sizes = np.median([sweep.outcome.result(run).health[0, :, 1] for run in runs], axis=0)
        name = row.activation + f", {row.init}" * ("init" in sweep.outcome.swept)
        ax.plot(np.arange(len(sizes)) + 1, sizes, color=colour, marker=marker, label=name)
        seen += [*sizes]
    # At least two decades, so that a gradient that does not vanish looks level.
    lowest = min(max(seen) / 100, *(size for size in seen if size > 0))
    canvas.scale(ax.yaxis, [lowest, max(seen)], log=True)
    ax.set_ylim(lowest / 2, max(seen) * 2)
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="layer, from the inputs", ylabel="gradient (root mean square)")
    canvas.legend(ax)
    caption = (
        "The gradient's size by layer at the initial weights. Where it vanishes, those layers "
        "barely learn."
    )
    yield canvas.picture("gradients", ax, caption)

"""The select and evaluate jobs."""

import numpy as np

from mlp.data.dataset import Part
from mlp.files import write_json, write_text, writing
from mlp.grid import ALL_ROWS, Run
from mlp.model import evaluation
from mlp.model.predictor import Model
from mlp.outcome import Outcome, read_csv
from mlp.search import schedule
from mlp.search.folds import read_fold
from mlp.search.selection import choose
from mlp.search.store import RunStore
from mlp.spreadsheet import write_csv
from mlp.workspace import Workspace


def select(workspace: Workspace) -> None:
    outcome = Outcome(workspace)
    choice = choose(outcome.comparison, outcome.study.select, bool(outcome.study.split.folds))
    write_csv(workspace.folder / "runs.csv", choice.runs)
    write_csv(workspace.work / "summary.csv", choice.summary)
    files = [workspace.work / "summary.csv", *workspace.runs.glob("*.npz")]
    workspace.sign(
        "select", files, ["runs.csv"], run_id=choice.run.id, metric=outcome.comparison.metric
    )


def evaluate(workspace: Workspace) -> None:
    outcome = Outcome(workspace)
    chosen, test = outcome.chosen, outcome.test
    summary = read_csv(workspace.work / "summary.csv")
    metric = workspace.notes("select")["metric"]
    final, model = chosen, outcome.model(outcome.result(chosen))
    if outcome.study.split.folds:
        epochs = (outcome.result(run).best_epoch for run in outcome.settings[chosen.setting])
        final = schedule.refit(chosen, epochs, workspace.shapes)
        refitted = _extra_model(outcome, final)
        model = Model(chosen.setting, refitted.scaling, refitted.weights)
    linear = (
        _extra_model(outcome, schedule.linear_baseline(workspace.shapes)) if len(test) else model
    )
    development = outcome.development
    trained_on = development.y[(development.fold != final.fold) | (final.fold == ALL_ROWS)]

    everything = outcome.study.evaluate == "all" and len(test)
    others = [
        runs[0].id for s, runs in outcome.settings.items() if everything and s != chosen.setting
    ]
    uses = _count_uses(workspace, [chosen.id, *others]) if len(test) else 0
    figures, outputs = evaluation.evaluate(
        model, linear, trained_on, Part.load(workspace.part("test")), metric == "balanced_error"
    )
    if everything:
        errors = np.array(
            [
                [evaluation.score(outcome.model(outcome.result(run)), test) for run in runs]
                for runs in outcome.settings.values()
            ]
        )
        summary["test_error_mean"] = errors.mean(1)
        summary["test_error_sd"] = errors.std(1, ddof=1) if errors.shape[1] > 1 else np.nan

    row = summary[summary.selected].iloc[0]
    selected = {
        **vars(chosen.setting),
        "run_id": chosen.id,
        "seed": chosen.seed,
        "weights": len(model.weights),
        "metric": metric,
        "val_error": float(row.val_error_mean),
        **figures,
        "test_uses": uses,
    }
    model.save(workspace.folder / "model")
    write_csv(workspace.folder / "summary.csv", summary)
    write_json(workspace.folder / "selected.json", selected)
    saved = workspace.work / "test_outputs.npy"
    with writing(saved) as file:
        np.save(file, outputs)
    outputs_made = ["summary.csv", "selected.json", "model/model.json", "model/weights.npy"]
    workspace.sign("evaluate", [saved], outputs_made)


def _extra_model(outcome: Outcome, run: Run) -> Model:
    store = RunStore(outcome.workspace.extra_runs)
    store.train([run], {run.fold: read_fold(outcome.workspace.fold(run.fold))})
    return outcome.model(schedule.require_sound(store.require(run.id)))


def _count_uses(workspace: Workspace, choices: list[str]) -> int:
    """Record these choices against the test part, and count all that it has scored.

    The record lies beside the studies, so renaming or copying a study does not reset it.
    """
    ledger = workspace.folder.parent / ".test-uses" / workspace.notes("split")["test_digest"]
    for choice in choices:
        write_text(ledger / choice, "")
    return len(list(ledger.glob("[!.]*")))

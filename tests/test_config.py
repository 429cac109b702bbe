import json

import pytest

from mlp.config import grid
from mlp.config.loading import parse_study, read_study
from mlp.config.study import Study
from mlp.errors import MlpError
from mlp.nn.task import Task
from mlp.results.provenance import redact
from tests.helpers import ROOT

DIGITS = "data: {source: digits}\n"


def study(tmp_path, text):
    (tmp_path / "my study.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_study(tmp_path / "my study.yaml")


def settings(task=None, **sweep):
    return grid.settings(
        parse_study({"data": {"source": "x"}, "sweep": sweep}), task or Task("classes", 3)
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DIGITS + "sweep: {momentum: [0.5, 1.2]}", ["sweep.momentum", "1.2", "0 up to 1"]),
        (DIGITS + "sweep: {momentun: 0.5}", ["sweep.momentun", "'momentum'?"]),
        (DIGITS + "momentum: 0.5", ["belongs at sweep.momentum"]),
        (DIGITS + "sweep: {hidden: [8, 4x]}", ["sweep.hidden", "'4x'", "64x32"]),
        (DIGITS + "sweep: {hidden: []}", ["sweep.hidden", "[]"]),
        (DIGITS + "sweep: {activation: swish}", ["'swish'", "tanh, sigmoid"]),
        (DIGITS + "sweep: {batch_size: 0}", ["sweep.batch_size", "0", "full"]),
        (DIGITS + "sweep: {epochs: true}", ["sweep.epochs", "True"]),
        (DIGITS + "sweep: {learning_rate: .nan}", ["sweep.learning_rate", "nan"]),
        (DIGITS + "sweep: {seeds: [1, 2]}", ["sweep.seeds", "count"]),
        (DIGITS + "sweep: {solver: perceptron, hidden: 8}", ["sweep.hidden", "linear"]),
        (DIGITS + "sweep: {solver: cg}\nsearch: halving", ["halving", "'cg'", "grid"]),
        (DIGITS + "split: {test: 0.5, validation: 0.5}", ["split.validation", "sum"]),
        (DIGITS + "name: ../elsewhere", ["name", "'../elsewhere'"]),
        (DIGITS + "name: mlflow.db", ["name", "another"]),
        (DIGITS + "tracking: {uri: 'htp://me:secret@host'}", ["tracking.uri", "***@host"]),
        (DIGITS + DIGITS, ["line 2", "duplicate"]),
        ("data:\n\tsource: digits", ["line 2", "spaces"]),
        ("data: !!python/object/apply:os.getcwd []", ["not valid YAML"]),
        ("data: {source: digit}", ["data.source", "'digits'?"]),
        ("sweep: {}", ["data is missing"]),
        ("", ["no keys"]),
    ],
)
def test_a_wrong_study_gets_the_key_the_value_and_the_remedy(tmp_path, text, words):
    with pytest.raises(MlpError) as error:
        study(tmp_path, text)
    assert [word for word in words if word not in str(error.value)] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_is_read_as_people_mean_it(tmp_path, encoding):
    text = (
        "data:\r\n  source: digits\r\n  target: no\r\nsplit:\r\nsweep: "
        "{learning_rate: 1e-3, hidden: [0, 64X32, [4, 2]]}"
    )
    read = study(tmp_path, text.encode(encoding))
    assert (read.name, read.data.target, read.sweep.learning_rate) == ("my study", ["no"], [0.001])
    assert read.sweep.hidden == ["linear", "64x32", "4x2"]


def test_values_listed_twice_and_keys_without_effect_make_no_runs():
    assert len(settings(hidden=[8, "8"], momentum=[0.9, "0.90"])) == 1
    assert (
        len(
            settings(
                hidden=8, momentum=[0, 0.9], solver=["sgd", "adam", "lbfgs"], batch_size=[8, 16]
            )
        )
        == 4 + 2 + 1
    )
    assert len(settings(hidden=["linear", 4], momentum=0, activation=["tanh", "relu"])) == 3
    assert (
        len(settings(Task("values", 1), hidden=4, momentum=0, class_weight=["none", "balanced"]))
        == 1
    )


def test_a_loss_that_does_not_fit_the_task_is_refused():
    with pytest.raises(MlpError, match=r"sweep\.loss contains 'cross_entropy'"):
        settings(Task("values", 1), loss="cross_entropy")


def test_too_many_runs_are_refused_before_they_are_listed():
    with pytest.raises(MlpError, match="over the limit of 100,000"):
        settings(hidden=list(range(1, 2000)), l2=list(range(2000)), epochs=list(range(1, 2000)))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:p@ss@host/a.csv?token=abc", "https://***@host/a.csv?***"),
        ("postgresql://me:a/b@host:5432/db", "postgresql://***@host:5432/db"),
        ("failed with url: /api?key=abc (timeout)", "failed with url: /*** (timeout)"),
        ("http://host:5000/a.csv", "http://host:5000/a.csv"),
    ],
)
def test_secrets_are_hidden(address, shown):
    assert redact(address) == shown


def test_the_schema_is_current():
    saved = json.loads((ROOT / "workflow" / "schemas" / "config.schema.json").read_text())
    assert saved == Study.model_json_schema(), "run `make schema`"


def test_every_key_is_documented():
    manual = (ROOT / "config" / "README.md").read_text()
    schema = Study.model_json_schema()
    keys = {key for section in (schema, *schema["$defs"].values()) for key in section["properties"]}
    assert [key for key in keys if f"`{key}`" not in manual] == []

"""The report, MLflow's UI and the served model, on a study whose names are hostile to all three."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.helpers import MLP, client, free_port, listening, loans, mlp, wait_for, write_study

CLASSES = ["<script>x</script>", "=$a$+日本語"]
COLUMN = "<img src=x> \"a\" 'b'"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    frame = loans().rename(columns={"years": COLUMN})
    frame["status"] = frame.status.map(dict(zip(["late", "paid"], CLASSES, strict=True)))
    sweep = {"hidden": ["linear", 4, 16], "momentum": [0, 0.9], "learning_rate": [0.01, 1e6]}
    mlp(folder, "run", write_study(folder, frame=frame, sweep=sweep))
    return folder


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not found:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=found, args=quiet)


@contextmanager
def started(command, folder, **options):
    with subprocess.Popen(
        command, cwd=folder, start_new_session=True, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def test_the_report_loads_alone_and_keeps_text_as_text(finished, browser):
    page, requested, errors = browser.new_page(viewport={"width": 380, "height": 800}), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address := (finished / "results/loans/report.html").as_uri())
    assert (requested, errors) == ([address], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    for name in (*CLASSES, COLUMN):
        assert name in page.inner_text("main")
    assert CLASSES[1] in page.locator("#figure-confusion svg").text_content()
    assert "95% interval" in page.inner_text("#verdict")
    assert "cannot be told from a larger learning rate" in page.inner_text("#momentum")
    assert "learning_rate: [0.01," in page.inner_text("#review")


def test_the_table_of_settings_sorts_by_number(finished, browser):
    page = browser.new_page()
    page.goto((finished / "results/loans/report.html").as_uri())
    for descending in (False, True):
        page.get_by_role("button", name="weights").click()
        weights = [
            int(text) for text in page.locator("#settings td:nth-child(4)").all_inner_texts()
        ]
        assert weights == sorted([8, 37, 145] * 4, reverse=descending)


@pytest.mark.long
def test_the_ui_opens_on_the_runs_sorts_them_and_compares_curves(finished, browser):
    with started(
        [*MLP, "ui", "loans", "--no-browser", "--port", str(free_port())],
        finished,
        stdout=subprocess.PIPE,
    ) as ui:
        page = browser.new_page(viewport={"width": 2400, "height": 1400})
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        # Another study writes to the store while the UI reads it.
        other = subprocess.Popen([*MLP, "run", write_study(finished, "other")], cwd=finished)
        page.goto(ui.stdout.readline())

        def column(name):
            cells = page.locator(f".ag-cell[col-id*='{name}']")
            pairs = cells.evaluate_all(
                "cs => cs.map(c => [+c.parentNode.getAttribute('row-index'), c.innerText])"
            )
            return [float(text) for _, text in sorted(pairs)]

        expect(page.locator(".ag-cell[col-id*='weights']")).to_have_count(24)
        means = [mean for mean in column("setting_val_error") if not np.isnan(mean)]
        assert means == sorted(means) == column("setting_val_error")[: len(means)]
        page.get_by_role("columnheader", name="weights").get_by_text("weights").click()
        expect(page.locator("[row-index='0'] [col-id*='weights']")).to_have_text("145")
        wait_for(lambda: column("weights") == [145] * 8 + [37] * 8 + [8] * 8)
        for row in range(3):
            page.locator(f"[row-index='{row}'] input[type=checkbox]").first.check()
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 3 Runs").first).to_be_visible()
        page.get_by_role("link", name="val_loss", exact=True).click()
        # Each run has a raw and a smoothed line.
        expect(page.locator(".scatterlayer .trace path.js-line")).to_have_count(6)
        assert other.wait() == 0


def test_the_served_model_gives_what_predict_gives(finished):
    printed = mlp(finished, "predict", "results/loans", "loans.csv").stdout
    expected, rows = pd.read_csv(io.StringIO(printed)), pd.read_csv(finished / "loans.csv")
    assert set(expected.prediction) == {CLASSES[0], f"'{CLASSES[1]}"}
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/loans@selected"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": client(finished).tracking_uri, "PATH": path}
    with started([*command, "--env-manager", "local", "-p", str(port)], finished, env=environment):
        wait_for(lambda: listening(port))
        for options in (
            {"json": {"dataframe_records": json.loads(rows.to_json(orient="records"))}},
            {"json": {"dataframe_split": json.loads(rows.to_json(orient="split", index=False))}},
            {"data": rows.to_csv(index=False).encode(), "headers": {"Content-Type": "text/csv"}},
        ):
            answer = requests.post(f"http://127.0.0.1:{port}/invocations", timeout=60, **options)
            assert answer.ok, answer.text
            served = pd.DataFrame(answer.json()["predictions"])
            assert served.prediction.tolist() == expected.prediction.str.lstrip("'").tolist()
            np.testing.assert_allclose(served.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-6)

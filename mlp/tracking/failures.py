"""Why MLflow failed, and what mends it."""

import re
from pathlib import Path

from mlp.results.provenance import HIDDEN, redact, redact_address, redact_store

KNOWN = r"(https?|sqlite|(postgresql|mysql|mssql)(\+\w+)?)://|databricks"


class FileStoreError(Exception):
    """The address names a folder."""


def require_database_or_server(uri: str | None) -> None:
    if uri and not re.match(KNOWN, uri):
        raise FileStoreError("a file store cannot hold mlp's runs and its registered model")


def is_rate_limit(error: Exception) -> bool:
    return _has_status(error, "429", "REQUEST_LIMIT_EXCEEDED|RESOURCE_EXHAUSTED")


def explain(error: Exception, uri: str | None, own_store: Path) -> tuple[str, str]:
    """The cause and the remedy."""
    place = redact_address(uri) if uri else str(own_store)
    cause, again = f"MLflow at {place} failed: {_reason(error, uri)}", "and run again to catch up."
    if isinstance(error, FileStoreError):
        return cause, f"Unset MLFLOW_TRACKING_URI, or name a server or a database in it, {again}"
    if isinstance(error, ImportError) and error.name:
        package = {"psycopg2": "psycopg2-binary", "google": "google-cloud-storage"}
        name = error.name.partition(".")[0]
        return cause, f"Run `pip install {package.get(name, name)}`, {again}"
    if _has_status(error, "401", "UNAUTHENTICATED"):
        names = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
        return cause, f"The server did not accept the sign-in (401); set {names}, {again}"
    if _has_status(error, "403", "PERMISSION_DENIED"):
        return cause, f"This user may not write there (403); ask for the permission, {again}"
    if "out-of-date database schema" in str(error):
        address = place if uri else f"sqlite:///{place}"
        return cause, f'Back the database up, run `mlflow db upgrade "{address}"`, {again}'
    if is_rate_limit(error):
        return cause, f"The server kept limiting the rate of requests (429); wait, {again}"
    when = "when it is back" if uri else "(delete it first if it is damaged)"
    return cause, f"Run again {when} to catch up."


def _has_status(error: Exception, status: str, codes: str) -> bool:
    """MLflow gives an answer that is not its own server's only as text."""
    said = re.search(rf"(code|too many|status) {status}\b|\b{status} Client Error", str(error))
    return bool(said or re.fullmatch(codes, str(getattr(error, "error_code", ""))))


def _reason(error: Exception, uri: str | None) -> str:
    """Secrets go before the text is cut short, which could leave one unrecognisable."""
    text = str(error)
    # A server's error page may repeat the path that it was asked for.
    prefix = re.match(r"https?://[^/]*(/[^?#]*[^?#/])", uri or "")
    if prefix and prefix[1] not in redact_store(prefix[0]):
        text = text.replace(prefix[1], f"/{HIDDEN}")
    return " ".join(redact(text).split())[:300]

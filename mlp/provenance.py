"""Digests and versions that say where a result came from, and what may be shown of an address."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path

from mlp.errors import MlpError

FORMAT = 1
"""The version of everything stored under results/."""

PACKAGE = Path(__file__).parent


def digest(*values: object) -> str:
    """A short digest of plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_digest(*parts: str) -> str:
    """A digest of the package's source files, or folders of them, named in `parts`."""
    found = hashlib.sha256()
    for part in (PACKAGE / name for name in parts):
        for path in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if path.suffix in (".py", ".html", ".css", ".js"):
                found.update(path.read_bytes())
    return found.hexdigest()[:16]


def training_digest() -> str:
    """A digest of all the code that decides a run's numbers."""
    return code_digest("nn", "search/runner.py")


def require_known_format(version: int, place: Path) -> None:
    if version > FORMAT:
        raise MlpError(
            f"{place} is in results format {version}, and this mlp reads formats up to {FORMAT}; "
            "upgrade mlp to open it."
        )


def redact(text: str) -> str:
    """`text` with the user, password and query of every address in it hidden."""
    text = re.sub(r"(?<=://)[^\s/]*@|(?<=://)[^\s/:]*:(?!\d+/)\S*@", "***@", text)
    return re.sub(r"(/[^\s?]*)\?[^\s'\")]+", r"\1?***", text)

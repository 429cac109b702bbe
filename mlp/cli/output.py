"""What several commands print."""

import os
import shlex
import subprocess
import sys

from mlp.config.loading import is_url
from mlp.config.study import Data
from mlp.data.files.download import age_note


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def note_ages(data: Data) -> None:
    """A URL is fetched once, so say how old the copy is."""
    for source in (data.source, data.test_source):
        if source and is_url(source) and (age := age_note(source)):
            note(age)


def command_line(*arguments: object) -> str:
    """An `mlp` command that can be pasted into this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["mlp", *map(str, arguments)])

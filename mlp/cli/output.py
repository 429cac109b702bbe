"""What several commands print."""

import sys

from mlp.config.loading import is_url
from mlp.config.study import Data


def note(text: str) -> None:
    print(f"Note: {text}", file=sys.stderr)


def note_ages(data: Data) -> None:
    """A URL is fetched once, so say how old the copy is."""
    for source in (data.source, data.test_source):
        if source and is_url(source):
            from mlp.data.files.download import age_note

            if age := age_note(source):
                note(age)

"""Which experiment and registered model are a results folder's own.

A name proves nothing: other folders and other tools may use the same one. So mlp marks what it
makes with tags that say which folder made it, and changes nothing that lacks this folder's marks.
"""

import socket
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

STUDY, FOLDER, HOST, KEY = "mlp.study", "mlp.folder", "mlp.host", "mlp.key"


class Tagged(Protocol):
    @property
    def tags(self) -> Mapping[str, str]: ...


Marked = TypeVar("Marked", bound=Tagged)


@dataclass(frozen=True)
class Owner:
    """A results folder. Its `key` is random, and goes with it when it is moved or copied."""

    study: str
    folder: str
    key: str
    earlier_folders: list[str]
    has_own_store: bool
    """Whether the store lies with the folder, so that a copy of the folder has its own."""

    @classmethod
    def of(cls, folder: Path, record: Mapping[str, Any], has_own_store: bool) -> "Owner":
        """The owner at `folder`, whose mlflow.json holds `record`."""
        here = str(folder.resolve())
        key = record.get("key") or uuid.uuid4().hex
        earlier = [place for place in record.get("folders", []) if place != here]
        return cls(folder.name, here, key, earlier, has_own_store)

    @property
    def record(self) -> dict[str, object]:
        return {"key": self.key, "folders": [*self.earlier_folders, self.folder]}

    @property
    def marks(self) -> dict[str, str]:
        return {STUDY: self.study, FOLDER: self.folder, HOST: socket.gethostname(), KEY: self.key}

    def pick(self, candidates: Iterable[Marked]) -> Marked | None:
        """The one that was made here, else the one that this folder made before it moved."""
        found = [one for one in candidates if {FOLDER, HOST, KEY} <= one.tags.keys()]
        made_here = [one for one in found if self._made_here(one.tags)]
        made_before = [one for one in found if self._made_before_a_move(one.tags)]
        return next(iter(made_here + made_before), None)

    def has_left(self, folder: str) -> bool:
        """Whether nothing at `folder`, where this one was before, can still be using the store."""
        if self.has_own_store:
            return True
        try:
            Path(folder).stat()
        except OSError as error:
            # Somebody's folder that we may not look into is still there.
            return isinstance(error, FileNotFoundError)
        return False

    def _made_here(self, tags: Mapping[str, str]) -> bool:
        """The key holds on every node of a cluster, and the host after results/ was deleted."""
        same_disk = tags[KEY] == self.key or self._sees_folder_of(tags)
        return tags[FOLDER] == self.folder and same_disk

    def _made_before_a_move(self, tags: Mapping[str, str]) -> bool:
        was_there = tags[KEY] == self.key and tags[FOLDER] in self.earlier_folders
        return was_there and self._sees_folder_of(tags) and self.has_left(tags[FOLDER])

    def _sees_folder_of(self, tags: Mapping[str, str]) -> bool:
        return self.has_own_store or tags[HOST] == socket.gethostname()

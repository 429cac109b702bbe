"""What the workflow hands to its jobs. A study's addresses may hold secrets, so it goes by the
environment, and never by a file or a command line."""

import json
import os
from dataclasses import dataclass
from typing import Self

from mlp.config.study import Study
from mlp.results.paths import RESULTS, Workspace
from mlp.results.provenance import digest, redact_address, redact_store

PREFIX = "MLP_STUDY_"


@dataclass(frozen=True)
class Order:
    study: Study
    uri: str | None
    """Of MLflow, unless it is the store in results/."""
    origin: list[str]
    """The study's files, as seen from its results folder."""

    @property
    def workspace(self) -> Workspace:
        return Workspace(RESULTS / self.study.name)

    @property
    def public(self) -> Study:
        """The study without its secrets."""
        study, data = self.study, self.study.data
        sources = {"source": data.source, "test_source": data.test_source}
        hidden = {key: redact_address(source) for key, source in sources.items() if source}
        uri = {"uri": redact_store(study.tracking.uri)} if study.tracking.uri else {}
        sections = {
            "data": data.model_copy(update=hidden),
            "tracking": study.tracking.model_copy(update=uri),
        }
        return study.model_copy(update=sections)

    def hand_over(self) -> None:
        keys = self.study.model_dump(mode="json", exclude_unset=True)
        os.environ[_variable(self.study.name)] = json.dumps([keys, self.uri, self.origin])

    @classmethod
    def received(cls, name: str) -> Self:
        keys, uri, origin = json.loads(os.environ[_variable(name)])
        return cls(Study.model_validate(keys), uri, origin)


def several_studies() -> bool:
    return sum(name.startswith(PREFIX) for name in os.environ) > 1


def _variable(name: str) -> str:
    return PREFIX + digest(name).upper()

"""What a client needs from a model, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

import numpy as np

from tf_stamps.contract import MAX_BATCH, Kind, Tensors
from tf_stamps.part_contract import PartsDescription


class Model(Protocol[Kind]):
    """One version of one class."""

    @property
    def version(self) -> int: ...

    @property
    def description(self) -> Kind: ...

    def predict(self, signature: str, inputs: Tensors) -> Tensors: ...

    def parts(self) -> "Model[PartsDescription]":
        """The model of the class's parts, which is opened on first use."""


class ModelSource(Protocol[Kind]):
    @property
    def location(self) -> str:
        """For people: a folder or an address."""

    def current(self) -> Model[Kind]:
        """The version to use for all the calls of the next stamp."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Pinned(Generic[Kind]):
    """A source of one version, which something else owns."""

    model: Model[Kind]
    location: str

    def current(self) -> Model[Kind]:
        return self.model

    def close(self) -> None:
        pass


def ask(model: Model, signature: str, requests: Sequence[Any]) -> list[Tensors]:
    """The outputs for each example. Requests are a contract's tuples, without the batch axis."""
    replies = []
    for start in range(0, len(requests), MAX_BATCH):
        columns = zip(*requests[start : start + MAX_BATCH], strict=True)
        reply = model.predict(signature, requests[0]._make(map(np.stack, columns))._asdict())
        replies += [dict(zip(reply, row, strict=True)) for row in zip(*reply.values(), strict=True)]
    return replies

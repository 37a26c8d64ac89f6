"""What stamping needs from a model, wherever it runs."""

from dataclasses import dataclass
from typing import Protocol

from tf_stamps.contract import Description, Tensors


class Model(Protocol):
    """One version of one class."""

    @property
    def version(self) -> int: ...

    @property
    def description(self) -> Description: ...

    def predict(self, signature: str, inputs: Tensors) -> Tensors: ...


class ModelSource(Protocol):
    @property
    def location(self) -> str:
        """For people: a folder or an address."""

    def current(self) -> Model:
        """The version to use for all the calls of the next stamp."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Pinned:
    """A source of one version, which something else owns."""

    model: Model
    location: str

    def current(self) -> Model:
        return self.model

    def close(self) -> None:
        pass

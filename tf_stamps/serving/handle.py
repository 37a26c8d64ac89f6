"""Opening a model by its class, in this process or on a server."""

import os
from pathlib import Path
from typing import Generic, Self

from tf_stamps import model_store
from tf_stamps.contract import Kind
from tf_stamps.errors import StampError
from tf_stamps.runtime import start_tensorflow
from tf_stamps.serving.models import ModelSource, Pinned


class Handle(Generic[Kind]):
    """What `Stamper` and `PartGan` share."""

    KIND: type[Kind]

    def __init__(self, source: ModelSource[Kind]) -> None:
        self._source = source

    @classmethod
    def load(
        cls,
        class_name: str,
        models: str | os.PathLike[str] | None = None,
        *,
        version: int | None = None,
    ) -> Self:
        """Run an export in this process: from `models`, else from ./models or the bundled ones."""
        folder = model_store.find_export(
            class_name, Path(models) if models else None, version, cls.KIND
        )
        start_tensorflow()
        from tf_stamps.serving.session_model import SessionModel

        return cls(SessionModel(folder, cls.KIND))._checked()

    @classmethod
    def connect(
        cls,
        address: str,
        class_name: str,
        *,
        version: int | None = None,
        timeout: float = 30,
        tls: bool | str | os.PathLike[str] = False,
    ) -> Self:
        """Use a TF Serving server. `tls` is True, or a file of trusted certificates."""
        start_tensorflow()
        from tf_stamps.serving.client import Connection

        trust = tls if isinstance(tls, bool) else Path(tls)
        return cls(Connection(address, class_name, cls.KIND, version, timeout, trust))._checked()

    @property
    def location(self) -> str:
        """The export's folder, or the server's address."""
        return self._source.location

    @property
    def description(self) -> Kind:
        return self._source.current().description

    @property
    def version(self) -> int:
        return self._source.current().version

    def pinned(self) -> Self:
        """A handle that shares this one's connection and stays with today's version."""
        return type(self)(Pinned(self._source.current(), self.location))

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked(self) -> Self:
        try:
            _ = self.description
        except StampError:
            self.close()
            raise
        return self

"""The versions that the embedded server has loaded, kept in step with the folders on disk."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tf_stamps import model_store
from tf_stamps.contract import Described
from tf_stamps.errors import StampError
from tf_stamps.serving import warmup
from tf_stamps.serving.session_model import SessionModel

log = logging.getLogger(__name__)


class Repository:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._failed: dict[Path, float] = {}
        # Replaced whole and never changed, so that requests read it without a lock. A version
        # that drops out closes once the last request that holds it has finished.
        self.models: dict[str, dict[int, SessionModel]] = {}

    def refresh(self) -> None:
        loaded = {m.location: m for versions in self.models.values() for m in versions.values()}
        models: dict[str, dict[int, SessionModel]] = {}
        for folder in model_store.model_folders(*self._roots):
            versions: dict[int, SessionModel] = {}
            for version in reversed(model_store.versions(folder)):
                path = folder / str(version)
                if len(versions) < model_store.SERVED_VERSIONS and (
                    model := loaded.get(str(path)) or self._load(path)
                ):
                    versions[version] = model
            if versions:
                models[folder.name] = versions
        self.models = models

    def _load(self, path: Path) -> SessionModel | None:
        # A folder that is still being copied in is tried again when it has changed.
        changed = max(file.stat().st_ctime for file in path.rglob("*"))
        if self._failed.get(path) == changed:
            return None
        try:
            model = SessionModel(path, Described)
            warmup.replay(path, model)
        except StampError as error:
            self._failed[path] = changed
            log.warning("%s", error)
            return None
        log.info("Loaded %s", path)
        return model

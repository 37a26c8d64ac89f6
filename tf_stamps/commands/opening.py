"""From shared options to the objects that commands work with."""

from argparse import Namespace
from typing import TypeVar

from tf_stamps import model_store
from tf_stamps.commands.main import say
from tf_stamps.config import Config, load_config, overridden
from tf_stamps.serving.handle import Handle
from tf_stamps.stamping.stamper import Stamper

Opened = TypeVar("Opened", bound=Handle)


def open_stamper(options: Namespace, class_name: str) -> Stamper:
    return open_model(Stamper, options, class_name)


def open_model(kind: type[Opened], options: Namespace, class_name: str) -> Opened:
    if options.server:
        return kind.connect(
            options.server,
            class_name,
            version=options.model_version,
            timeout=options.timeout,
            tls=options.tls_roots or options.tls,
        )
    model = kind.load(class_name, options.models, version=options.model_version)
    if options.models is None:
        is_bundled = model.location.startswith(str(model_store.BUNDLED))
        say(f"Using the bundled {class_name} model." if is_bundled else f"Using {model.location}.")
    return model


def read_config(options: Namespace, base: Config | None = None) -> Config:
    flags = {
        name: getattr(options, name, None) for name in ("min_area", "min_piece_share", "border")
    }
    changes = {"filters": {name: value for name, value in flags.items() if value is not None}}
    if getattr(options, "seed", None) is not None:
        changes["seed"] = options.seed
    return overridden(load_config(options.config, base), changes, "The options")

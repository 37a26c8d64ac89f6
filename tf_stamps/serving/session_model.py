"""A SavedModel in this process, run through a Session just as TF Serving runs it."""

import functools
from pathlib import Path
from typing import Any, Generic, Self

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from tf_stamps import contract, model_store
from tf_stamps.contract import Kind, Tensors
from tf_stamps.errors import StampError
from tf_stamps.names import class_of_folder
from tf_stamps.part_contract import PartsDescription


class SessionModel(Generic[Kind]):
    def __init__(self, folder: Path, kind: type[Kind]) -> None:
        self._folder, self._kind = folder, kind
        self._parts: SessionModel[PartsDescription] | None = None
        self._callables: dict[str, Any] = {}
        self.location, self.version = str(folder), model_store.version_of(folder)
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            with model_store.unpacked(folder) as files:
                graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(files))
        except (OSError, RuntimeError, ValueError, IndexError, DecodeError, tf.errors.OpError) as e:
            cause = type(e).__name__
            raise StampError(f"Cannot load {folder} ({cause}). Export the class again.") from e
        self.signatures = graph.signature_def

    @functools.cached_property
    def description(self) -> Kind:
        if contract.DESCRIBE not in self.signatures:
            raise StampError(f"{self.location} is not a tf-stamps model.")
        reply = self.predict(contract.DESCRIBE, contract.describe_request())
        return self._kind.parse(reply[contract.DESCRIPTION][0], self.location)

    def predict(self, signature: str, inputs: Tensors) -> Tensors:
        """The inputs must have the signature's shapes, which nothing here checks."""
        definition = self.signatures[signature]
        if signature not in self._callables:
            # `Session.run` would spend a tenth of a stamp on checking and looking up its arguments.
            options = CallableOptions(
                feed=[tensor.name for _, tensor in sorted(definition.inputs.items())],
                fetch=[tensor.name for _, tensor in sorted(definition.outputs.items())],
            )
            self._callables[signature] = self._session._make_callable_from_options(options)
        arguments = (
            np.asarray(inputs[name], tf.as_dtype(tensor.dtype).as_numpy_dtype)
            for name, tensor in sorted(definition.inputs.items())
        )
        outputs = self._callables[signature](*arguments)
        return dict(zip(sorted(definition.outputs), outputs, strict=True))

    def parts(self) -> "SessionModel[PartsDescription]":
        """From the same folder: a user's own horse does not have the bundled horse's parts."""
        if self._parts is None:
            root = self._folder.parents[1]
            models = None if root == model_store.BUNDLED else root
            folder = model_store.find_export(
                class_of_folder(self._folder.parent.name), models, None, PartsDescription
            )
            self._parts = SessionModel(folder, PartsDescription)
        return self._parts

    def current(self) -> Self:
        return self

    def close(self) -> None:
        self._session.close()
        if self._parts is not None:
            self._parts.close()

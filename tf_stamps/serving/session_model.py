"""A SavedModel in this process, run through a Session just as TF Serving runs it."""

import functools
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from tf_stamps import contract
from tf_stamps.contract import Description, Tensors
from tf_stamps.errors import StampError


class SessionModel:
    def __init__(self, folder: Path) -> None:
        self.location, self.version = str(folder), int(folder.name)
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        try:
            graph = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
        except (OSError, RuntimeError, ValueError, IndexError, DecodeError, tf.errors.OpError) as e:
            cause = type(e).__name__
            raise StampError(f"Cannot load {folder} ({cause}). Export the class again.") from e
        self.signatures = graph.signature_def

    @functools.cached_property
    def description(self) -> Description:
        if contract.DESCRIBE not in self.signatures:
            raise StampError(f"{self.location} is not a tf-stamps model.")
        reply = self.predict(contract.DESCRIBE, contract.describe_request())
        return Description.parse(reply[contract.DESCRIPTION][0], self.location)

    def predict(self, signature: str, inputs: Tensors) -> Tensors:
        definition = self.signatures[signature]
        outputs: dict[str, np.ndarray] = self._session.run(
            {name: tensor.name for name, tensor in definition.outputs.items()},
            {tensor.name: inputs[name] for name, tensor in definition.inputs.items()},
        )
        return outputs

    def current(self) -> "SessionModel":
        return self

    def close(self) -> None:
        self._session.close()

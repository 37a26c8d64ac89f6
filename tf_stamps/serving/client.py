"""A class on a TF Serving server, over gRPC."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

import grpc
import tensorflow as tf
from tensorflow_serving.apis import get_model_metadata_pb2, predict_pb2, prediction_service_pb2_grpc

from tf_stamps import contract
from tf_stamps.contract import Kind, Tensors
from tf_stamps.errors import StampError, VersionGoneError
from tf_stamps.model_store import model_name
from tf_stamps.part_contract import PartsDescription

_RETRY_PAUSES = (0.1, 0.3, 0.9)
_VERSION_POLL_SECONDS = 1.0
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 256 * 2**20),  # a batch's reply can pass the usual 4 MiB
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
_ADVICE = {
    grpc.StatusCode.UNAVAILABLE: "is unavailable. Check that it runs, and its use of TLS",
    grpc.StatusCode.DEADLINE_EXCEEDED: "did not answer in time. Raise the timeout",
    grpc.StatusCode.INVALID_ARGUMENT: "refused the tensors",
    grpc.StatusCode.FAILED_PRECONDITION: "lacks a signature. Export the class again",
    grpc.StatusCode.UNIMPLEMENTED: "does not speak TF Serving's API",
}


class Connection(Generic[Kind]):
    """Safe to share between threads. Unless a version is pinned, it follows the newest."""

    def __init__(
        self,
        address: str,
        class_name: str,
        kind: type[Kind],
        version: int | None,
        timeout: float,
        tls: bool | Path,
    ) -> None:
        self.location, self._class_name = address, class_name
        self._model_name, self._kind, self._tls = model_name(class_name, kind), kind, tls
        self._parts: Connection[PartsDescription] | None = None
        self._pinned, self._timeout = version, timeout
        if tls:
            roots = None if tls is True else Path(tls).read_bytes()
            credentials = grpc.ssl_channel_credentials(roots)
            self._channel = grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)
        self._lock = threading.Lock()
        self._model: RemoteModel[Kind] | None = None
        self._next_poll = 0.0

    def current(self) -> "RemoteModel[Kind]":
        with self._lock:
            model, is_due = self._model, time.monotonic() >= self._next_poll
            self._next_poll = (
                time.monotonic() + _VERSION_POLL_SECONDS if is_due else self._next_poll
            )
        # Outside the lock, so that one thread's slow call does not eat the others' deadlines.
        if model is None or is_due:
            version = self._served_version()
            if model is None or model.version != version:
                reply = self.predict(contract.DESCRIBE, contract.describe_request(), version)
                description = self._kind.parse(reply[contract.DESCRIPTION][0], self.location)
                model = self._model = RemoteModel(self, version, description)
        return model

    def predict(self, signature: str, inputs: Tensors, version: int) -> Tensors:
        request = predict_pb2.PredictRequest()
        request.model_spec.signature_name = signature
        for name, array in inputs.items():
            request.inputs[name].CopyFrom(tf.make_tensor_proto(array))
        reply = self._call(self._stub.Predict, request, version)
        return {name: tf.make_ndarray(tensor) for name, tensor in reply.outputs.items()}

    def parts(self) -> "Connection[PartsDescription]":
        with self._lock:
            self._parts = self._parts or Connection(
                self.location, self._class_name, PartsDescription, None, self._timeout, self._tls
            )
        return self._parts

    def close(self) -> None:
        self._channel.close()
        if self._parts is not None:
            self._parts.close()

    def _served_version(self) -> int:
        request = get_model_metadata_pb2.GetModelMetadataRequest(metadata_field=["signature_def"])
        reply = self._call(self._stub.GetModelMetadata, request, self._pinned)
        signatures = get_model_metadata_pb2.SignatureDefMap()
        reply.metadata["signature_def"].Unpack(signatures)
        if contract.DESCRIBE not in signatures.signature_def:
            raise StampError(f"{self._class_name!r} at {self.location} is not a tf-stamps model.")
        return int(reply.model_spec.version.value)

    def _call(self, method: Callable[..., Any], request: Any, version: int | None) -> Any:
        """One deadline covers all attempts. Only an unavailable server is worth another."""
        request.model_spec.name = self._model_name
        if version is not None:
            request.model_spec.version.value = version
        deadline, pauses = time.monotonic() + self._timeout, list(_RETRY_PAUSES)
        while True:
            try:
                return method(request, timeout=deadline - time.monotonic())
            except grpc.RpcError as error:
                can_wait = pauses and time.monotonic() + pauses[0] < deadline
                if error.code() != grpc.StatusCode.UNAVAILABLE or not can_wait:
                    raise self._explained(error, version) from error
            time.sleep(pauses.pop(0))

    def _explained(self, error: Any, version: int | None) -> StampError:
        server = f"The server at {self.location}"
        if error.code() != grpc.StatusCode.NOT_FOUND:
            what = _ADVICE.get(error.code(), "failed")
            return StampError(f"{server} {what} ({error.code().name}: {error.details()}).")
        if version is None:
            missing = f"{self._kind.NOUN} {self._class_name!r}"
            return StampError(f"{server} has no {missing}. Export it there.")
        self._model = None
        kind = VersionGoneError if self._pinned is None else StampError
        return kind(f"{server} has no version {version} of {self._class_name!r}.")


@dataclass(frozen=True)
class RemoteModel(Generic[Kind]):
    connection: Connection
    version: int
    description: Kind

    def predict(self, signature: str, inputs: Tensors) -> Tensors:
        return self.connection.predict(signature, inputs, self.version)

    def parts(self) -> "RemoteModel[PartsDescription]":
        return self.connection.parts().current()

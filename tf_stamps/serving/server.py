"""A small server with TF Serving's gRPC API, replies and error codes, for laptops and tests."""

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from tf_stamps.contract import Tensors
from tf_stamps.errors import StampError
from tf_stamps.serving.repository import Repository
from tf_stamps.serving.session_model import SessionModel

MAX_BATCH = 256
MAX_REQUEST_BYTES = 64 * 2**20
_WORKERS = 4
_POLL_SECONDS = 1.0
_TYPED_FIELDS = {"u": "int_val", "f": "float_val", "O": "string_val"}

Code = grpc.StatusCode
log = logging.getLogger(__name__)


class Service(
    prediction_service_pb2_grpc.PredictionServiceServicer,
    model_service_pb2_grpc.ModelServiceServicer,
):
    def __init__(self, repository: Repository, tensor_content: bool) -> None:
        self._repository, self._tensor_content = repository, tensor_content

    def Predict(self, request: Any, context: Any) -> Any:
        model = self._versions(request.model_spec, context)[0]
        signature = request.model_spec.signature_name or "serving_default"
        if signature not in model.signatures:
            context.abort(Code.FAILED_PRECONDITION, f'No signature "{signature[:100]}"')
        try:
            outputs = model.predict(signature, _inputs(request, model.signatures[signature]))
        except (ValueError, TypeError, tf.errors.InvalidArgumentError) as error:
            context.abort(Code.INVALID_ARGUMENT, str(error)[:300])
        if not outputs.keys() >= set(request.output_filter):
            context.abort(Code.INVALID_ARGUMENT, f"The outputs are {sorted(outputs)}")
        reply = predict_pb2.PredictResponse(model_spec=_answering(request, model))
        reply.model_spec.signature_name = signature
        for name in request.output_filter or outputs:
            self._encode(outputs[name], reply.outputs[name])
        return reply

    def GetModelMetadata(self, request: Any, context: Any) -> Any:
        if set(request.metadata_field) != {"signature_def"}:
            context.abort(Code.INVALID_ARGUMENT, 'metadata_field must be "signature_def"')
        model = self._versions(request.model_spec, context)[0]
        reply = get_model_metadata_pb2.GetModelMetadataResponse(
            model_spec=_answering(request, model)
        )
        signatures = get_model_metadata_pb2.SignatureDefMap(signature_def=dict(model.signatures))
        reply.metadata["signature_def"].Pack(signatures)
        return reply

    def GetModelStatus(self, request: Any, context: Any) -> Any:
        reply = get_model_status_pb2.GetModelStatusResponse()
        for model in self._versions(request.model_spec, context):
            reply.model_version_status.add(version=model.version, state="AVAILABLE", status={})
        return reply

    def _versions(self, spec: Any, context: Any) -> list[SessionModel]:
        """The loaded versions that a request admits, newest first."""
        if not spec.name or spec.version_label:
            context.abort(Code.INVALID_ARGUMENT, "model_spec needs a name, and no version label")
        found = [
            model
            for model in self._repository.models.get(spec.name, {}).values()
            if not spec.HasField("version") or spec.version.value == model.version
        ]
        if not found:
            context.abort(Code.NOT_FOUND, f"Servable not found: {spec.name[:200]}")
        return found

    def _encode(self, array: np.ndarray, tensor: Any) -> None:
        if self._tensor_content or array.dtype.kind not in _TYPED_FIELDS:
            tensor.CopyFrom(tf.make_tensor_proto(array))
            return
        tensor.dtype = tf.as_dtype(array.dtype).as_datatype_enum
        tensor.tensor_shape.CopyFrom(tf.TensorShape(array.shape).as_proto())
        getattr(tensor, _TYPED_FIELDS[array.dtype.kind]).extend(array.ravel().tolist())


def _answering(request: Any, model: SessionModel) -> dict[str, Any]:
    return {"name": request.model_spec.name, "version": {"value": model.version}}


def _inputs(request: Any, signature: Any) -> Tensors:
    """Shapes are checked first, because a few bytes can declare a tensor of any size."""
    if set(request.inputs) != set(signature.inputs):
        raise ValueError(f"The inputs must be {sorted(signature.inputs)}")
    batches = set()
    for name, expected in signature.inputs.items():
        given = request.inputs[name]
        shape = [dimension.size for dimension in given.tensor_shape.dim]
        wanted = tf.TensorShape(expected.tensor_shape)
        if given.dtype != expected.dtype or not wanted.is_compatible_with(shape):
            raise ValueError(f"{name} must be {tf.as_dtype(expected.dtype).name} {wanted}")
        batches.update(shape[:1])
    if len(batches) > 1 or not all(0 < batch <= MAX_BATCH for batch in batches):
        raise ValueError(f"All inputs need the same batch size, from 1 to {MAX_BATCH}")
    return {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}


@contextmanager
def serving(
    roots: Sequence[Path], host: str = "127.0.0.1", port: int = 0, tensor_content: bool = False
) -> Iterator[str]:
    """Serve the classes under `roots` until the block ends. Yields the address."""
    repository = Repository(roots)
    options = [
        ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
        ("grpc.so_reuseport", 0),  # else a second server silently shares the port
    ]
    server = grpc.server(ThreadPoolExecutor(_WORKERS), options=options)
    service = Service(repository, tensor_content)
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(service, server)
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError as error:
        raise StampError(f"Cannot listen on {host}:{port}. Choose another --port.") from error

    stopped = threading.Event()

    def poll() -> None:
        while not stopped.wait(_POLL_SECONDS):
            try:
                repository.refresh()
            except (OSError, ValueError) as error:  # a folder went away while it was being read
                log.warning("Looking for new versions failed: %s", error)

    repository.refresh()
    server.start()
    poller = threading.Thread(target=poll, daemon=True)
    poller.start()
    try:
        yield f"{host}:{port}"
    finally:
        stopped.set()
        server.stop(grace=2).wait()
        poller.join()

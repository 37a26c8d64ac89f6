"""TF Serving's warm-up file: requests that a server replays before it offers a version."""

from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow_serving.apis import prediction_log_pb2

from tf_stamps.errors import StampError
from tf_stamps.serving.session_model import SessionModel

WARMUP = Path("assets.extra", "tf_serving_warmup_requests")


def write(
    version: Path, model_name: str, signatures: Mapping[str, Mapping[str, tf.TensorSpec]]
) -> None:
    (version / WARMUP).parent.mkdir()
    with tf.io.TFRecordWriter(str(version / WARMUP)) as writer:
        for signature, specs in signatures.items():
            log = prediction_log_pb2.PredictionLog()
            request = log.predict_log.request
            request.model_spec.name, request.model_spec.signature_name = model_name, signature
            for name, spec in specs.items():
                ones = tf.make_tensor_proto(1, spec.dtype, (1, *spec.shape[1:]))  # stored once
                request.inputs[name].CopyFrom(ones)
            writer.write(log.SerializeToString())


def replay(version: Path, model: SessionModel) -> int:
    """Run the version's requests, if it has any, and count them."""
    if not (version / WARMUP).exists():
        return 0
    try:
        records = list(tf.compat.v1.io.tf_record_iterator(str(version / WARMUP)))
        for record in records:
            request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
            inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
            model.predict(request.model_spec.signature_name, inputs)
    except (DecodeError, KeyError, TypeError, ValueError, tf.errors.OpError) as error:
        raise StampError(f"The warm-up of {version} failed ({type(error).__name__}).") from error
    return len(records)

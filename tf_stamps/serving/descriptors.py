"""Write the descriptors of TF Serving's gRPC API, for clients such as grpcurl."""

import argparse
from pathlib import Path
from typing import Any

from tf_stamps import files
from tf_stamps.runtime import start_tensorflow


def descriptor_set() -> bytes:
    start_tensorflow()
    from google.protobuf.descriptor_pb2 import FileDescriptorSet
    from tensorflow_serving.apis import model_service_pb2, prediction_service_pb2

    protos = FileDescriptorSet()

    def add(file: Any) -> None:
        if all(file.name != known.name for known in protos.file):
            for dependency in file.dependencies:
                add(dependency)
            file.CopyToProto(protos.file.add())

    add(prediction_service_pb2.DESCRIPTOR)
    add(model_service_pb2.DESCRIPTOR)
    return bytes(protos.SerializeToString())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    with files.atomic(parser.parse_args().output) as draft:
        draft.write_bytes(descriptor_set())

"""The client against the embedded server, and against TF Serving itself where that is on PATH."""

import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from tensorflow_serving.apis import (
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from tests.support import ROOT, cli, error_of, process, save
from tf_stamps import Stamper, StampError, model_store
from tf_stamps.contract import TextureInputs
from tf_stamps.exporting.server_files import write_server_files
from tf_stamps.serving import client
from tf_stamps.serving.server import Service, serving

BOX, SEEDS = (60, 40, 260, 200), {"shape_seed": 1, "texture_seed": 2}
REAL_SERVER = shutil.which("tensorflow_model_server")


def publish(models, version, source="horse"):
    shutil.copytree(model_store.find_export(source, model_store.BUNDLED), models / "draft")
    (models / "my horse").mkdir(exist_ok=True)
    (models / "draft").rename(models / "my horse" / str(version))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def real_server(models):
    write_server_files(models, str(models))
    path = models / "socket"  # a port would be open on every interface
    flags = [
        "--port=0",
        f"--grpc_socket_path={path}",
        f"--model_config_file={models}/models.config",
    ]
    with subprocess.Popen([REAL_SERVER, *flags]) as child:
        try:
            wait_for(path.exists)
            yield f"unix:{path}"
        finally:
            child.kill()


@pytest.fixture(scope="module", params=["typed fields", "tensor content", "TF Serving"])
def address(request, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    publish(models, 1)
    if request.param == "TF Serving" and not REAL_SERVER:
        pytest.skip("tensorflow_model_server is not on PATH")
    embedded = serving([models], tensor_content=request.param == "tensor content")
    with real_server(models) if request.param == "TF Serving" else embedded as address:
        yield address


@pytest.fixture
def remote(address):
    with Stamper.connect(address, "My Horse") as stamper:
        yield stamper


def test_all_three_applications_give_the_in_process_pictures(remote, horse, photo):
    mask = horse.stamp(photo, BOX, **SEEDS).mask
    for apply in (
        lambda stamper: stamper.stamp(photo, BOX, **SEEDS),
        lambda stamper: stamper.stamp(photo, (0, 0, 300, 240), **SEEDS),  # at 256 px
        lambda stamper: stamper.retexture(photo, mask, texture_seed=3),
        lambda stamper: stamper.insert(photo, mask, (0, 0, 130, 100), texture_seed=3),
        lambda stamper: stamper.variants(photo, BOX, [(n, n) for n in range(18)])[-1],
    ):
        served, local = apply(remote), apply(horse)
        assert (served.image, served.mask, served.version) == (local.image, local.mask, 1)


def test_a_reply_above_4_mib_arrives(remote):
    pixels, mask = np.zeros((90, 128, 128, 3), np.uint8), np.full((90, 128, 128, 1), 255, np.uint8)
    inputs = TextureInputs(pixels, mask, np.zeros((90, 8), np.float32), np.zeros(90, np.int64))
    (reply,) = remote._source.current().predict("texture_128", inputs._asdict()).values()
    assert reply.nbytes > 4 * 2**20 and np.abs(reply[0].astype(int) - reply[-1]).max() <= 1


def test_bad_requests_get_tf_serving_s_codes_and_the_server_stays_up(address, remote, photo):
    def code(name="my horse", signature="describe", version=None, **inputs):
        request = predict_pb2.PredictRequest(inputs=inputs)
        request.model_spec.name, request.model_spec.signature_name = name, signature
        if version:
            request.model_spec.version.value = version
        with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as failure:
            prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=30)
        return failure.value.code().name

    good, short = tf.make_tensor_proto([1, 2]), tf.make_tensor_proto([1, 2])
    short.tensor_content = b"abc"
    assert code(name="zebra", dummy=good) == code(version=9, dummy=good) == "NOT_FOUND"
    assert code(signature="paint", dummy=good) == "FAILED_PRECONDITION"
    for inputs in ({}, {"other": good}, {"dummy": tf.make_tensor_proto([1.5])}, {"dummy": short}):
        assert code(**inputs) == "INVALID_ARGUMENT"
    with pytest.raises(StampError, match="refused the tensors"):
        remote._source.current().predict("mask", {"photo": np.zeros(1)})
    assert remote.stamp(photo, BOX).version == 1


def test_status_says_available(address):
    request = get_model_status_pb2.GetModelStatusRequest(model_spec={"name": "my horse"})
    with grpc.insecure_channel(address) as channel:
        reply = model_service_pb2_grpc.ModelServiceStub(channel).GetModelStatus(request, timeout=30)
    (status,) = reply.model_version_status
    assert (status.version, status.state) == (1, status.AVAILABLE)


def test_an_unknown_class_or_version_names_the_address(address):
    with pytest.raises(StampError, match=f"{address} has no class 'zebra'"):
        Stamper.connect(address, "zebra")
    with pytest.raises(StampError, match="no version 5"):
        Stamper.connect(address, "my horse", version=5)


def test_threads_get_their_own_answers_while_new_versions_appear(tmp_path, horse, photo):
    publish(tmp_path, 1)
    with (
        serving([tmp_path]) as address,
        Stamper.connect(address, "my horse") as remote,
        Stamper.connect(address, "my horse", version=1) as pinned,
        Stamper.load("butterfly") as butterfly,
        ThreadPoolExecutor(4) as pool,
    ):

        def check(seed):
            result = remote.stamp(photo, BOX, shape_seed=seed, texture_seed=seed)
            local = horse if result.version == 1 else butterfly
            assert result.image == local.stamp(photo, BOX, shape_seed=seed, texture_seed=seed).image
            return result.version

        assert check(0) == 1
        (tmp_path / "my horse" / "9").mkdir()
        (tmp_path / "my horse" / "9" / "saved_model.pb").write_text("broken")
        publish(tmp_path, 2, "butterfly")
        wait_for(lambda: set(pool.map(check, range(4))) == {2})
        assert pinned.stamp(photo, BOX).version == 1


def test_a_version_that_vanishes_between_calls_starts_the_stamp_again(tmp_path, photo, monkeypatch):
    monkeypatch.setattr(client, "_VERSION_POLL_SECONDS", 1000)
    publish(tmp_path, 1)
    with serving([tmp_path]) as address, Stamper.connect(address, "my horse") as remote:
        (tmp_path / "my horse" / "1").rename(tmp_path / "my horse" / "2")
        wait_for(lambda: remote.stamp(photo, BOX).version == 2)


def test_only_unavailable_is_retried_and_deadlines_hold(tmp_path, photo, monkeypatch):
    faults, sizes, usual, release = [], [], Service.Predict, threading.Event()

    def predict(self, request, context):
        sizes.append(request.ByteSize())
        if faults == ["hang"]:
            release.wait(30)
        elif faults:
            context.abort(faults.pop(), "as planned")
        return usual(self, request, context)

    monkeypatch.setattr(Service, "Predict", predict)
    monkeypatch.setattr(client, "_RETRY_PAUSES", (0, 0, 0))
    publish(tmp_path, 1)
    with serving([tmp_path]) as address, Stamper.connect(address, "my horse") as remote:
        faults[:] = [grpc.StatusCode.UNAVAILABLE] * 3
        remote.stamp(photo, (0, 0, 300, 240), **SEEDS)
        remote.stamp(Image.new("RGB", (3000, 2000)), (0, 0, 2000, 1600), **SEEDS)
        assert sizes[-4:-2] == sizes[-2:]  # whatever the photo's size
        for code, calls in ((grpc.StatusCode.UNAVAILABLE, 4), (grpc.StatusCode.INTERNAL, 1)):
            faults[:] = [code] * 9
            with pytest.raises(StampError, match=f"{address} .*{code.name}: as planned"):
                remote.stamp(photo, BOX)
            assert len(faults) == 9 - calls
        faults[:] = ["hang"]
        with pytest.raises(StampError, match="did not answer in time"):
            Stamper.connect(address, "my horse", timeout=0.3)
        release.set()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl for a certificate")
def test_tls_trusts_only_the_given_certificate(monkeypatch, photo):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    identity = grpc.ssl_server_credentials([(Path("key").read_bytes(), Path("cert").read_bytes())])
    monkeypatch.setattr(
        grpc._server._Server, "add_insecure_port", lambda s, at: s.add_secure_port(at, identity)
    )
    monkeypatch.setattr(client, "_RETRY_PAUSES", ())
    with serving([model_store.BUNDLED]) as address:
        with Stamper.connect(address, "horse", tls="cert") as remote:
            assert remote.stamp(photo, BOX).version == 2
        for tls in (True, False):
            with pytest.raises(StampError, match="unavailable"):
                Stamper.connect(address, "horse", tls=tls)


def test_serve_command_offers_the_bundled_models_on_loopback(capsys, photo):
    stamp = ("stamp", save(photo, "a.png"), "--class", "horse", "--box", "9,9,99,80", "-o", "b.png")
    with process("serve", "--port", 0) as server:
        address = next(line for line in server.stdout if "Serving on" in line).split()[-1]
        assert address.startswith("127.0.0.1:")
        assert not cli(*stamp, "--server", address)
        assert "version 2" in capsys.readouterr().err
        server.terminate()
        assert server.wait(30) == 0
    assert f"{address} is unavailable" in error_of(capsys, *stamp, "--server", address)


def test_a_port_in_use_is_an_error():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        server = serving([], port=taken.getsockname()[1])
        with pytest.raises(StampError, match="another --port"):
            server.__enter__()


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not on PATH")
def test_grpcurl_gets_a_mask_by_following_the_docs():
    section = (ROOT / "docs" / "serving.md").read_text().split("### grpcurl")[1]
    script = section.split("```")[1].removeprefix("sh").replace("python", sys.executable)
    with serving([model_store.BUNDLED]) as address:
        reply = subprocess.check_output(["bash", "-ec", script.replace("127.0.0.1:8500", address)])
    shape = np.reshape(json.loads(reply)["outputs"]["shape"]["float_val"], (64, 64))
    assert shape[0, 0] < 0 < shape[26, 32]

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import yaml
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from tests.support import PAPER, cli, error_of, write_mask_folder
from tf_stamps import Stamper, contract, model_store
from tf_stamps.contract import Description, MaskInputs, TextureInputs
from tf_stamps.exporting import graphs, writing
from tf_stamps.exporting.stamp_export import load_networks
from tf_stamps.runs import Run
from tf_stamps.serving import warmup
from tf_stamps.serving.session_model import SessionModel
from tf_stamps.training.fine_tuning import initial_weights

RANDOM = np.random.default_rng(0)
CASES = {
    "mask": (
        "mask",
        graphs.draw_shape,
        MaskInputs(
            RANDOM.integers(0, 256, (3, 16, 16, 3), np.uint8),
            np.float32([[0.3, 0.3, 0.7, 0.6], [0.1, 0.4, 0.9, 0.6], [0.4, 0.1, 0.6, 0.9]]),
            RANDOM.standard_normal((3, 5), np.float32),
        ),
    ),
    "texture": (
        "texture_32",
        graphs.paint,
        TextureInputs(
            RANDOM.integers(0, 256, (3, 32, 32, 3), np.uint8),
            np.pad(RANDOM.integers(0, 256, (3, 16, 16, 1), np.uint8), [(0,), (8,), (8,), (0,)]),
            RANDOM.standard_normal((3, 4), np.float32),
            np.int64([1, 2, 2**62]),
        ),
    ),
}


@pytest.fixture(scope="module")
def version(trained):
    return trained / "models" / "hot dog" / "1"


@pytest.mark.parametrize("stage", CASES)
def test_a_session_matches_keras_and_ignores_batch_neighbours(trained, version, stage):
    signature, compute, inputs = CASES[stage]
    runs = {name: Run(trained / "runs", "hot dog", name) for name in CASES}
    config, networks = runs[stage].read_record().config, load_networks(runs)
    used = [networks["mask"]] if stage == "mask" else [networks["texture"], networks["prior"]]
    assert np.array_equal(used[0].out.kernel, runs[stage].load()["average/out/kernel"])
    for kernel in (v for network in used for v in network.weights if v.name == "kernel"):
        stored = writing.constant_of(kernel)()
        assert np.abs(stored - kernel.numpy()).max() <= np.abs(kernel.numpy()).max() / 250
        kernel.assign(stored)
    model, tolerance = SessionModel(version, Description), 1e-5 if stage == "mask" else 1

    (served,) = model.predict(signature, inputs._asdict()).values()
    expected = compute(*used, config, inputs._make(map(tf.constant, inputs)))
    np.testing.assert_allclose(served.astype(float), expected, atol=tolerance)
    (alone,) = model.predict(signature, {k: v[1:2] for k, v in inputs._asdict().items()}).values()
    np.testing.assert_allclose(alone[0].astype(float), served[1], atol=tolerance)
    assert not np.array_equal(served[0], served[1])


def test_exports_keep_tf_serving_s_rules(version):
    for folder in (version, *(model_store.find_export(n, None) for n in ("horse", "butterfly"))):
        graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
        content = graph.SerializeToString()
        assert b"_XlaMustCompile" not in content and b"PyFunc" not in content
        assert not [op.name for op in graph.meta_info_def.stripped_op_list.op if "Xla" in op.name]
        model = SessionModel(folder, Description)
        assert warmup.replay(folder, model) == 4
        for name in (
            "describe",
            "mask",
            *map(contract.texture_signature, model.description.texture_sizes),
        ):
            signature = graph.signature_def[name]
            for tensor in [*signature.inputs.values(), *signature.outputs.values()]:
                batch, *others = (dimension.size for dimension in tensor.tensor_shape.dim)
                assert batch == -1 and -1 not in others
        assert sum(file.stat().st_size for file in folder.parent.rglob("*")) < 10**7


def test_exporting_again_adds_a_version_and_the_server_s_files(trained):
    shutil.copytree(trained / "models", "models")
    Path("models/hot dog/7").mkdir()
    for name in ("compose.yaml", "models.config"):
        Path("models", name).unlink()
    assert cli("export", "--runs", trained / "runs", "--server-root", '/srv/"a b"') == 0
    assert sorted(path.name for path in Path("models/hot dog").iterdir()) == ["1", "7", "8"]
    listing = text_format.Parse(Path("models/models.config").read_text(), ModelServerConfig())
    (entry,) = listing.model_config_list.config
    assert (entry.name, entry.base_path) == ("hot dog", '/srv/"a b"/hot dog')
    batching = Path("models/batching.config").read_text()
    assert f"max_batch_size {{ value: {contract.MAX_BATCH} }}" in batching
    (service,) = yaml.safe_load(Path("models/compose.yaml").read_text())["services"].values()
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    assert service["volumes"][0]["target"] == '/srv/"a b"'


def test_export_before_training_says_what_to_do(trained, capsys):
    assert "Train it first" in error_of(capsys, "export")
    shutil.copytree(trained / "runs", "runs", ignore=shutil.ignore_patterns("texture"))
    assert "trainers.texture" in error_of(capsys, "export")
    assert "Nearest: 'hot dog'" in error_of(capsys, "export", "--class", "hotdog")
    assert not Path("models").exists()


def test_the_paper_s_method_trains_exports_and_stamps_when_narrowed(photo, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_FROZEN", 0)  # at full width, its weights stay variables
    narrow = {
        "= 256": "= 32", "= 15": "= 2", "1024 ": "8 ", "residual_blocks = 9": "residual_blocks = 1",
        "[64, 256, 512]": "[4, 4]", "[64, 128, 256, 512]": "[4, 4]",
        "[64, 128, 256, 512, 512, 512]": '[4, 4]\nfeature_weights = "random"',
    }  # fmt: skip
    text = PAPER.read_text()
    for wide, thin in narrow.items():
        text = text.replace(wide, thin)
    Path("narrow.toml").write_text(text)
    data = write_mask_folder("data", 3)
    assert not cli("train", "--class", "a", "--data", data, "--config", "narrow.toml", "--steps", 2)
    with Stamper.load("a") as stamper:
        assert stamper.description.framing.kind == "photo"
        first, second = stamper.variants(photo, (40, 60, 240, 200), [(1, 1), (1, 2)])
    assert first.mask.getbbox() == (40, 60, 240, 200)
    inside = np.asarray(first.mask) == 255
    assert (np.asarray(first.image) != second.image)[inside].mean() > 0.5
    np.testing.assert_equal(
        *(initial_weights(f"{top}/a", "mask")["average/out/kernel"] for top in ("runs", "models"))
    )


def test_seeds_become_the_documented_latents():
    # SHAKE-256 of "mask:1" starts with f97b04677db209266bc2db76, as OpenSSL computes it.
    np.testing.assert_allclose(
        contract.latent_of_seed("mask", 1, 3), [1.952041, -0.022567, -0.199484], atol=1e-6
    )
    many = contract.latent_of_seed("texture", 5, 4000)
    assert abs(many.mean()) < 0.05 and abs(many.std() - 1) < 0.05

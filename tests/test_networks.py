import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf

from tests.support import PAPER
from tf_stamps.config import Config, load_config
from tf_stamps.errors import StampError
from tf_stamps.networks import cpu_convs, layers, paper, pretrained
from tf_stamps.networks.building import build_generator, square
from tf_stamps.networks.latent_prior import build_prior
from tf_stamps.networks.projected import Standardiser


@pytest.mark.parametrize(("kind", "size"), [(layers.UpConv, 3), (layers.ShuffleConv, 5)])
def test_sub_pixel_layers_equal_upsampling_and_convolving(kind, size):
    layer, x = kind(3, "layer"), tf.random.stateless_normal((2, 5, 5, 4), (0, 0))
    layer(x)
    kernel, bias = (tf.random.stateless_normal(s, (1, 0)) for s in ((size, size, 4, 3), (3,)))
    layer.set_weights([kernel, bias])
    plain = tf.nn.conv2d(keras.layers.UpSampling2D()(x), kernel, 1, "SAME") + bias
    np.testing.assert_allclose(layer(x), plain, atol=1e-4)


@pytest.mark.parametrize(
    ("fast", "kernel_shape"),
    [
        (lambda x, kernel: cpu_convs.winograd(x, kernel, 2), (3, 3, 5, 6)),
        (lambda x, kernel: cpu_convs.winograd(x, kernel, 4), (3, 3, 5, 6)),
        (cpu_convs.by_columns, (7, 7, 5, 3)),
    ],
)
def test_cpu_convolutions_and_their_gradients_equal_the_plain_ones(fast, kernel_shape):
    inputs = [tf.random.stateless_normal(shape, (0, 0)) for shape in ((3, 8, 8, 5), kernel_shape)]
    any_batch = [tf.TensorSpec((None, 8, 8, 5)), tf.TensorSpec(kernel_shape)]
    expected = with_gradients(lambda *x: tf.nn.conv2d(*x, 1, "SAME"), inputs)
    for function in (fast, tf.function(fast, any_batch)):
        for ours, plain in zip(with_gradients(function, inputs), expected, strict=True):
            np.testing.assert_allclose(ours, plain, atol=1e-4 * np.abs(plain).max())


@pytest.mark.parametrize(("count", "worth_a_loop"), [(3, 0), (None, 0), (None, 1000)])
def test_instance_norm_and_its_gradient_equal_keras_s(monkeypatch, count, worth_a_loop):
    monkeypatch.setattr(layers, "_WORTH_A_LOOP", worth_a_loop)
    x = 3 * tf.random.stateless_normal((3, 6, 6, 4), (0, 0)) + 1
    norms = layers.instance_norm(), keras.layers.GroupNormalization(-1, epsilon=1e-5)
    for norm in norms:
        norm(x)
        norm.set_weights([np.arange(4.0), np.arange(4.0) - 2])
    traced = [tf.function(norm, [tf.TensorSpec((count, 6, 6, 4))]) for norm in norms]
    for ours, plain in zip(*(with_gradients(norm, [x]) for norm in traced), strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-4)


def with_gradients(function, inputs):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = function(*inputs)
    upstream = tf.random.stateless_normal(y.shape, (1, 0))
    return [y, *map(tf.convert_to_tensor, tape.gradient(y, inputs, upstream))]


def test_spectral_conv_has_unit_norm_and_calling_it_changes_nothing():
    keras.utils.set_random_seed(0)
    layer, basis = layers.SpectralConv(4, 1, name="layer"), tf.eye(6)[:, None, None]
    layer(basis)
    for _ in range(100):
        layer.direction.assign(layer.next_direction())
    before = layer.get_weights()
    assert np.linalg.norm(layer(basis)[:, 0, 0], 2) == pytest.approx(1, abs=1e-3)
    assert all(map(np.array_equal, before, layer.get_weights()))


def test_a_standardiser_measures_only_the_object():
    mask = np.zeros((8, 4, 4, 1), "f4")
    mask[:, :2] = 1
    x = tf.random.stateless_normal((8, 4, 4, 2), (0, 0)) * [3, 5] + 7 + 100 * (1 - mask)
    layer = Standardiser(2, "layer")
    assert np.array_equal(layer(x), x)  # as in a run from before it was calibrated
    layer.calibrate(x, tf.constant(mask))
    inside = layer(x).numpy()[:, :2].reshape(-1, 2)
    np.testing.assert_allclose(inside.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(inside.std(axis=0), 1.5, atol=0.2)


def test_noise_follows_the_seed_and_not_the_batch():
    noise = layers.seeded_noise(tf.constant([7, 8, 7], tf.int64), 0, (40, 40)).numpy()
    assert np.array_equal(noise[0], noise[2]) and not np.array_equal(noise[0], noise[1])
    assert noise.std() == pytest.approx(1, abs=0.05)


def test_the_prior_picks_real_latents_by_direction_and_by_outline():
    prior, east, north = build_prior(Config()), np.eye(8, dtype="f4")[0], np.eye(8, dtype="f4")[1]
    prior.latents.assign(np.tile([3 * east, 3 * north], (256, 1)))
    full = np.ones((1, 16, 16, 1), "f4")
    latent = (2 * east + north)[None]
    np.testing.assert_allclose(prior(latent, full), 3 * east + 0.15 * latent, atol=0.05)
    prior.outlines.assign(np.tile([np.zeros(64), np.ones(64)], (256, 1)))
    latent = (east + north)[None]
    np.testing.assert_allclose(prior(latent, full), 3 * north + 0.15 * latent, atol=0.05)


def rows(*table_rows):
    """(filters, size, stride, has instance norm) of each row."""

    def describe(row):
        conv, norm = (row.conv, row.norm) if isinstance(row, paper.Row) else (row, None)
        stride = 2 if isinstance(conv, layers.UpConv) else conv.strides[0]
        return conv.filters, conv.kernel.shape[0], stride, norm is not None

    return [describe(row) for row in table_rows]


def test_paper_config_has_the_layers_of_the_tables():
    config = load_config(PAPER)
    mask, texture = (build_generator(config, stage) for stage in ("mask", "texture"))
    assert rows(*mask.downs, *mask.blocks, *mask.ups, mask.out) == [
        (64, 7, 1, True), (256, 3, 2, True), (512, 3, 2, True), *[(512, 3, 1, True)] * 18,
        (512, 3, 2, True), (256, 3, 2, True), (1, 7, 1, False),
    ]  # fmt: skip
    assert [d.kernel.shape for d in mask.mlp.dense] == [(132, 1024), (1024, 1024), (1024, 1024)]
    assert rows(*texture.downs, *texture.blocks, *texture.ups, texture.out) == [
        (64, 7, 1, False), (128, 3, 2, True), (256, 3, 2, True), (512, 3, 2, True),
        *[(520, 3, 1, True)] * 18,
        (256, 3, 2, True), (128, 3, 2, True), (64, 3, 2, True), (3, 7, 1, False),
    ]  # fmt: skip
    assert [row.conv.kernel.shape[2] for row in texture.downs] == [11, 72, 136, 264]
    assert len({row.noise_stream for row in [*texture.blocks, *texture.ups]} - {None}) == 21
    assert round((mask.count_params() + texture.count_params()) / 1e6) == 97

    inputs = square(256, 3), square(256, 1), []
    judge = paper.TextureDiscriminator(config.texture, "judge")
    encoder = paper.TextureEncoder(config.texture, "encoder")
    assert [logits.shape[1] for logits in judge(*inputs, keras.Input((8,)))[0]] == [32, 16, 8]
    assert config.mask.discriminator_widths == config.texture.discriminator_widths
    table_8 = [(64, 4, 2, False), (128, 4, 2, True), (256, 4, 2, True), (512, 4, 1, True)]
    assert [rows(*scale) for scale in judge.scales] == 3 * [[*table_8, (1, 4, 1, False)]]
    assert [output.shape for output in encoder(*inputs)] == [(None, 8)] * 2
    assert rows(*encoder.rows) == [(w, 3, 2, True) for w in (64, 128, 256, 512, 512, 512)]


def test_weights_that_cannot_be_had_are_an_error(tmp_path):
    with pytest.raises(StampError, match=r"Cannot download .* --vgg16-weights"):
        pretrained.locate_weights(Config(), ["texture"], {})
    safetensors.numpy.save_file({"other": np.zeros(1)}, tmp_path / "other")
    (tmp_path / "junk").write_text("junk")
    for name in ("other", "junk", "missing"):
        with pytest.raises(StampError, match="Cannot read vgg16 weights"):
            pretrained.locate_weights(
                Config(), ["texture"], dict.fromkeys(("vgg16", "resnet18"), tmp_path / name)
            )


def test_a_constant_convolution_equals_its_layer_forwards_and_backwards():
    layer = keras.layers.Conv2D(3, 3, padding="same", activation="relu", bias_initializer="ones")
    x = tf.random.stateless_normal((2, 5, 6, 4), (0, 0))
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        plain, constant = layer(x) ** 2, pretrained.constant_conv(layer, x) ** 2
    np.testing.assert_allclose(constant, plain, atol=1e-4)
    np.testing.assert_allclose(tape.gradient(constant, x), tape.gradient(plain, x), atol=1e-4)

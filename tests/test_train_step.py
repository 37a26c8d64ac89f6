import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.gans import sgd_gan
from tests.support import TINY, write_mask_folder
from tf_stamps.config import STAGES, Config, load_config, overridden
from tf_stamps.data import hiding
from tf_stamps.data.batches import batches
from tf_stamps.data.loading import load_examples
from tf_stamps.data.turning import turned
from tf_stamps.geometry import Box
from tf_stamps.training.devices import computing_in
from tf_stamps.training.texture_gan import SCENE
from tf_stamps.training.viewpoints import Viewpoint

CONFIG = load_config(TINY)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = write_mask_folder(tmp_path_factory.mktemp("data"), 3)  # fewer than a batch
    return load_examples(folder, "blob", CONFIG, 0, print)[0]


def build(stage, config=CONFIG):
    return sgd_gan(config, stage)


def first_batch(examples, stage, config=CONFIG):
    return next(iter(batches(examples, config, stage)))


REACH = {
    "mask": {
        "adversarial": {"generator"},
        "feature_matching": {"generator"},
        "latent_reconstruction": {"generator", "decoder"},
        "hinge": {"discriminator"},
        "r1": {"discriminator"},
    },
    "texture": {
        "adversarial": {"generator", "encoder"},
        "feature_matching": {"generator", "encoder"},
        "image_reconstruction": {"generator", "encoder"},
        "perceptual": {"generator", "encoder"},
        "latent_reconstruction": {"generator"},
        "kl": {"encoder"},
        "hinge": {"discriminator"},
        "detail_reconstruction": {"generator"},
        "detail_adversarial": {"generator"},
        "detail_hinge": {"discriminator"},
    },
}


@pytest.fixture(scope="module", params=STAGES)
def gan(request):
    return build(request.param)


def stage_of(gan):
    return gan.name.removesuffix("_gan")


def test_each_loss_reaches_only_the_variables_that_it_should(examples, gan):
    with tf.GradientTape(persistent=True) as tape:
        logs = gan.losses_of(first_batch(examples, stage_of(gan))).logs
    assert {name for name in logs if "loss/" in name} == {f"loss/{t}" for t in REACH[stage_of(gan)]}
    for term, expected in REACH[stage_of(gan)].items():
        variables = gan.players()[term in ("hinge", "r1", "detail_hinge")]
        gradients = tape.gradient(
            logs[f"loss/{term}"], [v.value for v in variables], unconnected_gradients="zero"
        )
        reached = {
            v.path.split("/")[0] for v, g in zip(variables, gradients, strict=True) if np.any(g)
        }
        assert reached == expected, term


def test_a_step_moves_the_players_and_no_frozen_network(examples, gan):
    before = {id(variable): variable.numpy() for variable in gan.weights}
    gan.train_step(first_batch(examples, stage_of(gan)))
    for network in gan.layers:
        moved = any(not np.array_equal(before[id(v)], v.numpy()) for v in network.weights)
        assert moved == (network.name not in ("vgg16", "resnet18", "prior")), network.name


def test_eq_3_compares_with_a_moving_average(examples):
    gan = build("mask")
    gan.scale_learning_rates(0)
    means = []
    for batch in batches(examples, CONFIG, "mask").take(2):
        means.append(np.mean(gan.discriminator(batch["shape"], batch["box"])[1][0], axis=0))
        gan.train_step(batch)
    np.testing.assert_allclose(gan.real_means[0], 0.99 * means[0] + 0.01 * means[1], atol=1e-5)


def test_hidden_pixels_cannot_affect_the_generator_while_background_and_seed_do(examples, gan):
    batch, framing = first_batch(examples, stage_of(gan)), CONFIG.framing
    if stage_of(gan) == "mask":
        box = tf.constant([[0.3, 0.3, 0.7, 0.7]] * 4)
        photo, hidden = batch["background"], hiding.box_image(box, framing.context_size)

        def generate(photo, latent=batch["latent"]):
            return gan.generator(hiding.hide_box(photo, box, framing), box, latent)[0]
    else:
        photo, hidden = batch["photo"], hiding.hole(batch["mask"], framing)
        assert not np.any(batch["background"] * hidden)

        def generate(photo, latent=batch["latent"], seed=batch["seed"]):
            scene = hiding.hide_object(photo, batch["mask"], framing)
            assert scene.keys() == set(SCENE)
            return gan.generator(scene, latent, seed)

        assert not np.array_equal(generate(photo), generate(photo, seed=batch["seed"] + 1))
    usual = generate(photo)
    assert np.array_equal(usual, generate(photo + hidden))
    assert np.abs((usual - generate(photo + 1 - hidden)) * hidden).max() > 1e-4
    assert np.abs((usual - generate(photo, -batch["latent"])) * hidden).max() > 1e-4


def test_bfloat16_gives_nearly_the_same_losses_from_the_same_weights(examples, gan):
    with computing_in("bfloat16"):
        fast = build(stage_of(gan))
    fast.set_weights(gan.get_weights())
    batch = first_batch(examples, stage_of(gan))
    expected, logs = gan.losses_of(batch).logs, fast.train_step(batch)
    assert fast.generator.compute_dtype == "bfloat16"
    assert {variable.dtype for variable in fast.weights} == {"float32"}
    for name in ("loss/hinge", "loss/latent_reconstruction"):
        assert float(logs[name][0]) == pytest.approx(float(expected[name]), rel=0.1)


def test_machines_and_resumed_runs_see_the_same_batches(examples):
    def latents_and_shapes(step, machines=1, machine=0):
        share = tf.distribute.InputContext(machines, machine, machines)
        batch = next(iter(batches(examples, CONFIG, "mask", step, share)))
        return np.hstack([batch["latent"], np.reshape(batch["shape"], (4 // machines, -1))])

    third = list(batches(examples, CONFIG, "mask").take(3))[-1]
    assert np.array_equal(latents_and_shapes(2)[:, :4], third["latent"])
    halves = [latents_and_shapes(2, 2, machine) for machine in range(2)]
    assert np.array_equal(np.vstack(halves), latents_and_shapes(2))


@given(arrays(float, 7, elements=st.floats(-1, 1)))
def test_a_turned_object_keeps_its_mask_and_fills_its_window(uniform):
    mask = np.zeros((144, 144, 1), np.uint8)
    mask[30:110, 16:128] = 255
    photo, mask = turned(np.tile(mask, 3), mask, uniform, Config())
    assert np.abs(photo - mask.astype(int)).mean() < 1
    box = Box.around(mask[..., 0] >= 128)
    assert max(box.size) == pytest.approx(128 / 1.15, rel=0.05) and box == box.clipped((127, 127))


@given(st.integers(0, 2**31 - 1), st.floats(1, Config().texture.close_up))
def test_a_viewpoint_enlarges_within_its_limit_and_keeps_the_middle_in_view(step, close_up):
    ramp = tf.range(64.0) - 31.5
    places = tf.stack(tf.meshgrid(ramp, ramp), -1)[None]
    seen = Viewpoint.drawn(tf.constant([step, 0]), 64, 2, close_up).show(places)[0].numpy()
    zoom = 8 / (seen[36, 36] - seen[28, 28])
    assert np.all((zoom > 0.94) & (zoom < 1.06 * close_up))
    assert np.all(seen.min((0, 1)) < 0) and np.all(seen.max((0, 1)) > 0)


def test_the_encoder_reads_the_whole_object_while_the_judges_see_a_close_up(examples):
    near = build("texture")
    far = build("texture", overridden(CONFIG, {"texture": {"close_up": 1}}, "test"))
    far.set_weights(near.get_weights())
    first, second = (gan.losses_of(first_batch(examples, "texture")).logs for gan in (near, far))
    assert first["loss/kl"] == second["loss/kl"] and first["score/real"] != second["score/real"]


def test_paired_examples_show_one_photo_in_both_roles(examples):
    config = overridden(CONFIG, {"texture": {"latents": "paired"}}, "test")
    batch = first_batch(examples, "texture", config)
    assert np.array_equal(*batch["photo"]) and list(batch["encoded"]) == [1, 0]


def test_the_mask_ablations_change_what_the_decoder_and_the_discriminator_read(examples):
    switches = {"latent_from": "shape", "discriminator_sees_background": True}
    gan = build("mask", overridden(CONFIG, {"mask": switches}, "test"))
    batch = first_batch(examples, "mask")
    with tf.GradientTape() as tape:
        logs = gan.losses_of(batch).logs
    assert np.any(tape.gradient(logs["loss/latent_reconstruction"], gan.generator.out.kernel.value))
    elsewhere = gan.losses_of(batch | {"background": -batch["background"]}).logs
    assert logs["score/real"] != elsewhere["score/real"]

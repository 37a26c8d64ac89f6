"""Each loss against a value worked out on paper."""

import math

import numpy as np
import pytest
import tensorflow as tf

from tf_stamps.config.stamps import MaskWeights, TextureWeights
from tf_stamps.losses import adversarial, latent, matching, objectives


def square(*values):
    side = math.isqrt(len(values))
    return tf.reshape(tf.constant(values, tf.float32), (1, side, side, 1))


def value(loss):
    return pytest.approx(np.asarray(loss).item(), abs=1e-4)


def test_hinge_averages_over_places_and_scales():
    real, fake = [square(2, 0.5, -1, 1), square(0)], [square(-2, 0, 1, -0.5), square(-3)]
    assert value(adversarial.discriminator_hinge(real, fake)) == (2.5 / 4 + 1) / 2 + 3.5 / 4 / 2
    assert value(adversarial.generator_hinge(fake)) == (1.5 / 4 + 3) / 2


def test_logits_count_only_where_the_object_is():
    assert (
        value(adversarial.generator_hinge([square(4, 2, 9, 9)], square(1, 0.5, 0, 0))) == -5 / 1.5
    )


def test_r1_is_half_the_squared_gradient():
    penalty = adversarial.r1_penalty(lambda x: [tf.reduce_sum(x**2, (1, 2))], square(1, 2, 0, 0))
    assert value(penalty) == (2**2 + 4**2) / 2


def test_latent_reconstruction_is_the_mean_absolute_error():
    assert value(latent.latent_reconstruction(tf.constant([[1.0, -2]]), [[0.0, 2]])) == 2.5


def test_kl_divergence():
    kl = latent.kl_divergence(tf.constant([[3.0, 0]]), tf.math.log([[1.0, 4]]))
    assert value(kl) == 4.5 + (4 - 1) / 2 - math.log(2)


def test_mean_feature_matching_sums_squared_errors_over_layers():
    fake, real = [square(1, 3, 0, 0), square(5)], [square(0, 0, 0, 0), square(3)]
    assert value(matching.mean_feature_matching(fake, real)) == 10 / 4 + 4


def test_feature_matching_forgives_a_shift_only_when_pooled():
    fake, real = [square(1, 0, 1, 0), square(2)], [square(0, 1, 0, 1), square(5)]
    assert value(matching.feature_matching(fake, real)) == (1 + 3) / 2
    assert value(matching.feature_matching(fake, real, cells=1)) == (0 + 3) / 2


def test_reconstruction_and_perceptual_losses_are_taken_inside_the_mask():
    fake, real, mask = square(1, 1, 9, 9), square(2, 6, 0, 0), square(1, 1, 0, 0)
    assert value(matching.reconstruction(fake, real, mask)) == 3
    assert value(matching.perceptual(fake, real, mask)) == 3 / 4


def test_objectives_weight_each_term():
    names = "adversarial latent_reconstruction kl feature_matching perceptual image_reconstruction"
    terms = {name: 10**place for place, name in enumerate(names.split())}
    assert objectives.texture_objective(terms, TextureWeights(1, 2, 3, 4, 5, 6)) == 654321
    assert objectives.mask_objective(terms, MaskWeights(1, 2, 3, r1=9)) == 2031

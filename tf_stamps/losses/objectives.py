"""What each generator minimises."""

from collections.abc import Mapping

import tensorflow as tf

from tf_stamps.config.stamps import MaskWeights, TextureWeights


def mask_objective(terms: Mapping[str, tf.Tensor], weights: MaskWeights) -> tf.Tensor:
    """Eq. 4."""
    return (
        weights.adversarial * terms["adversarial"]
        + weights.feature_matching * terms["feature_matching"]
        + weights.latent_reconstruction * terms["latent_reconstruction"]
    )


def texture_objective(terms: Mapping[str, tf.Tensor], weights: TextureWeights) -> tf.Tensor:
    """Eq. 9."""
    return (
        weights.adversarial * terms["adversarial"]
        + weights.latent_reconstruction * terms["latent_reconstruction"]
        + weights.kl * terms["kl"]
        + weights.feature_matching * terms["feature_matching"]
        + weights.perceptual * terms["perceptual"]
        + weights.image_reconstruction * terms["image_reconstruction"]
    )


def detail_objective(terms: Mapping[str, tf.Tensor], weights: TextureWeights) -> tf.Tensor:
    return (
        weights.detail_adversarial * terms["detail_adversarial"]
        + weights.detail_reconstruction * terms["detail_reconstruction"]
    )


def weighted_sum(terms: Mapping[str, tf.Tensor], weights: object) -> tf.Tensor:
    """PartGAN's objectives, in which each term has the weight of its name."""
    return tf.add_n([getattr(weights, name) * term for name, term in terms.items()])

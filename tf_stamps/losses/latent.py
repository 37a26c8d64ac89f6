"""Losses on latent vectors."""

import tensorflow as tf


def latent_reconstruction(latent: tf.Tensor, recovered: tf.Tensor) -> tf.Tensor:
    """Eq. 2 and Eq. 6."""
    return tf.reduce_mean(tf.abs(latent - recovered), axis=1)


def kl_divergence(mean: tf.Tensor, log_variance: tf.Tensor) -> tf.Tensor:
    """From the encoder's Gaussian to N(0, I), as in Eq. 9."""
    return tf.reduce_sum(tf.square(mean) + tf.exp(log_variance) - 1 - log_variance, axis=1) / 2


def code_information(logits: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
    """PartGAN's Eq. 2 and Eq. 4, negated: a bound on a code's mutual information with a picture."""
    return tf.nn.sparse_softmax_cross_entropy_with_logits(code, logits)

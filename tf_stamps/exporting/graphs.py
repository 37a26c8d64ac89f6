"""The computation behind each served signature, from bytes to bytes."""

import keras
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.contract import MaskInputs, TextureInputs
from tf_stamps.data import hiding
from tf_stamps.data.leaning import is_one_sided, leans_right, mirrored
from tf_stamps.networks.latent_prior import LatentPrior
from tf_stamps.networks.layers import resized

_BLEED_REACH = 7
_TRUNCATION = 0.7  # the rarest latents draw the worst shapes


def draw_shape(generator: keras.Model, config: Config, inputs: MaskInputs) -> tf.Tensor:
    background = hiding.hide_box(hiding.from_bytes(inputs.photo), inputs.box, config.framing)
    latent = inputs.latent * (_TRUNCATION if config.mask.networks == "compact" else 1)
    if not is_one_sided(config):
        return generator(background, inputs.box, latent)[0]
    latent, flip = latent[:, :-1], latent[:, -1] > 0  # one more latent picks the side
    return mirrored(generator(mirrored(background, flip), inputs.box, latent)[0], flip)


def paint(
    generator: keras.Model, prior: LatentPrior | None, config: Config, inputs: TextureInputs
) -> tf.Tensor:
    photo, mask = hiding.from_bytes(inputs.photo), tf.cast(inputs.mask, tf.float32) / 255
    is_large = mask.shape[1] > config.framing.size
    photo, mask = resized(photo, config.framing.size), resized(mask, config.framing.size)
    flip = leans_right(mask) & is_one_sided(config)
    scene = hiding.hide_object(mirrored(photo, flip), mirrored(mask, flip), config.framing)
    latent = inputs.latent if prior is None else prior(inputs.latent, scene["mask"])
    pixels = bleed(mirrored(generator(scene, latent, inputs.noise_seed), flip), mask)
    if is_large:
        # Detail fades out at the edge, where sharpening would draw a bright rim.
        interior = tf.nn.avg_pool2d(mask, 3, 1, "SAME")
        interior *= tf.square(interior)
        plain, interior = (tf.image.resize(x, inputs.mask.shape[1:3]) for x in (pixels, interior))
        pixels = plain + interior * (generator.detail(pixels, inputs.noise_seed) - plain)
    return hiding.to_bytes(pixels)


def bleed(pixels: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Continue the object's colours past its edge.

    Nothing trains the pixels out there, and a client's upscaling would mix them in as a halo.
    """
    trust = tf.square(tf.square(mask))

    def spread(x: tf.Tensor) -> tf.Tensor:
        across = tf.nn.avg_pool2d(x, (1, _BLEED_REACH), 1, "SAME")
        return tf.nn.avg_pool2d(across, (_BLEED_REACH, 1), 1, "SAME")

    nearby = spread(pixels * trust) * tf.math.reciprocal(spread(trust) + 1e-12)
    return nearby + trust * (pixels - nearby)

"""From a config to built generators, for training and for export alike."""

import keras

from tf_stamps.config import Config, Stage
from tf_stamps.networks import compact_mask, compact_texture, paper

MASK_NETWORKS = {"compact": compact_mask, "paper": paper}
TEXTURE_NETWORKS = {"compact": compact_texture, "paper": paper}


def square(size: int, channels: int) -> keras.KerasTensor:
    return keras.Input((size, size, channels))


def build_generator(config: Config, stage: Stage, name: str = "generator") -> keras.Model:
    framing, latent = config.framing, keras.Input((config.stage(stage).latent_width,))
    if stage == "mask":
        generator = MASK_NETWORKS[config.mask.networks].MaskGenerator(config.mask, name)
        generator(square(framing.context_size, 3), keras.Input((4,)), latent)
    else:
        generator = TEXTURE_NETWORKS[config.texture.networks].TextureGenerator(config.texture, name)
        channels = {"background": 3, "visible": 1, "mask": 1}
        scene = {part: square(framing.size, count) for part, count in channels.items()}
        generator(scene, latent, keras.Input((), dtype="int64"))
    return generator


def named_variables(network: keras.Layer) -> dict[str, keras.Variable]:
    """Variables by their path inside the network, which is how checkpoints know them."""
    named = {variable.path.split("/", 1)[1]: variable for variable in network.weights}
    assert len(named) == len(network.weights), "every layer needs a name of its own"
    return named

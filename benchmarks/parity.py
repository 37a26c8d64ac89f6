"""Our frozen networks and KID estimator against timm's and torchmetrics'."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import photo_of_size, show
from tf_stamps.evaluation.kid import squared_mmd
from tf_stamps.runtime import start_tensorflow


def our_outputs(pictures: np.ndarray) -> dict[str, np.ndarray]:
    start_tensorflow()
    from tf_stamps.evaluation.inception import load_inception
    from tf_stamps.networks.pretrained import Resnet18, Vgg16, download_weights, load_pretrained

    vgg, resnet, inception = Vgg16(), Resnet18(), load_inception()
    scaled = pictures.astype(np.float32) / 127.5 - 1
    resnet(scaled)
    for network in (vgg, resnet):
        load_pretrained(network, download_weights(network.name))
    layers = {f"resnet18_layer{number}": x for number, x in enumerate(resnet(scaled), 1)}
    return layers | {"vgg16": vgg(scaled), "inception": inception.features(list(pictures))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-python", required=True, help="has torch, timm and torchmetrics")
    python = parser.parse_args().torch_python
    pictures = np.asarray(photo_of_size(128, 256)).reshape(2, 128, 128, 3)
    features = np.random.default_rng(0).gamma([[[1.0]], [[1.1]]], size=(2, 80, 2048))
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
        np.savez(source, pictures=pictures, features=features)
        reference = Path(__file__).with_name("parity_reference.py")
        subprocess.run([python, "-P", reference, source, target], check=True)
        theirs = dict(np.load(target))
    ours = our_outputs(pictures) | {"mmd": np.array(squared_mmd(*features))}
    show({k: float(np.abs(ours[k] - x).max() / np.abs(x).max()) for k, x in theirs.items()})


if __name__ == "__main__":
    main()

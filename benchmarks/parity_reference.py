"""PyTorch's side of `parity.py`. Needs torch, timm and torchmetrics, in a venv of its own."""

import sys

import numpy as np
import timm
import torch
from torchmetrics.image.kid import poly_mmd


def main(source: str, target: str) -> None:
    given = {name: torch.from_numpy(array) for name, array in np.load(source).items()}
    pictures = given["pictures"].permute(0, 3, 1, 2) / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    scaled = (pictures - mean) / deviation
    large = torch.nn.functional.interpolate(pictures, size=299, mode="bilinear") * 2 - 1
    with torch.no_grad():
        vgg = timm.create_model("vgg16.tv_in1k", pretrained=True).eval()
        resnet = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True).eval()
        inception = timm.create_model("inception_v3.tv_in1k", pretrained=True, num_classes=0).eval()
        maps = {"vgg16": vgg.features[:16](scaled)}
        maps |= {f"resnet18_layer{i}": x for i, x in enumerate(resnet(scaled)[1:], 1)}
        outputs = {name: x.permute(0, 2, 3, 1) for name, x in maps.items()}
        outputs |= {"inception": inception(large), "mmd": poly_mmd(*given["features"])}
    np.savez(target, **{name: x.numpy() for name, x in outputs.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])

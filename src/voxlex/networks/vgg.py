"""VGG-16 up to its penultimate dense layer, from weights named as in timm."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch.nn import functional

from voxlex.core.errors import VoxlexError
from voxlex.networks.runtime import Weights, array, device, layer, one_thread, tensor, timed

STAGES = [
    [f"features.{index}" for index in stage]
    for stage in ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
]
DENSE = ["pre_logits.fc1", "pre_logits.fc2"]
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_SD = np.array([0.229, 0.224, 0.225])[:, None, None]


@lru_cache(maxsize=1)
@one_thread()
def load(path: Path) -> Weights:
    """The weights of a safetensors file, on the device."""
    layers = [name for stage in (*STAGES, DENSE) for name in stage]
    names = [f"{name}.{kind}" for name in layers for kind in ("weight", "bias")]
    try:
        with safe_open(path, "pt") as file:
            weights = {name: file.get_tensor(name).to(device(), torch.float32) for name in names}
        # Shapes alone pass through a network on the meta device.
        shapes = {name: values.to("meta") for name, values in weights.items()}
        dense(shapes, torch.empty(1, 3, 224, 224, device="meta"))
    except (SafetensorError, OSError, RuntimeError) as error:
        raise VoxlexError(
            f"{path} does not hold VGG-16 in timm's layout ({error}). Download model.safetensors again."
        ) from None
    return weights


@one_thread()
@torch.no_grad()
def apply(
    network: Callable[[Weights, torch.Tensor], torch.Tensor], weights: Weights, pictures: list[np.ndarray]
) -> np.ndarray:
    """`convolutions` or `dense` of pictures (3, 224, 224) on a scale of 0 to 1."""
    features = []
    for index in timed(len(pictures), "Running VGG-16, each sample"):
        picture = tensor((pictures[index] - IMAGENET_MEAN) / IMAGENET_SD)[None]
        features.append(array(network(weights, picture.contiguous(memory_format=torch.channels_last))))
    return np.concatenate(features)


def convolutions(weights: Weights, values: torch.Tensor) -> torch.Tensor:
    """(n, 512, 14, 14): conv5_3 after its ReLU."""
    for stage in STAGES:
        if stage is not STAGES[0]:
            values = functional.max_pool2d(values, 2)
        for name in stage:
            values = functional.conv2d(values, *layer(weights, name), padding=1).relu_()
    return values


def dense(weights: Weights, pictures: torch.Tensor) -> torch.Tensor:
    """(n, 4096): fc7 after its ReLU."""
    values = functional.max_pool2d(convolutions(weights, pictures), 2).flatten(1)
    for name in DENSE:
        weight, bias = layer(weights, name)
        values = functional.linear(values, weight.flatten(1), bias).relu_()
    return values

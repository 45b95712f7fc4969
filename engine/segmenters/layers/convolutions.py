"""Building blocks that the convolutional networks share, in two or three dimensions."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from engine.learning.pyramid import trimmed

_PRIOR_LOGIT = -4.0  # tumour is a few voxels in a hundred


class Layers(nn.Sequential):
    """When predicting, folds each batch normalisation into the convolution before it."""

    def forward(self, features: Tensor) -> Tensor:
        layers: list[Any] = list(self)
        while layers:
            layer = layers.pop(0)
            if layers and _can_fold(layers[0]):
                norm = layers.pop(0)
                statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                weight, bias = fuse_conv_bn_weights(layer.weight, layer.bias, *statistics)
                convolve = functional.conv2d if features.dim() == 4 else functional.conv3d
                features = convolve(features, weight, bias, layer.stride, layer.padding)
            else:
                features = layer(features)
        return features


def _can_fold(layer: nn.Module) -> bool:
    is_norm = isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d)
    return is_norm and not layer.training and not torch.is_grad_enabled()


def convolution(
    dims: int, inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1, normalised: bool = True
) -> nn.Sequential:
    """A convolution with batch normalisation, and no activation."""
    conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dims == 2 else (nn.Conv3d, nn.BatchNorm3d)
    layer = conv(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=not normalised)
    if normalised:
        return Layers(layer, norm(outputs, momentum=0.05))
    return Layers(layer)


def activated(layers: nn.Sequential) -> nn.Sequential:
    return layers.append(nn.ReLU(inplace=True))


def doubling(dims: int, inputs: int, outputs: int) -> nn.Module:
    return (nn.ConvTranspose2d if dims == 2 else nn.ConvTranspose3d)(inputs, outputs, 2, 2, bias=False)


class RegionHead(nn.Linear):
    """A 1 x 1 convolution to logits. As a matrix product, its gradient keeps its channels last."""

    def __init__(self, inputs: int, regions: int, prior_logit: float = _PRIOR_LOGIT) -> None:
        super().__init__(inputs, regions)
        nn.init.constant_(self.bias, prior_logit)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.movedim(1, -1)).movedim(-1, 1)


class Residual(nn.Module):
    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.body(features)
        return changed.add_(features).relu_()


def laid_out(inputs: Tensor, multiple: int) -> Tensor:
    """The inputs, padded to sides that are multiples, and with channels last, which CPUs like."""
    batch, channels, *sides = inputs.shape
    whole = inputs.new_zeros(batch, *(side + -side % multiple for side in sides), channels).movedim(-1, 1)
    trimmed(whole, sides).copy_(inputs)
    return whole

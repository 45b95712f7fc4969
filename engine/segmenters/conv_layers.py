"""Building blocks that the convolutional networks share, in two or three dimensions."""

import torch
from torch import Tensor, nn

_PRIOR_LOGIT = -4.0  # tumour is a few voxels in a hundred


def convolution(
    dims: int, inputs: int, outputs: int, kernel: int = 3, *, stride: int = 1, normalised: bool = True
) -> nn.Sequential:
    """With batch normalisation, and no activation."""
    conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dims == 2 else (nn.Conv3d, nn.BatchNorm3d)
    layer = conv(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=not normalised)
    return nn.Sequential(layer, *([norm(outputs, momentum=0.05)] if normalised else []))


def activated(layers: nn.Sequential) -> nn.Sequential:
    return layers.append(nn.ReLU(inplace=True))


def doubling(dims: int, inputs: int, outputs: int) -> nn.Module:
    return (nn.ConvTranspose2d if dims == 2 else nn.ConvTranspose3d)(inputs, outputs, 2, 2, bias=False)


class RegionHead(nn.Linear):
    """A 1 x 1 convolution to logits. As a matrix product, its gradient stays in `channels_last` order."""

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


def channels_last(features: Tensor) -> Tensor:
    """The layout in which CPUs convolve fastest."""
    return features.contiguous(
        memory_format=torch.channels_last if features.dim() == 4 else torch.channels_last_3d
    )

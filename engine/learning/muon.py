"""Muon (Jordan et al. 2024), with updates scaled to AdamW's size (Liu et al. 2025).

`torch.optim.Muon` takes no convolution kernels, and works in bfloat16, which many CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)
_LEAST_SIDE = 8


def suits_muon(parameter: Tensor) -> bool:
    """Kernels and matrices, but not the thin ones that give the outputs."""
    return parameter.dim() > 1 and min(len(parameter), parameter[0].numel()) >= _LEAST_SIDE


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value near one."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                gradient = weight.grad.flatten(1)
                mean = self.state[weight].setdefault("momentum", torch.zeros_like(gradient))
                mean.lerp_(gradient, 1 - _MOMENTUM)
                update = orthogonalised(gradient.lerp(mean, _MOMENTUM))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=0.2 * group["lr"] * max(update.shape) ** 0.5)

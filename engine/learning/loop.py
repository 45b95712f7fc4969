"""The one training loop. It touches no file: callers store `state()` after each epoch."""

import copy
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
import torch
from annotated_types import Ge, Gt, Le, Lt
from torch import Tensor, nn

Example = Mapping[str, Tensor]
CurvePoint = dict[str, float]


@dataclass(frozen=True)
class Recipe:
    epochs: Annotated[int, Ge(1)]
    learning_rate: Annotated[float, Gt(0), Lt(1)]
    weight_decay: Annotated[float, Ge(0)]
    optimiser: Literal["adam", "adamw"] = "adamw"
    learning_rate_decay: Annotated[float, Gt(0), Le(1)] | None = None
    """The factor per epoch. None is a short warm-up, then a cosine down to zero."""
    averaging: Annotated[float, Ge(0), Lt(1)] = 0.0
    """The decay of the running average of weights that is validated and kept; 0 keeps the last."""


class Task(Protocol):
    """What the loop needs to know of a model."""

    def loss(self, network: nn.Module, example: Example, rng: np.random.Generator) -> Tensor:
        """The loss on an example, augmented with `rng`."""

    def validate(self, network: nn.Module, example: Example) -> dict[str, float]:
        """Scores on an example, higher being better. Their mean picks the best checkpoint."""


class Trainer:
    """An epoch depends only on the seed, its number and `state()`, so a resumed run is the same run."""

    def __init__(self, network: nn.Module, task: Task, recipe: Recipe, seed: int) -> None:
        self.task, self.recipe, self.seed = task, recipe, seed
        self.network = network
        self.average = copy.deepcopy(network).eval()
        self.best = copy.deepcopy(network).eval()
        self.curve: list[CurvePoint] = []
        self.device = next(network.parameters()).device
        optimiser = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimiser]
        self.optimiser = optimiser(network.parameters(), weight_decay=recipe.weight_decay, fused=True)

    @property
    def finished(self) -> bool:
        return len(self.curve) >= self.recipe.epochs

    @property
    def best_point(self) -> CurvePoint:
        return max(self.curve, key=lambda point: point["validation"])

    def run_epoch(self, patients: Sequence[Sequence[Example]], validation: Iterable[Example]) -> CurvePoint:
        """One step on one view of each patient, then validation."""
        started, epoch = time.perf_counter(), len(self.curve)
        rng = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        self.network.train()
        losses = []
        for index, patient in enumerate(rng.permutation(len(patients))):
            views = patients[patient]
            example = self._on_device(views[int(rng.integers(len(views)))])
            loss = self.task.loss(self.network, example, rng)
            self._step(loss, epoch * len(patients) + index, len(patients))
            losses.append(loss.item())

        with torch.no_grad():
            scores = [self.task.validate(self.average, self._on_device(one)) for one in validation]
        means = {name: float(np.mean([score[name] for score in scores])) for name in scores[0]}
        point = {
            "epoch": epoch + 1,
            "loss": float(np.mean(losses)),
            "validation": float(np.mean(list(means.values()))),
            **means,
            "seconds": time.perf_counter() - started,
        }
        self.curve.append(point)
        if self.best_point is point:
            self.best.load_state_dict(self.average.state_dict())
        return point

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"optimiser.{index}.{name}": value
            for index, values in self.optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        return {**self._networks().state_dict(), **moments}

    def restore(self, state: Mapping[str, Tensor], curve: list[CurvePoint]) -> None:
        networks, optimiser = self._networks(), self.optimiser.state_dict()
        networks.load_state_dict({key: state[key] for key in networks.state_dict()})
        for key, value in state.items():
            if key.startswith("optimiser."):
                _, index, name = key.split(".")
                optimiser["state"].setdefault(int(index), {})[name] = value
        self.optimiser.load_state_dict(optimiser)
        self.curve = list(curve)

    def _networks(self) -> nn.ModuleDict:
        return nn.ModuleDict({"network": self.network, "average": self.average, "best": self.best})

    def _on_device(self, example: Example) -> Example:
        return {name: value.to(self.device) for name, value in example.items()}

    def _step(self, loss: Tensor, step: int, steps_per_epoch: int) -> None:
        for group in self.optimiser.param_groups:
            group["lr"] = self.recipe.learning_rate * self._schedule(step, steps_per_epoch)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True, foreach=True)
        self.optimiser.step()
        keep = min(self.recipe.averaging, step / (step + 10))
        with torch.no_grad():
            for mean, value in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(value, 1 - keep)
            for held, current in zip(self.average.buffers(), self.network.buffers(), strict=True):
                held.copy_(current)

    def _schedule(self, step: int, steps_per_epoch: int) -> float:
        if self.recipe.learning_rate_decay is not None:
            return self.recipe.learning_rate_decay ** (step // steps_per_epoch)
        done = (step + 1) / (self.recipe.epochs * steps_per_epoch + 1)
        return min(done / 0.03, 1) * (1 + math.cos(math.pi * done)) / 2

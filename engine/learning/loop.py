"""The one training loop. It touches no file: callers store `state()` after each epoch."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, Protocol

import numpy as np
import torch
from annotated_types import Ge, Gt, Le, Lt
from torch import Tensor, nn

from engine.learning.devices import halving
from engine.learning.muon import Muon, suits_muon

Example = Mapping[str, Tensor]
CurvePoint = dict[str, float]
_WARM_UP_SHARE = 0.03


@dataclass(frozen=True)
class Recipe:
    epochs: Annotated[int, Ge(1)]
    learning_rate: Annotated[float, Gt(0), Lt(1)]
    weight_decay: Annotated[float, Ge(0)]
    optimiser: Literal["adam", "adamw", "muon"] = "adamw"
    learning_rate_decay: Annotated[float, Gt(0), Le(1)] | None = None
    """The factor per epoch. None is a short warm-up, then a cosine down to zero."""
    averaging: Annotated[float, Ge(0), Lt(1)] = 0.0
    """The decay of the running average of weights that is validated and kept; 0 keeps the last."""
    batch: Annotated[int, Ge(1)] = 1
    """Patients in a step."""
    rounds: Annotated[int, Ge(1)] = 1
    """An epoch has this many steps for each patient."""
    keep: Literal["best", "last"] = "best"
    """Which epoch's weights become the model. A few validation patients pick the best one badly."""
    settling: Annotated[float, Ge(0), Lt(1)] = 0.0
    """The last share of training, in which batch normalisation works as it does in prediction."""


class DivergedError(ArithmeticError):
    """A step's gradient was not finite."""


class Objective(Protocol):
    """What the loop needs to know of a model."""

    def loss(self, network: nn.Module, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        """The loss on some examples, augmented with `rng`."""

    def validate(self, network: nn.Module, example: Example) -> dict[str, float]:
        """Scores on an example, higher being better. Their mean picks the best checkpoint."""


def _optimisers(parameters: list[nn.Parameter], recipe: Recipe) -> list[torch.optim.Optimizer]:
    if recipe.optimiser == "muon":
        return [
            Muon(filter(suits_muon, parameters), recipe.weight_decay),
            torch.optim.Adam(
                [parameter for parameter in parameters if not suits_muon(parameter)], fused=True
            ),
        ]
    adam = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[recipe.optimiser]
    return [adam(parameters, weight_decay=recipe.weight_decay, fused=True)]


def mean_scores(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each score, over the cases that have it."""
    names = dict.fromkeys(name for case in scores for name in case)
    return {name: float(np.mean([case[name] for case in scores if name in case])) for name in names}


class Trainer:
    """An epoch depends only on the seed, its number and `state()`, so a resumed run is the same run."""

    def __init__(self, network: nn.Module, task: Objective, recipe: Recipe, seed: int) -> None:
        self.task = task
        self.recipe = recipe
        self.seed = seed
        self.network = network
        self.average = copy.deepcopy(network).eval()
        self.best = copy.deepcopy(network).eval()
        self.curve: list[CurvePoint] = []
        self.device = next(network.parameters()).device
        self.optimisers = _optimisers(list(network.parameters()), recipe)

    @property
    def finished(self) -> bool:
        return len(self.curve) >= self.recipe.epochs

    @property
    def best_point(self) -> CurvePoint:
        if self.recipe.keep == "last":
            return self.curve[-1]
        return max(self.curve, key=lambda point: point["validation"])

    def run_epoch(
        self,
        patients: Sequence[Sequence[Example]],
        validation: Iterable[Example],
        on_step: Callable[[float], None] = lambda share_of_epoch: None,
    ) -> CurvePoint:
        """Takes steps on random views of the patients, each equally often, then validates."""
        started = time.perf_counter()
        epoch = len(self.curve)
        rng = np.random.default_rng([self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        self.network.train()
        if epoch >= (1 - self.recipe.settling) * self.recipe.epochs:
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
                    module.eval()
        passes = [rng.permutation(len(patients)) for _ in range(self.recipe.rounds * self.recipe.batch)]
        steps = np.concatenate(passes).reshape(-1, self.recipe.batch)
        losses = []
        for index, chosen in enumerate(steps):
            on_step(index / len(steps))
            batch = []
            for patient in chosen:
                views = patients[patient]
                batch.append(self._on_device(views[int(rng.integers(len(views)))]))
            losses.append(halving(partial(self._gradient, batch, rng), len(batch)))
            self._step(epoch * len(steps) + index, len(steps))

        with torch.no_grad():
            scores = [self.task.validate(self.average, self._on_device(example)) for example in validation]
        means = mean_scores(scores)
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
            f"optimiser{number}.{index}.{name}": value
            for number, optimiser in enumerate(self.optimisers)
            for index, values in optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }
        return {key: value.contiguous() for key, value in (self._networks().state_dict() | moments).items()}

    def restore(self, state: Mapping[str, Tensor], curve: list[CurvePoint]) -> None:
        networks = self._networks()
        networks.load_state_dict({key: state[key] for key in networks.state_dict()})
        for number, optimiser in enumerate(self.optimisers):
            held = optimiser.state_dict()
            parameters = optimiser.param_groups[0]["params"]
            for key, value in state.items():
                if key.startswith(f"optimiser{number}."):
                    _, index, name = key.split(".")
                    like = parameters[int(index)]
                    # Fused optimisers need moments laid out in memory as their parameters are.
                    moment = torch.empty_like(like).copy_(value) if value.shape == like.shape else value
                    held["state"].setdefault(int(index), {})[name] = moment
            optimiser.load_state_dict(held)
        self.curve[:] = curve

    def _networks(self) -> nn.ModuleDict:
        return nn.ModuleDict({"network": self.network, "average": self.average, "best": self.best})

    def _on_device(self, example: Example) -> Example:
        return {name: value.to(self.device) for name, value in example.items()}

    def _gradient(self, batch: Sequence[Example], rng: np.random.Generator, at_once: int) -> float:
        """Sums the gradient over parts of the batch, and returns the loss."""
        self.network.zero_grad()
        total = 0.0
        for first in range(0, len(batch), at_once):
            part = batch[first : first + at_once]
            loss = self.task.loss(self.network, part, rng) * (len(part) / len(batch))
            torch.autograd.backward(loss)
            total += loss.item()
        return total

    def _step(self, step: int, steps_per_epoch: int) -> None:
        if not nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True).isfinite():
            raise DivergedError
        rate = self.recipe.learning_rate * self._schedule(step, steps_per_epoch)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        keep = min(self.recipe.averaging, step / (step + 10))
        with torch.no_grad():
            for mean, value in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(value, 1 - keep)
            for held, current in zip(self.average.buffers(), self.network.buffers(), strict=True):
                held.copy_(held.lerp(current, 1 - keep) if held.is_floating_point() else current)

    def _schedule(self, step: int, steps_per_epoch: int) -> float:
        if self.recipe.learning_rate_decay is not None:
            return self.recipe.learning_rate_decay ** (step // steps_per_epoch)
        done = (step + 1) / (self.recipe.epochs * steps_per_epoch + 1)
        warmth = min(done / _WARM_UP_SHARE, 1)
        return warmth * (1 + math.cos(math.pi * done)) / 2

"""Random patches of a pyramid example: turned, resized, and as another scanner might have shown them.

Positions are (z, y, x) in mm. A `Scene` makes its random choices once, so that every patch drawn
from it, at any level, shows the same imagined patient.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from annotated_types import Ge, Le
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from engine.learning.loop import Example
from engine.learning.pyramid import midline_mm

Share = Annotated[float, Ge(0), Le(1)]
# The channels of a sampled patch.
_SCANS = slice(None, -4)
_TRUTH = slice(-4, -1)
_HALO = -1


@dataclass(frozen=True)
class Augmentation:
    on_tumour: Share = 0.7
    """The share of patches that are placed on the tumour. The others lie anywhere in the brain."""
    turned: Share = 0.75
    """The share that are turned and resized. All are mirrored at random."""
    strength: Annotated[float, Ge(0), Le(2)] = 1.0
    """Of the changes to contrast, sharpness and noise."""
    grafted: Share = 0.0
    """The share that get a shrunken copy of another patient's tumour, as a second lesion."""


@dataclass(frozen=True)
class _View:
    """Where a scene's positions lie in an example: at `matrix @ position + origin`."""

    example: Example
    matrix: np.ndarray
    origin: np.ndarray

    def sample(self, level: int, shape: Sequence[int], centre: np.ndarray) -> Tensor:
        """Scans, then marks from 0 to 1."""
        scans = self.example[f"scans.{level}"]
        marks = self.example[f"marks.{level}"]
        middle = (self.matrix @ centre + self.origin) / level
        reach = np.abs(self.matrix) @ shape / 2 + 1
        low = np.clip(middle - reach, 0, np.array(scans.shape[1:]) - 1).astype(int)
        high = np.clip(middle + reach + 1, low + 1, scans.shape[1:]).astype(int)
        box = (slice(None), *map(slice, low, high))
        source = torch.cat([scans[box].float(), marks[box] / 255])
        # `grid_sample` wants (x, y, z), from -1 to 1 across the source.
        scaled = 2 * self.matrix / (high - low)[:, None]
        steps = scans.new_tensor(scaled[::-1].T.copy(), dtype=torch.float32)
        grid = steps.new_tensor((2 * (middle - low) / (high - low) - 1)[::-1].copy())
        for step, offsets in zip(steps, _offsets(shape, steps), strict=True):
            grid = grid + offsets[..., None] * step
        return functional.grid_sample(source[None], grid[None], align_corners=False)[0]


def _offsets(shape: Sequence[int], like: Tensor) -> list[Tensor]:
    """Voxels from the middle of a patch along each axis, shaped to broadcast."""
    return [
        (torch.arange(size, device=like.device) - (size - 1) / 2).view(
            [-1 if axis == n else 1 for n in range(3)]
        )
        for axis, size in enumerate(shape)
    ]


def _random_point(points: Tensor, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(points[int(rng.integers(len(points)))].cpu().numpy(), float)


def _turn(rng: np.random.Generator, degrees: Sequence[float]) -> np.ndarray:
    return np.asarray(Rotation.from_rotvec(rng.normal(0, degrees), degrees=True).as_matrix())


class _Scanner:
    """Another scanner's contrast, bias field, slice thickness, misalignment and noise, by sequence."""

    def __init__(self, count: int, strength: float, rng: np.random.Generator) -> None:
        def sometimes(share: float, values: np.ndarray) -> np.ndarray:
            return np.where(rng.random(count) < share * strength, values, 0)

        spread = strength * np.array([[0.15], [0.15], [0.2], [0.25]])
        gain, self.shift, bright, tumour = rng.normal(0, spread, (4, count))
        self.gain, self.bright_gain, self.tumour_gain = np.exp([gain, bright, tumour - 0.08 * strength])
        self.field = rng.normal(0, [0.15 * strength, 0.025, 3], (count, 3, 3))
        self.thickness_mm = sometimes(0.2, rng.uniform(2, 6, count))
        self.axis = rng.integers(3, size=count)
        self.slip_mm = sometimes(0.1, rng.uniform(-1.5, 1.5, count))
        self.noise = sometimes(0.2, rng.uniform(0.05, 0.3, count))

    def show(self, scans: Tensor, halo: Tensor, level: int, centre: np.ndarray) -> Tensor:
        shown = []
        positions = [
            level * offsets + at for offsets, at in zip(_offsets(halo.shape, halo), centre, strict=True)
        ]
        for index, scan in enumerate(scans):
            signal = scan != 0
            field = sum(
                height * torch.sin(wave * along + phase)
                for along, (height, wave, phase) in zip(positions, self.field[index], strict=True)
            )
            scan = scan * (1 + halo * (self.tumour_gain[index] - 1))
            scan = (scan + (self.bright_gain[index] - 1) * (scan - 0.5).relu()) * self.gain[index]
            scan = scan + (field + self.shift[index])
            if self.noise[index]:
                scan += self.noise[index] / level * torch.randn_like(scan)
            shown.append(self._resliced(scan * signal, index, level))
        return torch.stack(shown)

    def _resliced(self, scan: Tensor, index: int, level: int) -> Tensor:
        if not (self.thickness_mm[index] or self.slip_mm[index]):
            return scan
        axis = int(self.axis[index])
        width = max(self.thickness_mm[index] / level, 1)
        places = torch.arange(scan.shape[axis], device=scan.device)
        distances = (places[:, None] - places + self.slip_mm[index] / level).abs()
        weights: Tensor = ((width + 1) / 2 - distances).clamp(1e-6, 1).float()
        return (scan.movedim(axis, -1) @ (weights / weights.sum(0))).movedim(-1, axis)


class Scene:
    """The origin is near a random point of the tumour or the brain, at most `reach_mm` from it."""

    def __init__(
        self,
        example: Example,
        donor: Example,
        reach_mm: Sequence[float],
        augmentation: Augmentation,
        rng: np.random.Generator,
    ) -> None:
        self._rng = rng
        on_tumour = len(example["tumour_points"]) and rng.random() < augmentation.on_tumour
        point = _random_point(example["tumour_points" if on_tumour else "brain_points"], rng)
        matrix = np.diag([1.0, 1.0, rng.choice([-1, 1])])
        middle = example["brain_points"].mean(0).cpu().numpy()
        # Leaning towards the middle of the brain wastes less of a patch on air.
        offset = 0.4 * (middle - point) + rng.uniform(-1, 1, 3) * reach_mm
        origin = point + np.clip(offset, -np.array(reach_mm), reach_mm)
        if rng.random() < augmentation.turned:
            turn = _turn(rng, (12, 10, 12))
            scale = np.exp(rng.uniform(-0.2, 0.25) + rng.normal(0, 0.07, 3))
            matrix = turn @ matrix * scale
        else:
            origin = 2 * np.round(origin / 2)  # on the voxels of both levels, so that nothing is blurred
        self._host = _View(example, matrix, origin)
        self._graft = None
        self.focus_mm = np.linalg.solve(matrix, point - origin)
        """The point that the scene was placed on."""
        can_donate = len(donor["tumour_points"]) and donor["marked"][example["marked"]].all()
        if can_donate and rng.random() < augmentation.grafted:
            sites = np.linalg.solve(matrix, (example["brain_points"].cpu().numpy() - origin).T).T
            self.focus_mm = sites[np.abs(sites - rng.uniform(-1, 1, 3) * reach_mm).max(1).argmin()]
            shrunk = _turn(rng, (60, 60, 60)) * np.exp(rng.uniform(0.1, 1.3))
            source = _random_point(donor["tumour_points"], rng)
            self._graft = _View(donor, shrunk, source - shrunk @ self.focus_mm)
        count = next(len(value) for key, value in example.items() if key.startswith("scans."))
        self._scanner = _Scanner(count, augmentation.strength, rng)

    def patch(
        self, level: int, shape: Sequence[int], centre_mm: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor]:
        """Scans, and each voxel's share of WT, TC and ET."""
        centre = np.zeros(3) if centre_mm is None else centre_mm
        drawn = self._host.sample(level, shape, centre)
        if self._graft:
            graft = self._graft.sample(level, shape, centre)
            in_brain = (drawn[_SCANS] != 0).any(0)
            drawn = drawn.lerp(graft, graft[_HALO] * (1 - drawn[_HALO]) * in_brain)
        return self._scanner.show(drawn[_SCANS], drawn[_HALO], level, centre), drawn[_TRUTH]

    def other_side(self, level: int, shape: Sequence[int]) -> Tensor:
        """The scans at the mirror positions, across a midline that is a little wrong."""
        host = self._host
        rng = self._rng
        middle = host.example["brain_points"].mean(0).cpu().numpy().astype(float)
        middle[2] = midline_mm(host.example[f"scans.{level}"][:, ::4], level) + rng.normal(0, 1)
        turn = _turn(rng, np.array([1, 1, 0]) * (10 if rng.random() < 0.2 else 1.5))
        mirror = turn @ np.diag([1, 1, -1]) @ turn.T
        view = _View(host.example, mirror @ host.matrix, mirror @ (host.origin - middle) + middle)
        drawn = view.sample(level, shape, np.zeros(3))
        return self._scanner.show(drawn[_SCANS], drawn[_HALO], level, rng.normal(0, 30, 3))


def scenes_of(
    batch: Sequence[Example], reach_mm: Sequence[float], augmentation: Augmentation, rng: np.random.Generator
) -> list[Scene]:
    """One for each example. Its neighbour in the batch is the donor of grafts."""
    return [
        Scene(example, batch[index - 1], reach_mm, augmentation, rng) for index, example in enumerate(batch)
    ]


def stacked(samples: Sequence[Sequence[Tensor]]) -> list[Tensor]:
    """From each sample's tensors to a batch of each."""
    return [torch.stack(tensors) for tensors in zip(*samples, strict=True)]

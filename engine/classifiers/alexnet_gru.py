"""The VSA-GCNN paper's classifier: AlexNet gives 1,000 features a slice, and a BiGRU reads them.

A scan is (slices, 3, side, side): the tumour in its surroundings, the tumour alone, and the mask.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.classifiers.calibration import calibrated, fit_calibration
from engine.classifiers.plans import Calibration
from engine.evaluation.classification import judged_classes
from engine.evaluation.splits import patient_folds
from engine.imaging.grid import regrid
from engine.imaging.volume import LabelMap, Volume
from engine.learning.devices import best_device
from engine.learning.loop import Example, Recipe, Trainer

FEATURES = 1000
MEMBERS = 3
_FIELD_MM = 112
_MOST_SLICES = 24
_SLICES_A_STEP = 4


@dataclass(frozen=True)
class SliceNetworkSettings:
    side: int
    first_kernel: int
    first_stride: int
    widths: tuple[int, ...]
    dense: int
    memory: int
    recipe: Recipe


PRESETS = {
    "compact": SliceNetworkSettings(
        side=64,
        first_kernel=5,
        first_stride=2,
        widths=(16, 32, 48, 48, 32),
        dense=128,
        memory=32,
        recipe=Recipe(6, 0.003, 0.1, "muon", averaging=0.97, batch=8, keep="last"),
    ),
    "paper": SliceNetworkSettings(
        side=240,
        first_kernel=11,
        first_stride=4,
        widths=(96, 256, 384, 384, 256),
        dense=4096,
        memory=128,
        recipe=Recipe(25, 1e-4, 5e-4, "adam", batch=8, keep="last"),
    ),
}


def slices_of(scan: Volume, mask: LabelMap, region: str, side: int) -> Tensor:
    """The region must not be empty. Each slice is cut about its own tumour, so slices need not line up."""
    grid = scan.grid.radiological()
    data = regrid(scan.data, scan.grid, grid)
    inside = mask.on(grid).region(region)
    heights = np.flatnonzero(inside.any((1, 2)))
    heights = heights[np.unique(np.linspace(0, len(heights) - 1, _MOST_SLICES).round().astype(int))]
    images = torch.from_numpy(data[heights].astype(np.float32))
    masks = torch.from_numpy(inside[heights].astype(np.float32))
    images -= images.min()
    images /= torch.from_numpy(np.percentile(images.numpy(), 99.5, (1, 2), keepdims=True)).clamp(1e-6)
    shape = np.array(data.shape[1:])
    moves = torch.zeros(len(heights), 2, 3)
    moves[:, [1, 0], [1, 0]] = torch.tensor(_FIELD_MM / (grid.spacing_mm[1:] * shape), dtype=torch.float32)
    middles = np.array([np.argwhere(tumour).mean(0) for tumour in inside[heights]])
    moves[:, [1, 0], 2] = torch.tensor((2 * middles + 1) / shape - 1, dtype=torch.float32)
    cut = _moved(torch.stack([images, images * masks, masks], 1), moves, 2 * side)
    return functional.avg_pool2d(cut, 2)


def _moved(slices: Tensor, moves: Tensor, side: int) -> Tensor:
    places = functional.affine_grid(moves, [len(slices), 3, side, side], align_corners=False)
    return functional.grid_sample(slices, places, align_corners=False)


class _ResponseNorm(nn.Module):
    """AlexNet's local response normalisation. A matrix product sums the neighbouring channels."""

    def forward(self, features: Tensor) -> Tensor:
        channels = torch.arange(features.shape[1], device=features.device)
        near = ((channels[:, None] - channels).abs() <= 2).to(features.dtype)
        root = (2 + 1e-4 * (features.square().movedim(1, -1) @ near).movedim(-1, 1)).rsqrt()
        return features * root * root.sqrt()


class SliceNetwork(nn.Module):
    def __init__(self, settings: SliceNetworkSettings, classes: int) -> None:
        super().__init__()
        layers = nn.Sequential()
        kernels = (settings.first_kernel, 5, 3, 3, 3)
        inputs = 3
        for index, (width, kernel) in enumerate(zip(settings.widths, kernels, strict=True)):
            stride = settings.first_stride if index == 0 else 1
            layers.append(nn.Conv2d(inputs, width, kernel, stride, kernel // 2))
            layers.append(nn.ReLU())
            if index < 2:
                layers.append(_ResponseNorm())
            if index in (0, 1, 4):
                layers.append(nn.MaxPool2d(3, 2))
            inputs = width
        flat = layers(torch.zeros(1, 3, settings.side, settings.side)).numel()
        layers.append(nn.Flatten())
        for inputs in (flat, settings.dense):
            layers.extend([nn.Linear(inputs, settings.dense), nn.ReLU(), nn.Dropout(0.2)])
        self.alexnet = layers.append(nn.Linear(settings.dense, FEATURES))
        for layer in layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        self.gru = nn.GRU(FEATURES, settings.memory, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * settings.memory, classes)

    def forward(self, scans: Tensor) -> Tensor:
        """(scans, classes) logits, from (scans, slices, 3, side, side)."""
        slices = (2 * scans.flatten(0, 1) - 0.5).contiguous(memory_format=torch.channels_last)
        states, _ = self.gru(self.alexnet(slices).unflatten(0, scans.shape[:2]) / FEATURES**0.25)
        logits: Tensor = self.head(states.mean(1))
        return logits


class _Task:
    def __init__(self, labels: np.ndarray) -> None:
        self._weights = torch.tensor(1 / np.bincount(labels), dtype=torch.float32)

    def loss(self, network: nn.Module, batch: Sequence[Example], rng: np.random.Generator) -> Tensor:
        drawn = []
        for example in batch:
            heights = np.sort(rng.integers(len(example["slices"]), size=_SLICES_A_STEP))
            drawn.append(example["slices"][heights])
        scans = torch.cat(drawn)
        count = len(scans)
        angles = rng.uniform(0, 2 * np.pi, count)
        rotations = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
        turns = rotations.transpose(2, 0, 1)
        turns *= np.exp(rng.normal(0, 0.15, (count, 1, 1))) * rng.choice([-1, 1], (count, 1, 2))
        scans = _moved(
            scans, scans.new_tensor(np.dstack([turns, rng.normal(0, 0.05, (count, 2))])), scans.shape[-1]
        )
        gain, gamma = scans.new_tensor(np.exp(rng.normal(0, 0.15, (2, len(batch), 1, 1, 1, 1))))
        scans = scans.unflatten(0, (len(batch), -1))
        scans[:, :, :2] = gain * scans[:, :, :2].clamp(1e-4) ** gamma
        labels = torch.stack([example["label"] for example in batch])
        return functional.cross_entropy(
            network(scans), labels, self._weights.to(scans.device), label_smoothing=0.05
        )

    def validate(self, network: nn.Module, example: Example) -> dict[str, float]:
        return {"accuracy": float(network(example["slices"][None]).argmax() == example["label"])}


@torch.inference_mode()
def _scores(network: nn.Module, scans: Sequence[Tensor]) -> np.ndarray:
    """(scans, judged classes), averaged over the four quarter turns."""
    device = next(network.parameters()).device
    turned = (torch.stack([scan.rot90(turns, (2, 3)) for turns in range(4)]).to(device) for scan in scans)
    logits = torch.stack([network(views).mean(0) for views in turned]).cpu().numpy()
    return np.asarray((logits - logits.mean(1, keepdims=True))[:, judged_classes(logits.shape[1])], float)


@dataclass(frozen=True, eq=False)
class Ensemble:
    networks: nn.ModuleList
    calibration: Calibration

    def probabilities(self, scans: Sequence[Tensor]) -> np.ndarray:
        return calibrated(
            self.calibration, np.mean([_scores(network, scans) for network in self.networks], 0)
        )


def blank_ensemble(settings: SliceNetworkSettings, classes: int, calibration: Calibration) -> Ensemble:
    """Networks with random weights, to load saved ones into."""
    networks = nn.ModuleList(SliceNetwork(settings, classes) for _ in range(MEMBERS))
    return Ensemble(networks.to(best_device()).eval(), calibration)


def train_ensemble(
    settings: SliceNetworkSettings,
    scans: Sequence[Tensor],
    labels: np.ndarray,
    patients: np.ndarray,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Ensemble:
    """Each member leaves out a third of the patients, and its answers on those give the calibration."""
    folds = patient_folds(patients.tolist(), labels, MEMBERS, seed)
    classes = int(labels.max()) + 1
    examples = [
        {"slices": scan, "label": torch.tensor(label)} for scan, label in zip(scans, labels, strict=True)
    ]
    networks = nn.ModuleList()
    scores = np.empty((len(labels), len(judged_classes(classes))))
    for fold in range(MEMBERS):
        torch.manual_seed(seed + fold)
        seen = np.flatnonzero(folds != fold).tolist()
        unseen = np.flatnonzero(folds == fold).tolist()
        trainer = Trainer(
            SliceNetwork(settings, classes).to(best_device()),
            _Task(labels[seen]),
            settings.recipe,
            seed + fold,
        )
        while not trainer.finished:
            progress((fold + len(trainer.curve) / settings.recipe.epochs) / MEMBERS)
            trainer.run_epoch([[examples[at]] for at in seen], [examples[at] for at in unseen])
        networks.append(trainer.best)
        scores[unseen] = _scores(trainer.best, [scans[at] for at in unseen])
    return Ensemble(networks, fit_calibration(scores, labels))

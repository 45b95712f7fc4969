"""Trains the sequence network on the cohorts' `train` patients: python -m benchmarks.recognition.train ROOT

ROOT holds the public cohorts. The weights and their card go where the engine reads them.
"""

import json
import pickle
import time
from collections import Counter
from pathlib import Path

import numpy as np
import torch
import typer
from torch import nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from benchmarks.recognition.cohorts import listed_cases
from benchmarks.recognition.examples import EITHER_T1, Example, examples_of, phantom_examples
from engine.imaging.checks.network import CLASSES, FOLDER, LAYERS, OTHER, WEIGHTS_FILE, slice_logits
from engine.imaging.checks.slices import SIDE, channels_of

_SEED = 0
_SCANS_PER_STEP = 24
_SLICES_PER_SCAN = 3
_LEARNING_RATE = 4e-3
_SMOOTHING = 0.005
_KIND_SHARES = {
    "brain": 3.0,
    "head": 3.0,
    "altered": 2.0,
    "across": 1.0,
    "mixed planes": 0.5,
    "phantom": 0.5,
    "synthetic": 6.0,
}
_CREDITS = {
    "gliomas, gliomas-extra": "BraTS 2017-2021 (Menze 2015, Bakas 2017, Baid 2021) and BraTS-Africa "
    "(Adewole 2023); research use with citation",
    "low-grade": "TCGA-LGG, as published by Buda, Saha and Mazurowski 2019; "
    "CC BY-NC-SA 4.0, as far as we know",
    "no-tumour": "Lesjak 2016 and 2018; CC BY",
    "tumour-types": "Cheng 2015, figshare; CC BY 4.0",
}


class SequenceNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList()
        self.norms = nn.ModuleList()
        before = 2
        for width, stride in LAYERS:
            self.convolutions.append(nn.Conv2d(before, width, 3, stride, padding=1, bias=False))
            self.norms.append(nn.BatchNorm2d(width))
            before = width
        self.head = nn.Linear(2 * before, len(CLASSES))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            maps = functional.relu(norm(convolution(maps)), inplace=True)
        pooled = torch.cat([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=1)
        logits: torch.Tensor = self.head(functional.dropout(pooled, 0.1, self.training))
        return logits

    def exported(self) -> dict[str, np.ndarray]:
        """The weights as `slice_logits` takes them, with each normalisation folded into its convolution."""
        self.eval()
        weights = {"head": self.head.weight.T, "head_bias": self.head.bias}
        for layer, (convolution, norm) in enumerate(zip(self.convolutions, self.norms, strict=True)):
            assert isinstance(convolution, nn.Conv2d)
            assert isinstance(norm, nn.BatchNorm2d)
            fused = fuse_conv_bn_eval(convolution, norm)
            assert fused.bias is not None
            weights[f"kernel{layer}"] = fused.weight.permute(2, 3, 1, 0)
            weights[f"bias{layer}"] = fused.bias
        return {name: np.ascontiguousarray(values.detach().numpy()) for name, values in weights.items()}


def _target(label: str) -> list[float]:
    if label == EITHER_T1:
        return [0.5 if name in ("t1", "t1ce") else 0.0 for name in CLASSES]
    return [1.0 if name == label else 0.0 for name in CLASSES]


def _augmented(examples: list[Example], rng: np.random.Generator) -> torch.Tensor:
    """Some slices of each: turned, zoomed, mirrored, blurred, shaded and noisy. (slice, channel, y, x)."""
    count = len(examples)
    bands = np.array_split(np.arange(len(examples[0].slices)), _SLICES_PER_SCAN)
    chosen = [example.slices[[rng.choice(band) for band in bands]] for example in examples]
    slices = torch.from_numpy(np.stack(chosen)).float()

    def uniform(low: float, high: float) -> torch.Tensor:
        return torch.empty(count, 1, 1, 1).uniform_(low, high)

    angle = (
        rng.normal(0, 0.2, count) + rng.choice([0, 1, 2, 3], count, p=[0.85, 0.05, 0.05, 0.05]) * np.pi / 2
    )
    turn = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], axis=1).reshape(-1, 2, 2)
    turn *= rng.uniform(0.85, 1.15, (count, 1, 1))
    turn[:, 0] *= rng.choice([-1, 1], (count, 1))
    motion = torch.from_numpy(np.concatenate([turn, rng.normal(0, 0.05, (count, 2, 1))], axis=2)).float()
    grid = functional.affine_grid(motion, list(slices.shape), align_corners=False)
    sharp = functional.grid_sample(slices, grid, mode="nearest", align_corners=False)
    blurred = functional.grid_sample(slices, grid, align_corners=False)
    slices = torch.where(uniform(0, 1) < 0.4, sharp, blurred)
    # Unmoved slices keep the sharpness that the network meets in use.
    slices = torch.where(uniform(0, 1) < 0.2, torch.from_numpy(np.stack(chosen)).float(), slices)

    field = functional.interpolate(torch.randn(count, 1, 3, 3), SIDE, mode="bilinear", align_corners=True)
    slices = slices ** uniform(-0.3, 0.3).exp() * (field * uniform(0, 0.2)).exp()
    level = slices[:, :, 32:64, 32:64].mean(dim=(1, 2, 3), keepdim=True)
    slices = (slices - level * uniform(-0.6, 0.3).clamp(min=0)).clamp(min=0)
    slices = (slices + torch.randn_like(slices) * level * uniform(-0.04, 0.04).clamp(min=0)).abs()
    channels = np.concatenate([channels_of(stack) for stack in slices.numpy()])
    return torch.from_numpy(channels).permute(0, 3, 1, 2)


def fit(examples: list[Example], steps: int) -> SequenceNetwork:
    torch.manual_seed(_SEED)
    rng = np.random.default_rng(_SEED)
    counts = Counter((example.label, example.kind) for example in examples)
    # Few heads have a T2, and those few must not be learnt by heart.
    shares = np.array(
        [_KIND_SHARES[example.kind] / max(counts[example.label, example.kind], 12) for example in examples]
    )
    network = SequenceNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, total_steps=steps, pct_start=0.1
    )
    losses = []
    for step in range(1, steps + 1):
        batch = [
            examples[index] for index in rng.choice(len(examples), _SCANS_PER_STEP, p=shares / shares.sum())
        ]
        channels = _augmented(batch, rng)
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(channels)
        logits = logits.float().reshape(len(batch), _SLICES_PER_SCAN, -1).mean(dim=1)
        targets = torch.tensor([_target(example.label) for example in batch])
        loss = functional.cross_entropy(logits, targets, label_smoothing=_SMOOTHING)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 250 == 0:
            print(f"Step {step}: loss {np.mean(losses[-250:]):.3f}, {time.process_time():.0f} s", flush=True)
    return network


def _validation(examples: list[Example], weights: dict[str, np.ndarray]) -> dict[str, str]:
    """How many stacks of each kind are recognised, each on its own."""
    right: Counter[str] = Counter()
    for example in examples:
        logits = slice_logits(channels_of(example.slices.astype(np.float32)), weights).mean(axis=0)
        if CLASSES[logits.argmax()] == example.label:
            right[example.kind] += 1
        else:
            print(f"{example.case}, {example.kind}: {example.label} taken for {CLASSES[logits.argmax()]}")
    totals = Counter(example.kind for example in examples)
    return {kind: f"{right[kind]} of {total}" for kind, total in totals.items()}


def _examples(root: Path, cache: Path | None) -> dict[str, list[Example]]:
    if cache and cache.exists():
        return dict(pickle.loads(cache.read_bytes()))
    rng = np.random.default_rng(_SEED)
    examples: dict[str, list[Example]] = {"train": list(phantom_examples(rng)), "val": []}
    for case in listed_cases(root):
        if case.split != "test":
            examples[case.split] += examples_of(case, rng)
    if cache:
        cache.write_bytes(pickle.dumps(examples))
    return examples


def main(root: Path, steps: int = 6000, cache: Path | None = None, out: Path = FOLDER) -> None:
    examples = _examples(root, cache)
    weights = fit(examples["train"], steps).exported()
    trained_on = Counter(case.cohort for case in listed_cases(root) if case.split == "train")
    card = {
        "purpose": "Tells a brain scan's sequence from its voxels. For research use.",
        "classes": CLASSES,
        "parameters": sum(values.size for values in weights.values()),
        "command": f"python -m benchmarks.recognition.train ROOT --steps {steps}",
        "training_cases": trained_on,
        "credits": _CREDITS,
        "synthetic_data": f"Every example of '{OTHER}' (CT, noise, subtractions, coarse maps), added skulls, "
        "and phantoms. No real CT, diffusion or susceptibility scan was seen.",
        "validation": _validation(examples["val"], weights),
    }
    out.mkdir(parents=True, exist_ok=True)
    np.savez(out / WEIGHTS_FILE, allow_pickle=False, **weights)
    (out / "card.json").write_text(json.dumps(card, indent=2) + "\n")
    print(card["validation"])


if __name__ == "__main__":
    typer.run(main)

import pytest
import torch
from torch import nn

from engine.learning.loop import Recipe, Trainer
from engine.learning.losses import cross_entropy, dice_loss

PATIENTS = [[{"x": torch.tensor([[x]]), "y": torch.tensor([[2 * x]])}] for x in (-1.0, 0.5, 1.0, 2.0)]


class Line:
    def loss(self, network, batch, rng):
        [example] = batch
        return (network(example["x"] + rng.normal(0, 0.01)) - example["y"]).square().mean()

    def validate(self, network, example):
        return {"fit": -float((network(example["x"]) - example["y"]).abs())}


def trainer(seed=0, epochs=6, dropout=0.2):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(1, 8), nn.Dropout(dropout), nn.Linear(8, 1))
    return Trainer(network, Line(), Recipe(epochs, 0.05, 0.0, averaging=0.5), seed)


def run(one, epochs, validation=PATIENTS[2]):
    for _ in range(epochs):
        one.run_epoch(PATIENTS, validation)
    return one


def test_it_learns():
    trained = run(trainer(epochs=40, dropout=0), 40)
    assert trained.finished
    assert trained.best(torch.tensor([[3.0]])).item() == pytest.approx(6, abs=0.1)


def test_a_resumed_run_is_the_same_run_and_another_seed_is_not():
    whole, stopped, resumed = run(trainer(), 6), run(trainer(), 2), trainer()
    resumed.restore(stopped.state(), stopped.curve)
    run(resumed, 4)
    assert all(torch.equal(value, resumed.state()[key]) for key, value in whole.state().items())
    assert run(trainer(seed=1), 6).curve[-1]["loss"] != whole.curve[-1]["loss"]


def test_the_best_epoch_is_kept_not_the_last():
    contrary = {"x": torch.tensor([[1.0]]), "y": torch.tensor([[-2.0]])}
    trained = run(trainer(), 6, [contrary])
    assert trained.best_point["epoch"] < 6
    with torch.no_grad():
        assert Line().validate(trained.best, contrary)["fit"] == trained.best_point["validation"]


def test_losses_on_groups_are_the_losses_on_their_voxels():
    logits, tally = torch.tensor([[2.0, 0, 1, 0], [0, 1, 0, 3]]), torch.tensor([[2.0, 0, 1, 0], [0, 0, 0, 2]])
    voxel_logits, classes = logits[[0, 0, 0, 1, 1]], torch.tensor([0, 0, 2, 3, 3])
    assert torch.isclose(cross_entropy(logits, tally), nn.functional.cross_entropy(voxel_logits, classes))
    assert torch.isclose(dice_loss(logits, tally), dice_loss(voxel_logits, torch.eye(4)[classes]), atol=1e-6)
    assert dice_loss(torch.eye(4) * 50, torch.eye(4) * 1000).item() == pytest.approx(0, abs=1e-6)

"""Losses and schedules against PyTorch's: both train one linear layer on the same batches."""

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.optim import lr_scheduler

import ranvier as snn

EPOCHS, UPDATES, BATCH, CLASSES, RATE = 6, 3, 4, 3, 0.2


def train_both(loss, criterion, schedule=None, scheduler=None, average=False):
    """`criterion` gives the summed loss of a batch, from [steps, batch, classes] and all labels."""
    outputs = 2 * CLASSES if average else CLASSES
    config = {
        "input": {"shape": 7, "steps": 5},
        "layers": [{"type": "dense", "size": outputs, "neuron": {"model": "none"}}]
        + [{"type": "average", "size": CLASSES}] * average,
        "data": {
            "generate": {
                "type": "random",
                "density": 0.4,
                "train_samples": UPDATES * BATCH,
                "test_samples": 0,
            }
        },
        "training": {
            "epochs": EPOCHS,
            "batch": BATCH,
            "micro_batches": 2,
            "shuffle": False,
            "loss": loss,
            "optimizer": {"type": "sgd", "learning_rate": RATE, "momentum": 0.5},
            "schedule": schedule,
        },
    }
    data = snn.Dataset(config)
    x = torch.from_numpy(np.stack([sample.frames() for sample in data.train], 1))
    labels = torch.tensor([sample.label for sample in data.train])
    trainer = snn.Trainer(config, data, device="cpu")
    weight = torch.tensor(trainer.model().parameters["dense1/weight"], requires_grad=True)
    optimizer = torch.optim.SGD([weight], RATE, momentum=0.5)
    after_update = scheduler(optimizer) if scheduler else lambda done: None

    for epoch in range(EPOCHS):
        first_rate, total = optimizer.param_groups[0]["lr"], 0.0
        for update, batch in enumerate(torch.arange(len(labels)).split(BATCH)):
            y = (x[:, batch] @ weight.T).unflatten(2, (CLASSES, -1)).mean(3)
            value = criterion(y, labels[batch], labels)
            optimizer.zero_grad()
            value.backward()
            optimizer.step()
            after_update(epoch * UPDATES + update + 1)
            total += value.item()
        ours = trainer.run_epoch()
        assert ours.learning_rate == pytest.approx(first_rate, rel=1e-9)
        assert ours.train_loss == pytest.approx(total / len(labels), rel=1e-5)
    trained = trainer.model().parameters["dense1/weight"]
    np.testing.assert_allclose(trained, weight.detach(), rtol=1e-4, atol=1e-5)


def plain(y, labels, _):
    return functional.cross_entropy(y.mean(0), labels, reduction="sum")


@pytest.mark.parametrize("weights", [[1, 4, 0.5], "balanced", {"1": 4}])
def test_smoothing_and_class_weights(weights):
    def criterion(y, labels, all_labels):
        counts = torch.bincount(all_labels)
        assert counts.min() < counts.max()
        by_label = [1, 4, 1] if isinstance(weights, dict) else weights
        w = 1 / counts if weights == "balanced" else torch.tensor(by_label, dtype=torch.float32)
        total = functional.cross_entropy(y.mean(0), labels, w, reduction="sum", label_smoothing=0.2)
        return total / w[all_labels].mean()

    loss = {"type": "cross_entropy", "label_smoothing": 0.2, "class_weights": weights}
    train_both(loss, criterion)


def test_tet():
    def criterion(y, labels, _):
        steps = sum(functional.cross_entropy(o, labels, label_smoothing=0.1) for o in y) / len(y)
        return BATCH * (0.7 * steps + 0.3 * functional.mse_loss(y, torch.full_like(y, 0.5)))

    loss = {"type": "tet", "mse_weight": 0.3, "mse_target": 0.5, "label_smoothing": 0.1}
    train_both(loss, criterion)


def test_squared_error_of_votes_and_one_hot():
    def criterion(y, labels, _):
        return BATCH * functional.mse_loss(y.mean(0), functional.one_hot(labels, CLASSES).float())

    loss = {"type": "spike_rate", "true_rate": 1, "false_rate": 0, "reduction": "mean"}
    train_both(loss, criterion, average=True)


@pytest.mark.parametrize(
    ("keys", "theirs"),
    [
        ({"final_learning_rate": RATE / 25e4}, {}),
        (
            {"warmup_epochs": 1.5, "initial_learning_rate": 0.05, "final_learning_rate": 0.01},
            {"pct_start": 0.25, "div_factor": 4, "final_div_factor": 5},
        ),
    ],
)
def test_one_cycle(keys, theirs):
    def scheduler(optimizer):
        cycle = lr_scheduler.OneCycleLR(
            optimizer, RATE, EPOCHS * UPDATES, cycle_momentum=False, **theirs
        )
        return lambda done: cycle.step()

    train_both({"type": "cross_entropy"}, plain, {"type": "one_cycle", **keys}, scheduler)


@pytest.mark.parametrize(
    ("keys", "later"),
    [
        ({"type": "constant"}, lambda o: lr_scheduler.ConstantLR(o, 1)),
        ({"every_epochs": 3, "factor": 0.5}, lambda o: lr_scheduler.StepLR(o, 3, 0.5)),
        ({"final_learning_rate": 0.01}, lambda o: lr_scheduler.CosineAnnealingLR(o, 4, 0.01)),
    ],
)
def test_warm_up(keys, later):
    def scheduler(optimizer):
        by_epoch = later(optimizer)
        rise = lr_scheduler.LinearLR(optimizer, 1 / 25, total_iters=2 * UPDATES)

        def after_update(done):
            if done <= 2 * UPDATES:
                rise.step()
            elif done % UPDATES == 0:
                by_epoch.step()

        return after_update

    train_both({"type": "cross_entropy"}, plain, {"warmup_epochs": 2, **keys}, scheduler)

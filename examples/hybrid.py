#!/usr/bin/env python3
"""A PyTorch model with spiking parts: its layers before and after Ranvier's. The data is generated."""

import argparse

import torch
from torch import nn

import ranvier as snn
import ranvier.torch


def make_model() -> nn.Module:
    """All of it takes [time, batch, ...]."""
    spiking = {
        "input": {"shape": 128, "steps": 100},
        "neuron": {"model": "lif", "learn_decays": True},
        "layers": [{"type": "dense", "size": 64, "delay": True}],
    }
    return nn.Sequential(
        nn.Flatten(2),
        nn.Linear(2 * 24 * 24, 128, bias=False),
        ranvier.torch.Neurons("lif"),
        ranvier.torch.Network(spiking, spikes=True),
        nn.Linear(64, 10),
    )


def as_batch(samples: list[snn.Sample]) -> tuple[torch.Tensor, torch.Tensor]:
    frames = torch.stack([torch.from_numpy(sample.frames()) for sample in samples])
    return frames.transpose(0, 1), torch.tensor([sample.label for sample in samples])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()

    torch.manual_seed(0)
    data = snn.Dataset(snn.CONFIGS / "demo.yaml")
    loader = torch.utils.data.DataLoader(data.train, 20, shuffle=True, collate_fn=as_batch)
    model = make_model().to(options.device)
    optimizer = torch.optim.Adam(model.parameters(), 0.003)

    for epoch in range(1, options.epochs + 1):
        total = 0.0
        for frames, labels in loader:
            logits = 10 * model(frames.to(options.device)).mean(0)
            loss = nn.functional.cross_entropy(logits, labels.to(options.device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.3f}")

    frames, labels = as_batch(list(data.test))
    with torch.no_grad():
        seen = snn.predicted_classes(model.eval()(frames.to(options.device)).mean(0).cpu())
    print(f"test accuracy {(seen == labels.numpy()).mean():.3f}")


if __name__ == "__main__":
    main()

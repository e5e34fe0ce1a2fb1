#!/usr/bin/env python3
"""SLAYER's N-MNIST tutorial with Ranvier: 34x34x2-512-10, spike-response neurons, a loss on counts.

With SLAYER's own numSpikes rule, and without Python, it is
`snn-train configs/nmnist_srm.yaml --data DIR`.
"""

import argparse
from collections.abc import Sequence

import torch

import ranvier as snn
import ranvier.torch


def count_loss(spikes: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """The right output should fire 60 times and the others 10."""
    wanted = 10 + 50 * torch.nn.functional.one_hot(labels, spikes.shape[2])
    return (spikes.sum(0) - wanted).square().sum() / (2 * len(spikes))


def score(
    network: ranvier.torch.Network,
    samples: Sequence[snn.Sample],
    optimizer: torch.optim.Optimizer | None = None,
) -> float:
    """Goes through the samples once, learning if there is an optimizer. Returns the accuracy."""
    network.train(optimizer is not None)
    right = 0
    # The network takes events as they are, and bins them on its device.
    loader = torch.utils.data.DataLoader(samples, 12, shuffle=network.training, collate_fn=list)
    for batch in loader:
        with torch.set_grad_enabled(network.training):
            spikes = network(batch)
        labels = torch.tensor([sample.label for sample in batch], device=spikes.device)
        # Unlike argmax, this does not credit a silent network with class 0.
        seen = snn.predicted_classes(spikes.detach().sum(0).cpu())
        right += int((seen == labels.cpu().numpy()).sum())
        if optimizer is not None:
            optimizer.zero_grad()
            count_loss(spikes, labels).backward()
            optimizer.step()
    return right / len(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DIR", help="SLAYER's NMNISTsmall")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=20)
    options = parser.parse_args()

    torch.manual_seed(0)
    config = snn.Config(snn.CONFIGS / "nmnist_srm.yaml", data=options.data)
    data = snn.Dataset(config)
    network = ranvier.torch.Network(config).to(options.device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01, amsgrad=True)

    for epoch in range(1, options.epochs + 1):
        print(f"epoch {epoch}: training accuracy {score(network, data.train, optimizer):.3f}")
    print(f"test accuracy {score(network, data.test):.3f}")

    model = network.model()
    model.save("nmnist.h5")
    model.playback(data.test[0]).save("nmnist.html")


if __name__ == "__main__":
    main()

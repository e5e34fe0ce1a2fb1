"""NeuroBench measures the same networks, made of PyTorch's layers and SpikingJelly's neurons."""

import numpy as np
import pytest
import torch
from neurobench.benchmarks import Benchmark
from neurobench.metrics.static import ConnectionSparsity, Footprint
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
from neurobench.models import TorchModel
from spikingjelly.activation_based import functional, neuron
from torch import nn

import ranvier as snn

SHAPE, STEPS, SAMPLES = (2, 7, 9), 12, 3


class Recurrent(nn.Module):
    def __init__(self, inputs, size):
        super().__init__()
        self.forward_weights = nn.Linear(inputs, size, bias=False)
        self.recurrent_weights = nn.Linear(size, size, bias=False)
        self.cells = neuron.LIFNode()
        self.spikes = None

    def reset(self):
        self.spikes = torch.zeros(1, self.recurrent_weights.in_features)

    def forward(self, x):
        self.spikes = self.cells(self.forward_weights(x) + self.recurrent_weights(self.spikes))
        return self.spikes


class InTime(nn.Sequential):
    def forward(self, sample):
        functional.reset_net(self)
        step = super().forward
        return torch.stack([step(frame) for frame in sample.unbind(1)], 1)


def dense(size, **keys):
    return {"type": "dense", "size": size, **keys}


NETWORKS = {
    "dense": (
        [dense(30, bias=0), dense(5)],
        [nn.Flatten(), nn.Linear(126, 30), neuron.LIFNode(), nn.Linear(30, 5, bias=False)],
    ),
    "recurrent": (
        [{"type": "recurrent", "size": 30}, dense(5)],
        [nn.Flatten(), Recurrent(126, 30), nn.Linear(30, 5, bias=False)],
    ),
    "convolutional": (
        [
            {"type": "conv", "channels": 4, "kernel": 3, "padding": 2, "stride": [1, 2]},
            {"type": "conv", "channels": 6, "kernel": [3, 2], "padding": 1, "groups": 2},
            {"type": "avg_pool", "kernel": 2},
            dense(5),
        ],
        [
            nn.Conv2d(2, 4, 3, padding=2, stride=(1, 2), bias=False),
            neuron.LIFNode(),
            nn.Conv2d(4, 6, (3, 2), padding=1, groups=2, bias=False),
            neuron.LIFNode(),
            nn.AvgPool2d(2),
            nn.Flatten(),
            nn.Linear(72, 5, bias=False),
        ],
    ),
}


@pytest.mark.filterwarnings("ignore:.*no prediction")
@pytest.mark.parametrize("name", NETWORKS)
def test_the_metrics_are_neurobenchs(name):
    layers, modules = NETWORKS[name]
    config = {
        "input": {"kind": "arrays", "shape": SHAPE, "steps": STEPS},
        "neuron": {"model": "sj_lif"},
        "layers": layers,
    }
    model = snn.Network(config, device="cpu").model()
    network = InTime(*modules, neuron.LIFNode())
    random = np.random.default_rng(0)
    # In the order of the layers. Eighths add up exactly, in any order.
    names = [
        f"{layer.name}/{kind}"
        for layer in model.layers
        for kind in ("weight", "current_bias", "recurrent_weight")
        if f"{layer.name}/{kind}" in model.parameters
    ]
    for key, theirs in zip(names, network.parameters(), strict=True):
        highest = 15 if theirs.ndim == 4 else 10  # A kernel has few inputs to fire on.
        values = (
            random.integers(-8, highest, theirs.shape) / 8 * (random.random(theirs.shape) < 0.6)
        )
        model.parameters[key] = values
        theirs.data = torch.tensor(values, dtype=torch.float32)
    frames = (random.random((SAMPLES, STEPS, *SHAPE)) < 0.25).astype(np.float32)
    frames[0, 3] *= -1  # Still accumulates.
    frames[1, 5, 0, 0, 0] = 2  # Makes the whole step multiply.

    wrapped = TorchModel(network)
    wrapped.add_activation_module(neuron.LIFNode)
    loader = torch.utils.data.DataLoader([(torch.from_numpy(x), 0) for x in frames], batch_size=1)
    metrics = [[Footprint, ConnectionSparsity], [ActivationSparsity, SynapticOperations]]
    expected = Benchmark(wrapped, loader, [], [], metrics).run(quiet=True)
    operations = expected["SynapticOperations"]
    assert min(operations.values()) > 0
    assert 0.3 < expected["ActivationSparsity"] < 0.98

    ours = model.evaluate(list(frames), device="cpu")["neurobench"]
    assert round(ours.pop("connection_sparsity"), 4) == expected["ConnectionSparsity"]
    assert ours == pytest.approx(
        {
            "footprint": expected["Footprint"],
            "activation_sparsity": expected["ActivationSparsity"],
            **{key.lower(): count for key, count in operations.items()},
        },
        rel=1e-12,
    )

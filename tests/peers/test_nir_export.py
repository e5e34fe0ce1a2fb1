"""The nir package reads what snn-model exports, snnTorch and Norse run it, and Sinabs loads it."""

import euler
import nir
import norse.torch
import numpy as np
import pytest
import sinabs
import torch
from snntorch.import_nir import import_from_nir

DT_MS = 0.1  # The step that snnTorch's importer assumes.

NEURONS = {
    "if": {"model": "if"},
    "lif": {"model": "lif", "tau_voltage_ms": 1.3, "threshold": 0.8},
    "lif-range": {"model": "lif", "tau_voltage_ms": [0.4, 3]},
    "cuba_lif": {"model": "cuba_lif", "tau_voltage_ms": 1.3, "tau_current_ms": 0.4},
}
OUTPUT = {"type": "dense", "size": 7}
# The input is 6 x 8, so this has other sizes, strides and padding in its two directions.
CONV = {"type": "conv", "channels": 3, "kernel": 3, "stride": [1, 2], "padding": [1, 0]}
LAYERS = {
    "dense": [{"type": "dense", "size": 20}, OUTPUT],
    "biases": [{"type": "dense", "size": 20, "bias": 0.02}, {**OUTPUT, "bias": -0.01}],
    "conv": [{**CONV, "bias": 0.01}, {"type": "flatten"}, OUTPUT],
    "pool": [
        {"type": "conv", "channels": 3, "kernel": 3},
        {"type": "pool", "kernel": 2, "weight": 0.37},
        OUTPUT,
    ],
    "recurrent": [{"type": "recurrent", "size": 20, "recurrent_weight_scale": 1}, OUTPUT],
}


def cases(neurons):
    return [(neuron, layers) for neuron in neurons for layers in LAYERS]


def export(ranvier, neuron, layers):
    """The graph as the nir package reads it, and our spikes from the checkpoint."""
    model = ranvier.train(NEURONS[neuron], LAYERS[layers], DT_MS)
    path = ranvier.export(model, "model.nir")
    return nir.read(path, type_check=True), ranvier.play(model, dt_ms=DT_MS)


def run(module, events):
    """NIR's shapes have no batch axis, and so these have none either."""
    state, sent = None, []
    with torch.no_grad():
        for frame in torch.from_numpy(events).float():
            output, state = module(frame, state)
            sent.append(output.numpy().ravel())
    return np.array(sent)


@pytest.mark.parametrize(("neuron", "layers"), cases(NEURONS))
def test_the_graph_means_what_nir_says(ranvier, assert_same_spikes, neuron, layers):
    graph, ours = export(ranvier, neuron, layers)
    assert_same_spikes(ours, euler.play(graph, ranvier.events, DT_MS / 1000))


@pytest.mark.parametrize(("neuron", "layers"), cases(NEURONS))
def test_norse(ranvier, assert_same_spikes, neuron, layers):
    graph, ours = export(ranvier, neuron, layers)
    assert_same_spikes(ours, run(norse.torch.from_nir(graph, dt=DT_MS / 1000), ranvier.events))


# snnTorch's importer gives IF neurons a leak.
@pytest.mark.parametrize(("neuron", "layers"), cases(["lif", "lif-range", "cuba_lif"]))
def test_snntorch(ranvier, assert_same_spikes, neuron, layers):
    graph, ours = export(ranvier, neuron, layers)
    assert_same_spikes(ours, run(import_from_nir(graph), ranvier.events))


@pytest.mark.parametrize("neuron", ["lif", "cuba_lif"])
def test_a_model_with_another_step(ranvier, assert_same_spikes, neuron):
    model = ranvier.train({"model": neuron}, LAYERS["biases"], 5)
    ours = ranvier.play(model, dt_ms=5)
    graph = nir.read(ranvier.export(model, "norse.nir"))
    assert_same_spikes(ours, run(norse.torch.from_nir(graph, dt=0.005), ranvier.events))
    graph = nir.read(ranvier.export(model, "snntorch.nir", "--write-dt", 0.0001))
    assert_same_spikes(ours, run(import_from_nir(graph), ranvier.events))


def test_a_readout(ranvier):
    layers = [LAYERS["dense"][0], {**OUTPUT, "bias": 0.1, "neuron": {"model": "readout"}}]
    model = ranvier.train({"model": "lif"}, layers)
    graph = nir.read(ranvier.export(model, "model.nir"))
    ours = ranvier.play(model)
    assert ours.std() > 0.1
    np.testing.assert_allclose(euler.play(graph, ranvier.events, 0.001), ours, atol=1e-4)
    # Sinabs has another reset and counts time in steps, so only the shape is compared.
    with torch.no_grad():
        sent, _ = sinabs.from_nir(graph, batch_size=1)(torch.from_numpy(ranvier.events).float())
    assert sent.shape == ours.shape

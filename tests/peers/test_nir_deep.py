"""Other tools run the export of a trained network with batch norm and SpikingJelly's neurons."""

import euler
import nir
import norse.torch
import pytest
from snntorch.import_nir import import_from_nir
from test_nir_export import DT_MS, run

UNIT = {"type": "conv", "channels": 4, "kernel": 3, "padding": 1, "norm": "batch", "norm_scale": 2}
OUTPUT = {"type": "dense", "size": 7, "norm": "batch", "norm_scale": 4, "bias": True}
CHAIN = [UNIT, {"type": "avg_pool", "kernel": 2}, OUTPUT]
SEW = [
    {**UNIT, "name": "stem"},
    {**UNIT, "name": "branch"},
    {"type": "sew", "from": ["branch", "stem"]},
]
POOLED_SEW = [*SEW, {"type": "global_pool"}, {**OUTPUT, "norm_scale": 16}]


def export(ranvier, neuron, layers):
    """The graph as the nir package reads it, and our spikes from the checkpoint."""
    model = ranvier.train({"model": neuron, "threshold": 0.3}, layers, DT_MS)
    graph = nir.read(ranvier.export(model, "model.nir"), type_check=True)
    return graph, ranvier.play(model, dt_ms=DT_MS)


@pytest.mark.parametrize("neuron", ["sj_lif", "sj_if", "plif"])
def test_the_graph_means_what_nir_says(ranvier, assert_same_spikes, neuron):
    graph, ours = export(ranvier, neuron, POOLED_SEW)
    assert_same_spikes(ours, euler.play(graph, ranvier.events, DT_MS / 1000))


# Norse's importer passes over AvgPool2d.
def test_norse(ranvier, assert_same_spikes):
    graph, ours = export(ranvier, "plif", [*SEW, OUTPUT])
    assert_same_spikes(ours, run(norse.torch.from_nir(graph, dt=DT_MS / 1000), ranvier.events))


@pytest.mark.parametrize("layers", [CHAIN, POOLED_SEW])
def test_snntorch(ranvier, assert_same_spikes, layers):
    graph, ours = export(ranvier, "sj_lif", layers)
    assert_same_spikes(ours, run(import_from_nir(graph), ranvier.events))

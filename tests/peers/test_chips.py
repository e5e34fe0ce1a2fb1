"""Exports for Xylo in SynSense's simulator xylosim, and for Speck in Sinabs."""

import importlib.util
import warnings
from pathlib import Path

import h5py
import nir
import numpy as np
import pytest
import sinabs
import torch
from xylosim.v2 import XyloLayer, XyloSynapse

import ranvier as snn

STEPS = 40


def random_model(shape, neuron, layers, seed, **keys):
    config = {"input": {"shape": shape, "steps": STEPS, "bins": "sum"}, "neuron": neuron}
    return snn.Network(
        config | {"layers": layers, "training": {"seed": seed}} | keys, device="cpu"
    ).model()


def export(model, path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert model.export(path, device="cpu", **options) == 1
    return path


def play_xylosim(path, counts):
    """The spikes of the hidden neurons and of the outputs, for counts of [steps, inputs]."""
    with h5py.File(path) as file:
        spec = {key: values[()] for key, values in file["specification"].items()}
    # The layer holds bare pointers to these.
    synapses = [
        [[XyloSynapse(int(n), 0, int(row[n])) for n in np.flatnonzero(row)] for row in matrix]
        for matrix in (spec["weights_in"][..., 0], spec["weights_rec"][..., 0], spec["weights_out"])
    ]
    chip = XyloLayer(
        *synapses,
        [[]] * len(spec["threshold"]),
        *(spec[key].tolist() for key in ("threshold", "threshold_out")),
        True,
        *(spec[key].tolist() for key in ("bias_hidden", "bias_out")),
        *(spec[f"weight_shift_{key}"].tolist() for key in ("in", "rec", "out")),
        *(spec[key].tolist() for key in ("dash_mem", "dash_mem_out")),
        *(spec[key][:, None].tolist() for key in ("dash_syn", "dash_syn_out")),
        "chip",
    )
    outputs = np.array(chip.evolve(counts.astype(int).tolist()))
    return np.array(chip.rec_recurrent_spikes), outputs


def record(ranvier, model, counts):
    """What each layer with neurons sends, as [steps, neurons]."""
    model.save(ranvier.folder / "model.h5")
    ranvier.play_frames("model.h5", counts)
    with h5py.File(ranvier.folder / "played.h5") as recording:
        names = recording["layer_names"].asstr()
        return [recording[f"inputs/0/{n}/spikes"][:].reshape(len(counts), -1) for n in names]


@pytest.mark.parametrize(
    ("hidden", "shift"),
    [(["dense"], 7), (["recurrent"], 0), (["dense", "recurrent", "dense"], 2)],
)
def test_xylosim_gives_our_spikes(ranvier, hidden, shift):
    neuron = {
        "model": "xylo",
        "threshold": [300, 900],
        "dash_syn": [1, 2],
        "dash_mem": [1, 5],
        "voltage_bias": [-20, 60],
        "weight_shift": shift,
    }
    scale = max(400 >> shift, 8)
    layers = [{"type": t, "size": 21 + i, "weight_scale": scale} for i, t in enumerate(hidden)]
    last = {"output": True, "weight_shift": 1, "dash_mem": 1}
    layers.append({"type": "dense", "size": 7, "weight_scale": 300, "neuron": last})
    model = random_model(13, neuron, layers, shift, target="xylo")
    random = np.random.default_rng(shift)
    counts = random.integers(0, 16, (STEPS, 13)) * (random.random((STEPS, 13)) < 0.5)
    *ours, output = record(ranvier, model, counts)
    theirs, their_output = play_xylosim(export(model, ranvier.folder / "chip.h5"), counts)
    assert ours[0].max() > 1
    for spikes in [*ours, output]:
        assert 10 < np.count_nonzero(spikes) < 0.8 * spikes.size
    np.testing.assert_array_equal(theirs, np.hstack(ours))
    np.testing.assert_array_equal(their_output, output)


def speck_layers(pool, scale):
    conv = {"type": "conv", "kernel": 3, "weight_scale": scale}
    return [
        {**conv, "channels": 5, "padding": 1, "bias": scale / 50},
        {"kernel": 2, **pool},
        {**conv, "channels": 6, "stride": 2},
        {"type": "flatten"},
        {"type": "dense", "size": 7, "weight_scale": scale},
    ]


SUM_POOL = {"type": "pool", "neuron": {"model": "none"}}
EVENTS = np.random.default_rng(0).poisson(0.7, (STEPS, 2, 12, 12))


@pytest.mark.parametrize("target", ["speck", None])
def test_sinabs_gives_our_spikes(ranvier, target):
    neuron = {"model": "speck", "threshold": 90}
    model = random_model([2, 12, 12], neuron, speck_layers(SUM_POOL, 250), 1)
    path = export(model, ranvier.folder / "speck.nir", target=target)
    ours = record(ranvier, model, EVENTS)[-1]
    with torch.no_grad():
        theirs, _ = sinabs.from_nir(nir.read(path), batch_size=1)(torch.from_numpy(EVENTS).float())
    assert ours.max() > 1
    assert 20 < np.count_nonzero(ours) < 0.8 * ours.size
    np.testing.assert_array_equal(theirs.reshape(STEPS, -1), ours)
    np.testing.assert_array_equal(ranvier.play_frames(path, EVENTS), ours)


def test_our_integers_for_speck_are_those_of_sinabs(tmp_path):
    # By its path, because the package around it imports the vendor's library for chips.
    source = Path(sinabs.__file__).parent / "backend/dynapcnn/discretize.py"
    found = importlib.util.spec_from_file_location("discretize", source)
    discretize = importlib.util.module_from_spec(found)
    found.loader.exec_module(discretize)

    neuron = {"model": "if", "reset": "subtract"}
    model = random_model([2, 12, 12], neuron, speck_layers({"type": "avg_pool"}, 3), 2)
    graph = nir.read(export(model, tmp_path / "speck.nir", target="speck", quantize=True))
    for name, area in {"conv1": 1, "conv3": 4}.items():
        weight = torch.tensor(model.parameters[f"{name}/weight"]) / area
        conv = torch.nn.Conv2d(weight.shape[1], weight.shape[0], 3, bias=area == 1)
        conv.weight.data = weight
        if area == 1:
            conv.bias.data = torch.tensor(model.parameters[f"{name}/current_bias"])
        conv, cells = discretize.discretize_conv_spike(conv, sinabs.layers.IAF(min_v_mem=-1.0))
        np.testing.assert_array_equal(graph.nodes[f"{name}_weights"].weight, conv.weight.data)
        np.testing.assert_array_equal(graph.nodes[name].v_threshold, cells.spike_threshold.item())
        if area == 1:
            np.testing.assert_array_equal(graph.nodes[f"{name}_weights"].bias, conv.bias.data)

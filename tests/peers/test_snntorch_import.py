"""What the exporters of snnTorch and Norse write plays to the spikes of their own networks."""

import json

import nir
import norse.torch
import numpy as np
import pytest
import snntorch
import torch
from snntorch.export_nir import export_to_nir

INPUTS, HIDDEN, OUTPUTS = 16, 12, 6
FRAMES = np.random.default_rng(3).random((80, INPUTS)) < 0.2


def each(value, size):
    return torch.as_tensor(value, dtype=torch.float32).expand(size).clone()


def leaky(size, beta=0.85, **keys):
    return snntorch.Leaky(each(beta, size), each(1, size), init_hidden=True, **keys)


def synaptic(size, alpha=0.5):
    return snntorch.Synaptic(each(alpha, size), each(0.8, size), each(3, size), init_hidden=True)


def past_limits(size):
    return np.resize([-0.1, 0, 0.7, 1, 1.05], size)


NEURONS = {
    "Leaky": (leaky, []),
    "no-leak": (lambda size: leaky(size, 1), []),
    "no-memory": (lambda size: leaky(size, 0), []),
    "beta-past-limits": (lambda size: leaky(size, past_limits(size)), []),
    "Synaptic": (synaptic, []),
    "alpha-past-limits": (lambda size: synaptic(size, past_limits(size)), []),
    "zero": (lambda size: leaky(size, reset_mechanism="zero"), ["--reset", "value"]),
    "prompt": (lambda size: leaky(size, reset_delay=False), ["--reset", "snntorch"]),
}


def linear(inputs, outputs):
    layer = torch.nn.Linear(inputs, outputs)
    torch.nn.init.uniform_(layer.weight, -0.55, 0.75)
    return layer


def export(ranvier, hidden, last):
    """Writes graph.nir, and returns snnTorch's spikes."""
    torch.manual_seed(0)
    net = torch.nn.Sequential(
        linear(INPUTS, HIDDEN), hidden(HIDDEN), linear(HIDDEN, OUTPUTS), last(OUTPUTS)
    )
    with torch.no_grad():
        sent = np.array([net(frame).numpy() for frame in torch.from_numpy(FRAMES).float()])
    with np.errstate(divide="ignore"):
        nir.write(ranvier.folder / "graph.nir", export_to_nir(net, torch.zeros(INPUTS)))
    return sent


def write_events(ranvier, dt_ms):
    rows = [f"{round(1000 * dt_ms * (t + 0.5))},{x}\n" for t, x in np.argwhere(FRAMES)]
    (ranvier.folder / "events.csv").write_text("t_us,x\n" + "".join(rows))


@pytest.mark.parametrize("name", NEURONS)
def test_neurons(ranvier, assert_same_spikes, name):
    make, flags = NEURONS[name]
    theirs = export(ranvier, make, make)
    assert_same_spikes(ranvier.play_frames("graph.nir", FRAMES, *flags), theirs)


def test_recurrent_neurons(ranvier, assert_same_spikes):
    def recurrent(size):
        return snntorch.RLeaky(0.8, linear_features=size, init_hidden=True)

    theirs = export(ranvier, recurrent, leaky)
    assert_same_spikes(ranvier.play_frames("graph.nir", FRAMES), theirs)


def test_a_step_of_the_graph_is_a_step_of_the_data(ranvier, assert_same_spikes):
    theirs = export(ranvier, leaky, leaky)
    write_events(ranvier, 10)
    assert "--dt-ms" in ranvier.run("snn-sim", "graph.nir", "events.csv", status=2)
    ours = ranvier.record("graph.nir", "events.csv", "--dt-ms", 10, "--steps", len(FRAMES))
    assert_same_spikes(ours, theirs)


def test_training_starts_from_the_same_network(ranvier, assert_same_spikes):
    theirs = export(ranvier, leaky, leaky)
    config = {
        "input": {"shape": INPUTS, "steps": len(FRAMES), "dt_ms": 10},
        "data": {"generate": {"type": "random", "train_samples": 8, "test_samples": 4}},
        "training": {"epochs": 1, "optimizer": {"learning_rate": 1e-12}},
    }
    config["data"]["generate"]["density"] = 0.2
    (ranvier.folder / "config.yaml").write_text(json.dumps(config))
    ranvier.run("snn-train", "config.yaml", "--start-from", "graph.nir", "--out", "run")
    write_events(ranvier, 10)
    assert_same_spikes(ranvier.record("run/last.h5", "events.csv"), theirs)


def test_norse_leaves_its_batch_in_the_shapes(ranvier, assert_same_spikes):
    torch.manual_seed(0)
    cell = norse.torch.IAFCell(norse.torch.IAFParameters(v_th=each(2, OUTPUTS)))
    net = norse.torch.SequentialState(linear(INPUTS, OUTPUTS), cell)
    nir.write(ranvier.folder / "graph.nir", norse.torch.to_nir(net, torch.zeros(5, INPUTS)))
    state, theirs = None, []
    with torch.no_grad():
        for frame in torch.from_numpy(FRAMES).float():
            sent, state = net(frame, state)
            theirs.append(sent.numpy())
    assert_same_spikes(ranvier.play_frames("graph.nir", FRAMES), np.array(theirs))

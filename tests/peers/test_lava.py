"""lava-dl's netx runs our .net files on Lava's fixed-point processes, and we run lava-dl's."""

import sys
import types

import h5py
import numpy as np
import pytest
import torch

# Importing lava-dl imports its object detection, and with that OpenCV and torchvision. Nothing here
# uses them, so they are not installed.
sys.modules["lava.lib.dl.slayer.object_detection"] = types.ModuleType("object_detection")

from lava.lib.dl import netx, slayer
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.io import sink, source

CUBA = {"model": "cuba", "current_decay": 0.3, "voltage_decay": 0.1}
BIASED = {**CUBA, "voltage_bias": [-0.3, 0.3]}
HIDDEN = {"type": "dense", "size": 20}
OUTPUT = {"type": "dense", "size": 7}
RECURRENT = {**HIDDEN, "type": "recurrent", "recurrent_weight_scale": 1}
DELAYED = {**HIDDEN, "delay": {"initial_ms": [i % 6 for i in range(20)]}}
CONVS = [
    {"type": "conv", "channels": 3, "kernel": [3, 2], "stride": [1, 2], "padding": [1, 0]},
    {"type": "conv", "channels": 4, "kernel": 2, "dilation": [2, 1]},
]


def run_netx(path, events, **options):
    """The output as [steps, neurons]. Lava's own arrays are [W, H, C]."""
    net = netx.hdf5.Network(net_config=str(path), input_shape=events.shape[:0:-1], **options)
    flat = len(net.inp.shape) == 1
    data = events.reshape(len(events), -1).T if flat else events.T
    sender = source.RingBuffer(data=data.astype(np.int32))
    receiver = sink.RingBuffer(shape=net.out.shape, buffer=len(events))
    sender.s_out.connect(net.inp)
    net.out.connect(receiver.a_in)
    try:
        net.run(RunSteps(len(events)), Loihi2SimCfg(select_tag="fixed_pt"))
        return receiver.data.get().T.reshape(len(events), -1)
    finally:
        net.stop()


def later(spikes, steps=1):
    """Lava's synapses take a step before each layer. We record spikes before that step."""
    return np.pad(spikes, [(steps, 0), (0, 0)])[: len(spikes)]


@pytest.mark.parametrize(
    ("neuron", "layers"),
    [
        pytest.param(CUBA, [HIDDEN, OUTPUT], id="dense"),
        pytest.param(CUBA, CONVS, id="conv"),
        pytest.param(CUBA, [*CONVS, {"type": "flatten"}, OUTPUT], id="conv-dense"),
        pytest.param(CUBA, [RECURRENT, OUTPUT], id="recurrent"),
        pytest.param(CUBA, [DELAYED, OUTPUT], id="delays"),
        pytest.param({"model": "rf", "period": 7}, [HIDDEN, OUTPUT], id="rf"),
        pytest.param({"model": "rf_iz", "period": 7}, [HIDDEN, OUTPUT], id="rf_iz"),
        pytest.param({"model": "loihi"}, [HIDDEN, OUTPUT], id="loihi"),
    ],
)
def test_netx_runs_a_checkpoint(ranvier, assert_same_spikes, neuron, layers):
    ranvier.events[0] = False  # The loihi model loses the input of step 0.
    model = ranvier.train(neuron, layers)
    path = ranvier.export(model, "model.net", "--target", "netx")
    theirs = run_netx(path, ranvier.events)
    assert_same_spikes(later(ranvier.play(model)), theirs)


@pytest.mark.parametrize(
    ("neuron", "layers", "lag"),
    [
        pytest.param({**BIASED, "delay_shift": False}, [HIDDEN, OUTPUT], 2, id="dense"),
        pytest.param({**BIASED, "delay_shift": False}, CONVS, 2, id="conv"),
        pytest.param(CUBA, [{**HIDDEN, "norm": "mean"}, OUTPUT], 1, id="norm"),
    ],
)
def test_netx_runs_biases_if_it_resets_each_layer(ranvier, assert_same_spikes, neuron, layers, lag):
    model = ranvier.train(neuron, layers)
    path = ranvier.export(model, "model.net", "--target", "netx")
    theirs = run_netx(path, ranvier.events, reset_interval=64, reset_offset=1)
    # The second layer is reset in step 2, and runs on its bias until then.
    assert_same_spikes(later(ranvier.play(model), lag)[2:], theirs[2:])


def test_without_resets_netx_sees_a_sample_one_step_later(ranvier, assert_same_spikes):
    model = ranvier.train(BIASED, [HIDDEN, OUTPUT])
    theirs = run_netx(ranvier.export(model, "model.net", "--target", "netx"), ranvier.events)
    ranvier.events = np.concatenate([np.zeros_like(ranvier.events[:1]), ranvier.events[:-1]])
    assert_same_spikes(ranvier.play(model), theirs)


@pytest.mark.parametrize("model", ["lif", "cuba_lif"])
def test_netx_runs_a_quantized_model(ranvier, assert_same_spikes, model):
    trained = ranvier.train({"model": model}, [HIDDEN, OUTPUT])
    path = ranvier.export(trained, "model.net", "--target", "netx", "--quantize")
    theirs = run_netx(path, ranvier.events)
    assert_same_spikes(later(ranvier.play(path)), theirs)
    floats = ranvier.play(trained).sum(0)
    assert np.abs(theirs.sum(0) - floats).sum() < 0.3 * floats.sum()


def test_netx_runs_sigma_delta_on_messages_in_4096ths(ranvier):
    model = ranvier.train({"model": "sigma_delta"}, [HIDDEN, OUTPUT])
    path = ranvier.export(model, "model.net", "--target", "netx")
    theirs = run_netx(path, 4096 * ranvier.events.astype(np.int32), input_message_bits=16)
    assert np.count_nonzero(theirs) > 20
    np.testing.assert_array_equal(4096 * later(ranvier.play(model), 2), theirs)


def test_we_run_what_lava_dl_exports(ranvier, assert_same_spikes):
    torch.manual_seed(0)
    neuron = {"threshold": 1.25, "current_decay": 0.3, "voltage_decay": 0.1}
    blocks = [
        slayer.block.cuba.Conv(neuron, 2, 3, (3, 2), stride=(1, 2), weight_scale=3),
        slayer.block.cuba.Flatten(),
        slayer.block.cuba.Dense(neuron, 48, 20, weight_scale=4, delay=True),
        slayer.block.cuba.Dense(neuron, 20, 7, weight_scale=4),
    ]
    network = torch.nn.Sequential(*blocks)
    events = torch.from_numpy(np.moveaxis(ranvier.events, 0, -1)).float()[None]
    with torch.no_grad():
        network(events)  # Gives the delays their shape.
        blocks[2].delay.delay.copy_(torch.arange(20) % 4)
        theirs = network(events)[0].numpy().T
    with h5py.File(ranvier.folder / "theirs.net", "w") as file:
        for i, block in enumerate(blocks):
            block.export_hdf5(file.create_group(f"layer/{i}"))
    assert_same_spikes(later(ranvier.play("theirs.net", "--input-shape", "2,6,8")), theirs)

    # With biases, lava-dl and netx differ in when a layer starts to run. We follow netx.
    with h5py.File(ranvier.folder / "theirs.net", "r+") as file:
        for i, size in ((0, 3), (2, 20), (3, 7)):
            file[f"layer/{i}/bias"] = (np.arange(size) % 5 * 6 - 4).astype(np.float32)
    theirs = run_netx(ranvier.folder / "theirs.net", ranvier.events)
    assert_same_spikes(ranvier.play("theirs.net", "--input-shape", "2,6,8"), theirs)

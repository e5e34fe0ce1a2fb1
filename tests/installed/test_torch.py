"""ranvier.torch, against the native trainer and against PyTorch's own autograd."""

import copy
import io
import math

import h5py
import numpy as np
import pytest
import torch
from torch.nn.utils import prune
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import ranvier as snn
import ranvier.torch


def gradients(module):
    return {name: parameter.grad.clone() for name, parameter in module.named_parameters()}


def add_noise(config):
    config["layers"][1]["norm"] = "mean"
    config["layers"].insert(1, {"type": "dropout", "probability": 0.3})


@pytest.mark.parametrize("precision", ["fp32", "auto"])
@pytest.mark.parametrize("neuron", ["srm", "loihi", "lif", "cuba"])
def test_gradients_equal_the_native_trainers(config, device, neuron, precision, tmp_path):
    config["neuron"] = {"model": neuron}
    for layer in config["layers"]:
        del layer["weight_scale"]
        layer.pop("bias", None)
    add_noise(config)
    # The first moment of SGD without momentum is the gradient.
    config["training"] |= {"shuffle": False, "initial_rate": 0.15, "precision": precision}
    config["training"]["optimizer"] = {"type": "sgd", "learning_rate": 0}
    trainer = snn.Trainer(config, device=device)
    module = ranvier.torch.Network(trainer.model(), seed=0, precision=precision).to(device)
    trainer.run_epoch()
    trainer.save(tmp_path / "native.h5")

    samples = list(snn.Dataset(config).train)
    labels = torch.tensor([sample.label for sample in samples], device=device)
    wanted = 0.1 + 0.3 * torch.nn.functional.one_hot(labels, 4)
    (module(samples).mean(0) - wanted).square().sum().backward()
    # Mixed precision rounds the gradient of the output to 8 bits, at different points.
    tolerance = 1e-2 if (device, precision) == ("cuda", "auto") else 1e-5
    with h5py.File(tmp_path / "native.h5") as stored:
        for name, gradient in gradients(module).items():
            native = stored["optimizer/first/" + name.removeprefix("layers.").replace(".", "/")][()]
            assert abs(native).max() > 0, name
            assert abs(gradient.cpu().numpy() - native).max() <= tolerance * abs(native).max(), name


def test_gradients_are_the_bits_of_the_native_network(config, signal, device):
    config["training"]["precision"] = "auto"
    native = snn.Network(config, device=device)
    d_output = np.random.default_rng(1).normal(size=(24, 5, 4)).astype(np.float32)
    native.forward(signal)
    native.backward(d_output)
    module = ranvier.torch.Network(config, seed=0).to(device)
    module(torch.tensor(signal, device=device)).backward(torch.tensor(d_output, device=device))
    for name, expected in native.gradients().items():
        found = module.get_parameter("layers." + name.replace("/", ".")).grad
        np.testing.assert_array_equal(found.cpu().numpy(), expected)


def lif_in_pytorch(currents, decay, feedback=None):
    voltage, spikes = torch.zeros_like(currents[0]), []
    for current in currents:
        heard = spikes[-1] @ feedback.T if spikes and feedback is not None else 0
        voltage = (1 - decay) * voltage + (current + heard)
        smooth = torch.atan(math.pi * (voltage - 1)) / math.pi
        spikes.append((voltage > 1).float() + (smooth - smooth.detach()))
        voltage = voltage * (1 - spikes[-1].detach())
    return torch.stack(spikes)


@pytest.mark.parametrize("shape", [None, (3, 4, 5)])
def test_a_layer_of_neurons_matches_autograd_on_permuted_tensors(device, shape):
    torch.manual_seed(0)
    keys = {"tau_voltage_ms": [3, 30]} if shape else {}
    layer = ranvier.torch.Neurons("lif", shape, learn_decays=True, **keys).to(device)
    source = torch.rand(5, 2, 4, 3, 38, device=device, requires_grad=True)
    currents = source.permute(4, 1, 3, 2, 0)[::2]
    weights = torch.randn(currents.shape[::-1], device=device).permute(4, 3, 2, 1, 0)
    results = []
    for spikes in (layer(currents), lif_in_pytorch(currents, layer.voltage_decay[:, None, None])):
        wanted = (source, layer.voltage_decay)
        results.append((spikes, *torch.autograd.grad(spikes, wanted, weights, retain_graph=True)))
    assert_close(results[0], results[1], rtol=1e-4, atol=1e-4)
    assert 0.1 < results[0][0].mean() < 0.6


def test_a_recurrent_network_matches_autograd(config, device):
    config["layers"] = [{"type": "recurrent", "size": 9, "recurrent_weight_scale": 1}]
    module = ranvier.torch.Network(config, seed=1).to(device)
    own = module.layers.recurrent1
    x = torch.rand(30, 3, 84, generator=torch.manual_seed(0)).to(device).requires_grad_()
    reference = lif_in_pytorch(x @ own.weight.T, own.voltage_decay, own.recurrent_weight)
    wanted = (x, own.weight, own.recurrent_weight, own.voltage_decay)
    results = [(y, *torch.autograd.grad(y.sum(), wanted)) for y in (module(x), reference)]
    assert_close(results[0], results[1], rtol=1e-3, atol=1e-3)
    assert reference.mean() > 0.02


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_inputs_of_other_types_get_gradients_of_their_own(device, dtype):
    layer = ranvier.torch.Neurons("cuba")
    x = torch.rand(9, 2, 7, device=device).to(dtype).requires_grad_()
    exact = x.detach().float().requires_grad_()
    layer(x).sum().backward()
    layer(exact).sum().backward()
    assert_close(x.grad, exact.grad.to(dtype))


def test_two_calls_before_one_backward_pass(config, signal, device):
    add_noise(config)
    x = torch.tensor(signal, device=device)
    together = ranvier.torch.Network(config).to(device)
    in_turn = copy.deepcopy(together)
    first, second = together(x[:, :2]).sum(), together(x[:17, 1:]).square().sum()
    with torch.no_grad():
        together.eval()(x)
    (first + second).backward()
    in_turn(x[:, :2]).sum().backward()
    in_turn(x[:17, 1:]).square().sum().backward()
    assert_close(gradients(together), gradients(in_turn))
    assert_close(together.state_dict(), in_turn.state_dict())
    assert together.layers.dense3.mean.any()


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing_repeats_the_dropout(config, signal, device, reentrant):
    config["layers"].insert(1, {"type": "dropout", "probability": 0.3})
    plain = ranvier.torch.Network(config).to(device)
    saving = copy.deepcopy(plain)
    x = torch.tensor(signal, device=device, dtype=torch.float32, requires_grad=True)
    for _ in range(2):
        plain(x).square().sum().backward()
        checkpoint(lambda x: saving(x).square(), x, use_reentrant=reentrant).sum().backward()
    assert_close(gradients(saving), gradients(plain))


def test_a_state_dict_resumes_the_run(config, signal):
    add_noise(config)
    first, second = (ranvier.torch.Network(config, seed=0) for _ in range(2))
    x = torch.tensor(signal)
    first(x)
    second.load_state_dict(first.state_dict())
    assert torch.equal(first(x), second(x))


def test_pruned_weights_are_made_for_each_pass(config, signal):
    module = ranvier.torch.Network(config, seed=0)
    layer = prune.l1_unstructured(module.layers.conv1, "weight", 0.5)
    for _ in range(2):
        module(torch.tensor(signal)).sum().backward()
    assert torch.equal(layer.weight_orig.grad != 0, layer.weight_mask != 0)
    layer.weight_orig.data.zero_()
    assert not module.model().parameters["conv1/weight"].any()


def test_evaluation_has_no_noise_and_still_has_gradients(config, signal, device):
    add_noise(config)
    noisy = ranvier.torch.Network(config).to(device)
    x = torch.tensor(signal, device=device, dtype=torch.float32, requires_grad=True)
    assert not torch.equal(noisy(x), noisy(x))
    config["layers"][1]["probability"], config["layers"][2]["norm"] = 0, "fixed_mean"
    steady = ranvier.torch.Network(config).to(device)
    steady.load_state_dict(noisy.state_dict())
    assert_close(*(torch.autograd.grad(m(x).sum(), x) for m in (noisy.eval(), steady)))


def test_an_optimizer_trains_it_and_the_result_can_be_played(config, signal, device):
    module = ranvier.torch.Network(config).to(device)
    x = torch.tensor(signal, device=device)
    optimizer = torch.optim.Adam(module.parameters(), 0.02)
    losses = []
    for _ in range(40):
        losses.append((module(x).sum(0) - 3).square().mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 4
    stream = io.BytesIO()
    torch.save(module, stream)
    stream.seek(0)
    output = torch.load(stream, weights_only=False).eval()(x).detach().cpu().numpy()
    played = snn.Simulator(module.model(), batch=5, frames=True).advance(signal)
    np.testing.assert_array_equal(played, output)
    assert module.model().parameters["dense2/delay"].min() >= 0


def test_a_change_in_place_before_backward_is_noticed(config, signal):
    module = ranvier.torch.Network(config)
    output = module(torch.tensor(signal))
    with torch.no_grad():
        module.layers.conv1.weight.mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        output.sum().backward()


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
@pytest.mark.parametrize("as_module", [True, False])
def test_work_is_ordered_on_the_callers_stream(config, signal, device, as_module):
    module = ranvier.torch.Network(config, seed=0).to(device)
    network = snn.Network(config, device=device)
    spikes = torch.tensor(signal, device=device)
    expected = module(spikes)
    stream = torch.cuda.Stream()
    network.stream = stream.cuda_stream
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(7):  # The seventh is one that does not look at firing rates.
            late, out = torch.zeros_like(spikes), torch.zeros_like(expected)
            torch.cuda._sleep(10**8)
            late.copy_(spikes)
            found = (module(late) if as_module else network.forward(late, out=out)).clone()
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(found, expected) and expected.any()


def train_one_rank(rank, config, signal, device, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/ranks", world_size=2, rank=rank)
    module = ranvier.torch.Network(config, seed=rank).to(device)
    shared = torch.nn.parallel.DistributedDataParallel(module)
    optimizer = torch.optim.SGD(shared.parameters(), 1e-4)
    for _ in range(3):
        optimizer.zero_grad()
        shared(torch.tensor(signal[:, rank:4:2], device=device)).sum().backward()
        optimizer.step()
    torch.save(module.state_dict(), folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()


def test_two_ranks_in_distributed_data_parallel_match_one(
    config, signal, device, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_one_rank, (config, signal, device, tmp_path), nprocs=2)
    module = ranvier.torch.Network(config, seed=0).to(device)
    optimizer = torch.optim.SGD(module.parameters(), 1e-4 / 2)
    for _ in range(3):
        optimizer.zero_grad()
        module(torch.tensor(signal[:, :4], device=device)).sum().backward()
        optimizer.step()
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), module.state_dict())


@pytest.mark.parametrize("spikes", [False, True])
@pytest.mark.parametrize(
    "keys",
    [
        {"kernel": 2},
        {"kernel": 3, "stride": 2, "padding": 1},
        {"kernel": [2, 3], "stride": 1, "dilation": 2},
    ],
)
def test_max_pool_equals_pytorchs(device, keys, spikes):
    torch.manual_seed(0)
    config = {"input": {"shape": [3, 9, 8], "steps": 4}, "layers": [{"type": "max_pool", **keys}]}
    x = torch.randn(4, 2, 3, 9, 8, device=device)
    x = ((x > 0.5).float() if spikes else x).requires_grad_()
    pool = torch.nn.MaxPool2d(keys["kernel"], **{k: v for k, v in keys.items() if k != "kernel"})
    ours = ranvier.torch.Network(config, precision="fp32")(x)
    theirs = pool(x.flatten(0, 1)).unflatten(0, (4, 2))
    weights = torch.randn_like(theirs)
    assert_close(ours, theirs)
    assert_close(torch.autograd.grad(ours, x, weights), torch.autograd.grad(theirs, x, weights))

"""ranvier.torch in loops that need more: hidden outputs, state, torch.compile and CUDA graphs."""

import copy
import gc
import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import ranvier as snn
import ranvier.torch
from ranvier.torch._call import Call

on_gpu = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def gradients(module):
    return {name: parameter.grad.clone() for name, parameter in module.named_parameters()}


def add_noise(config):
    config["layers"][0]["norm"] = "batch"
    config["layers"].insert(1, {"type": "dropout", "probability": 0.3})


def fire(margin):
    smooth = torch.atan(math.pi * margin) / math.pi
    return (margin > 0).float() + (smooth - smooth.detach())


@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_hidden_spikes_and_voltages_match_autograd(config, device, precision):
    config["layers"] = [
        {"type": "recurrent", "name": "a", "size": 9, "recurrent_weight_scale": 1},
        {"type": "dense", "name": "b", "size": 4, "weight_scale": 3},
    ]
    module = ranvier.torch.Network(config, seed=1, precision=precision).to(device)
    for parameter in module.parameters():  # In 16 bits, these sums are exact.
        if parameter.ndim == 2:
            parameter.data.mul_(32).round_().div_(32)
    x = (torch.rand(19, 3, 84, generator=torch.manual_seed(0)) < 0.5).float().to(device)
    output, hidden = module(x, hidden=["a", "a/voltage", "b/voltage"])
    ours = [hidden["a"], hidden["a/voltage"], output, hidden["b/voltage"]]

    theirs = []
    for own in module.layers.a, module.layers.b:
        kept, spikes, voltages = 0, [], []
        for current in x @ own.weight.T:
            heard = spikes[-1] @ own.recurrent_weight.T if spikes and not theirs else 0
            voltages.append((1 - own.voltage_decay) * kept + (current + heard))
            spikes.append(fire(voltages[-1] - 1))
            kept = voltages[-1] * (1 - spikes[-1].detach())
        x = torch.stack(spikes)
        theirs += [x, torch.stack(voltages)]
        assert x.mean() > 0.02
    assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
    weights = [torch.randn_like(y) for y in theirs]
    found, expected = (
        torch.autograd.grad(y, [*module.parameters()], weights) for y in (ours, theirs)
    )
    tolerance = 3e-2 if (device, precision) == ("cuda", "mixed") else 1e-4
    for a, b in zip(found, expected, strict=True):
        assert (a - b).abs().max() <= tolerance * b.abs().max()


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "cuba_lif", "learn_decays": True},
        {"model": "adaptive_lif", "learn_decays": True},
        {"model": "plif"},
        {"model": "nir", "learn_decays": True, "learn_bias": True, "current_decay": 0.3},
        {"model": "se_adlif"},
        {"model": "radlif"},
    ],
    ids=lambda keys: keys["model"],
)
def test_the_gradient_of_voltages_matches_differences(device, keys):
    """Far below the threshold, a voltage is smooth and the surrogate adds nothing."""
    torch.manual_seed(0)
    layer = ranvier.torch.Neurons(shape=5, surrogate="box", **keys).to(device)
    x = (0.02 * torch.randn(11, 2, 5, device=device)).requires_grad_()
    weights = torch.randn_like(x)

    def loss():
        return (layer(x, voltage=True)[1].double() * weights).sum()

    wanted = [x, *layer.parameters()]
    for value, gradient in zip(wanted, torch.autograd.grad(loss(), wanted), strict=True):
        step = 2e-3 * value.detach().abs().clamp(min=0.2) * gradient.sign()
        start, losses, clamped = value.detach().clone(), [], []
        for sign in (1, -1, 0):
            value.data.copy_(start + sign * step)
            losses.append(loss().item())
            clamped.append(value.detach().clone())
        change = (gradient * (clamped[0] - clamped[1])).sum().item()
        assert change == pytest.approx(losses[0] - losses[1], rel=0.02, abs=1e-8)


@pytest.mark.parametrize("cuts", [[10, 10], [1] * 20])
def test_passes_that_carry_the_state_give_the_gradients_of_one(config, signal, device, cuts):
    config["layers"].insert(2, {"type": "recurrent", "size": 9, "weight_scale": 3})
    whole = ranvier.torch.Network(config, seed=0).to(device)
    parts = copy.deepcopy(whole)
    x = torch.tensor(signal[:20], dtype=torch.float32, device=device, requires_grad=True)
    weights = torch.randn(20, 5, 4, generator=torch.manual_seed(0)).to(device)
    expected = whole(x)
    expected.backward(weights)
    d_x, x.grad = x.grad, None

    outputs, state = [], None
    for part in x.split(cuts):
        output, state = parts(part, state)
        outputs.append(output)
    torch.cat(outputs).backward(weights)
    assert torch.equal(torch.cat(outputs), expected) and 0.02 < expected.mean() < 0.9
    for name, gradient in (gradients(whole) | {"x": d_x}).items():
        found = x.grad if name == "x" else parts.get_parameter(name).grad
        assert (found - gradient).abs().max() < 1e-4 * gradient.abs().max(), name


def test_ranvier_waits_for_pytorchs_kernels_within_a_call(config, signal, device, monkeypatch):
    """Here PyTorch's stream is held up before it clears the tensor that receives the state."""
    network = ranvier.torch.Network(config, seed=0).to(device)
    x = torch.tensor(signal, dtype=torch.float32, device=device)
    expected = network(x)
    zeros = torch.zeros

    def late_zeros(*sizes, **options):
        if device == "cuda":
            torch.cuda._sleep(10**8)
        return zeros(*sizes, **options)

    monkeypatch.setattr(torch, "zeros", late_zeros)
    first, state = network(x[:12], None)
    assert torch.equal(torch.cat([first, network(x[12:], state)[0]]), expected)


@on_gpu
def test_results_outlast_the_nan_of_deterministic_mode(config, signal, device, monkeypatch):
    network = ranvier.torch.Network(config, seed=0).to(device)
    x = torch.tensor(signal, dtype=torch.float32, device=device, requires_grad=True)

    def results():
        output = network(x)
        return output, torch.autograd.grad(output.sum(), [x, *network.parameters()])

    expected = results()

    def late_empty(shape, **options):
        torch.cuda._sleep(10**7)
        return torch.full(shape, math.nan, **options)

    monkeypatch.setattr(torch, "empty", late_empty)
    found = results()
    monkeypatch.undo()
    assert_close(found, expected)


def test_a_state_can_be_detached_and_reset_and_a_lost_one_is_noticed(device):
    layer = ranvier.torch.Neurons("lif")
    x = torch.full((6, 3, 2), 0.3, device=device, requires_grad=True)
    _, state = layer(x[:3], None)
    for start, reaches in (state, True), (state.detach(), False):
        (d_x,) = torch.autograd.grad(layer(x[3:], start)[0].sum(), x)
        assert d_x[:3].any() == reaches and d_x[3:].any()
    spikes, _ = layer(x[3:], state.reset(torch.tensor([False, True, False], device=device)))
    assert spikes.sum((0, 2)).tolist() == [2, 0, 2]
    with pytest.raises(snn.InputError, match="as many samples"):
        layer(x[:, :2], state)
    with pytest.warns(UserWarning, match="carry the state"):
        layer(x[:1])


def test_a_closed_loop_has_the_gradients_of_a_feedback_layer(device):
    dense = {"type": "dense", "name": "a", "size": 6, "weight_scale": 3}
    feedback = [
        {"type": "feedback", "from": "a", "shape": 6},
        {"type": "sum", "from": ["input", "feedback1"]},
    ]
    config = {"input": {"shape": 6, "steps": 9}, "neuron": {"model": "lif"}}
    closed, opened = (
        ranvier.torch.Network(config | {"layers": layers}, seed=0, precision="fp32").to(device)
        for layers in ([*feedback, dense], [dense])
    )
    opened.load_state_dict(closed.state_dict())
    x = torch.rand(9, 2, 6, generator=torch.manual_seed(0)).to(device)
    closed(x).sum().backward()
    output, state, total = 0, None, 0
    for step in x.split(1):
        output, state = opened(step + output, state)
        total = total + output.sum()
    total.backward()
    assert total > 0
    assert_close(gradients(opened), gradients(closed))


def test_numpy_has_hidden_outputs_and_state_too(config, signal, device):
    network = snn.Network(config, device=device)
    output = network.forward(signal, hidden=["conv1"])
    hidden = network.hidden("conv1")
    network.backward(np.ones_like(output), d_hidden={"conv1": hidden})
    expected = network.gradients()["conv1/weight"]

    network.forward(signal[:9], carry_state=True)
    found, d_state = 0, None
    for part, state in (slice(9, None), network.state()), (slice(9), None):
        own = network.forward(signal[part], hidden=["conv1"], state=state, carry_state=True)
        network.backward(np.ones_like(own), d_hidden={"conv1": hidden[part]}, d_state=d_state)
        found, d_state = found + network.gradients()["conv1/weight"], network.state_gradient()
    np.testing.assert_allclose(found, expected, atol=1e-5 * abs(expected).max())


def test_no_change_of_a_parameter_is_missed(config, signal, device):
    module = ranvier.torch.Network(config, seed=0).to(device).eval()
    weight, x = module.layers.dense3.weight, torch.tensor(signal, device=device)
    other = ranvier.torch.Network(config, seed=1).state_dict()
    optimizer = torch.optim.Adam(module.parameters(), 0.1, fused=True)
    module(x).sum().backward()

    @torch.no_grad()
    def voltages(own):
        return own(x, hidden=["dense3/voltage"])[1]["dense3/voltage"]

    for change in (
        optimizer.step,
        lambda: weight.data.neg_(),
        lambda: torch._foreach_neg_([weight.data]),
        lambda: torch.from_dlpack(weight.detach()).neg_(),
        lambda: setattr(weight, "data", -weight.data.T.contiguous().T),
        lambda: module.load_state_dict(other),
        lambda: module.to(torch.bfloat16).to(torch.float32),
    ):
        voltages(module)
        before = voltages(module)
        change()
        after, fresh = voltages(module), voltages(copy.deepcopy(module))
        assert_close(after, fresh)
        assert not torch.allclose(after, before)


def test_the_cpu_copies_parameters_only_after_a_change(config, signal, monkeypatch):
    module, x = ranvier.torch.Network(config, seed=0), torch.tensor(signal)
    weight = module.eval().requires_grad_(False).layers.dense3.weight
    load, loads = Call.load, []
    monkeypatch.setattr(Call, "load", lambda *given: loads.append(load(*given)))
    address, state = weight.data_ptr(), None
    for step in x:
        _, state = module(step[None], state)
    assert len(loads) == 1
    weight.data.neg_()
    for step in x:
        _, state = module(step[None], state)
    assert len(loads) == 2 and weight.data_ptr() == address


def test_a_change_is_seen_through_an_old_view_and_by_each_module_that_shares_it(config, signal):
    modules = [ranvier.torch.Network(config, seed=0).eval() for _ in range(2)]
    weight = modules[1].layers.dense3.weight = modules[0].layers.dense3.weight
    x = torch.tensor(signal)

    def assert_seen(change):
        with torch.no_grad():
            before = [module(x) for module in modules * 2][-1]
            change()
            after = [module(x) for module in modules]
            assert not torch.equal(after[0], before)
            assert torch.equal(after[0], after[1])
            assert torch.equal(after[0], copy.deepcopy(modules[0])(x))

    assert_seen(lambda: weight.data.neg_())
    view = weight.detach().numpy()
    assert_seen(lambda: np.negative(view, out=view))


class Hybrid(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.network = ranvier.torch.Network(config, spikes=True)
        self.linear = torch.nn.Linear(4, 6)
        self.neurons = ranvier.torch.Neurons("lif", learn_decays=True)

    def forward(self, x):
        output, hidden = self.network(x, hidden=["conv1/voltage"])
        # Two equal calls must differ in their dropout, and the first is played again.
        currents = self.linear(output + self.network(x, hidden=["conv1/voltage"])[0])
        return self.neurons(currents).mean() + hidden["conv1/voltage"].square().mean()


@pytest.mark.parametrize("mode", [None, "reduce-overhead"])
def test_compiled_modules_train_as_eager_ones(config, signal, device, mode):
    if mode and device == "cpu":
        pytest.skip("this mode is for GPUs")
    add_noise(config)
    torch.manual_seed(0)
    eager = Hybrid(config).to(device)
    twin = copy.deepcopy(eager)
    # On a CPU, Inductor would spend its time in the C++ compiler.
    how = {"mode": mode} if device == "cuda" else {"backend": "aot_eager"}
    torch.compiler.reset()
    compiled = torch.compile(twin, fullgraph=True, **how)
    x = torch.tensor(signal, device=device)
    for _ in range(4):
        for module in eager, compiled:
            module.zero_grad()
            module(x).backward()
        assert_close(gradients(twin), gradients(eager), rtol=1e-4, atol=1e-5)
    assert_close(twin.state_dict(), eager.state_dict())
    with torch.no_grad():
        assert_close(compiled.eval()(x), eager.eval()(x))


def test_a_compiled_loop_may_carry_the_state():
    layer = ranvier.torch.Neurons("lif")
    step = torch.compile(lambda x, state: layer(2 * x, state), backend="eager")
    x = torch.full((4, 1, 2), 0.15)
    assert torch.equal(step(x[2:], step(x[:2], None)[1])[0], layer(2 * x)[2:])


def warm_up(step):
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(stream)


@on_gpu
@pytest.mark.parametrize("precision", ["fp32", "mixed"])
def test_a_captured_step_trains_as_an_eager_one(config, signal, device, precision):
    add_noise(config)
    config["training"]["precision"] = precision
    torch.manual_seed(0)
    eager = Hybrid(config).to(device)
    twin = copy.deepcopy(eager)
    x = torch.tensor(signal, device=device)

    def step_of(module):
        optimizer = torch.optim.SGD(module.parameters(), 1e-3)

        def step():
            optimizer.zero_grad()
            loss = module(x)
            loss.backward()
            optimizer.step()
            return loss.detach()

        warm_up(step)
        return step

    step, captured_step, graph = step_of(eager), step_of(twin), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = captured_step()
    # Eager passes choose their kernels anew as they go, and those round differently.
    tolerance = (
        {"rtol": 1e-3, "atol": 1e-4} if precision == "fp32" else {"rtol": 0.05, "atol": 5e-3}
    )
    for _ in range(4):
        x.copy_(x.roll(1, 0))
        graph.replay()
        assert_close(loss, step(), **tolerance)
        with torch.no_grad():  # A larger batch must not move the memory under the graph.
            twin.eval()(x.repeat(1, 2, 1, 1, 1))
    assert_close(dict(twin.named_parameters()), dict(eager.named_parameters()), **tolerance)
    assert_close(dict(twin.named_buffers()), dict(eager.named_buffers()), **tolerance)


@on_gpu
def test_graphed_callables_draw_new_dropout(config, signal, device):
    add_noise(config)
    module = ranvier.torch.Network(config, seed=0).to(device)
    x = torch.tensor(signal, device=device)
    graphed = torch.cuda.make_graphed_callables(module, (x,))
    first = graphed(x).clone()
    first.sum().backward()
    assert first.any() and module.layers.conv1.weight.grad.any()
    assert not torch.equal(graphed(x), first)


@on_gpu
def test_a_captured_call_sees_changed_parameters(config, signal, device):
    module = ranvier.torch.Network(config, seed=0).to(device)
    x, graph = torch.tensor(signal, device=device), torch.cuda.CUDAGraph()
    with torch.no_grad():
        before = module(x)
        warm_up(lambda: module(x))
        with torch.cuda.graph(graph):
            output = module(x)
        module.layers.dense3.weight.data.neg_()
        graph.replay()
        assert torch.equal(output, module(x)) and not torch.equal(output, before)


@on_gpu
def test_a_captured_step_carries_the_state(config, signal, device):
    module = ranvier.torch.Network(config, seed=0).to(device).eval().requires_grad_(False)
    x = torch.tensor(signal, device=device)
    expected = module(x)
    now = x[:1].clone()
    _, state = module(now, None)
    warm_up(lambda: module(now, state))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output, end = module(now, state)
        state.rows.copy_(end.rows)
    state.rows.zero_()
    for t in range(len(x)):
        now.copy_(x[t])
        graph.replay()
        assert torch.equal(output[0], expected[t])


@on_gpu
@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_what_cannot_be_captured_is_refused(config, signal, device):
    module = ranvier.torch.Network(config).to(device)
    x = torch.tensor(signal, device=device)

    def assert_refused(inputs, advice):
        gc.collect()  # Freeing the CUDA graph of an earlier test would break this capture.
        with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(snn.InputError, match=advice):
            module(inputs)

    assert_refused(x, "has not run yet")
    warm_up(lambda: module(x))
    assert_refused(x.float(), 'the option "spikes"')
    assert_refused(x[:, :2], "needs a new plan")
    assert module(x).any()

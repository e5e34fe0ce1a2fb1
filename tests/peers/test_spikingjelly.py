"""The shipped deep networks, made small, and each neuron, against SpikingJelly from the same weights."""

import functools
import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from spikingjelly.activation_based.model import spikformer
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, one_hot

import ranvier as snn

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
STEPS, BATCH = 4, 3
# Some of these small layers are very busy, or mostly silent.
pytestmark = pytest.mark.filterwarnings("ignore:layer .* (fired at|is mostly dead)")

NEURONS = (neuron.BaseNode, neuron.PSN, neuron.MaskedPSN, neuron.SlidingPSN)
NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)


def small(source, shape, overrides=None):
    """One batch of generated events replaces the config's data."""
    generate = {"type": "random", "density": 0.3, "train_samples": BATCH, "test_samples": 0}
    changes = {
        "input": {"shape": shape, "steps": STEPS},
        "data": {"generate": generate},
        "training.batch": BATCH,
        "training.initial_rate": 0,
        "training.augment": None,
    }
    return snn.Config(source, changes | (overrides or {}))


def modules(model, kinds):
    return [module for module in model.modules() if isinstance(module, kinds)]


def pair_up(config, model, ours):
    """SpikingJelly's tensors by Ranvier's names. Both list their layers in the same order."""
    tensors = {}

    def layers_with(role):
        return [each.name for each in config.layers if f"{each.name}/{role}" in ours]

    synapses = modules(model, (nn.Linear, nn.Conv1d, nn.Conv2d))
    for name, module in zip(layers_with("weight"), synapses, strict=True):
        tensors |= {f"{name}/weight": module.weight, f"{name}/current_bias": module.bias}
    for name, module in zip(layers_with("norm_scale"), modules(model, NORMS), strict=True):
        tensors |= {
            f"{name}/norm_scale": module.weight,
            f"{name}/norm_shift": module.bias,
            f"{name}/running_mean": module.running_mean,
            f"{name}/running_variance": module.running_var,
        }
    for name, module in zip(firing_layers(config), modules(model, NEURONS), strict=True):
        for own, role in ("w", "decay_logit"), ("weight", "time_mixing"), ("bias", "time_offset"):
            tensors[f"{name}/{role}"] = getattr(module, own, None)
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}


def in_our_order(name, tensor):
    """Ranvier lists a sliding window from the newest step, and SpikingJelly from the oldest."""
    sliding = name.endswith("time_mixing") and tensor.dim() == 1
    return (tensor.flip(0) if sliding else tensor).detach().numpy().copy()


def firing_layers(config):
    return [each.name for each in config.layers if each.neuron not in ("", "none")]


def play(model, x, nudge=0.0):
    """The output, and the spikes of each layer of neurons. `nudge` changes their currents."""
    spikes = {}

    def nudged(_, inputs):
        exact = torch.equal(8 * inputs[0], (8 * inputs[0]).round())  # As attention is.
        return inputs[0] if exact else inputs[0] + nudge

    neurons = modules(model, NEURONS)
    hooks = [module.register_forward_pre_hook(nudged) for module in neurons]
    hooks += [m.register_forward_hook(lambda m, _, z: spikes.update({m: z})) for m in neurons]
    output = model(x)
    functional.reset_net(model)
    for hook in hooks:
        hook.remove()
    return output, [spikes[module].detach().flatten(2) for module in neurons]


def draw(make_model, x):
    """A model whose layers all fire, and none of whose spikes hangs on the last bits of a sum."""
    for seed in range(20):
        torch.manual_seed(seed)
        model = make_model()
        functional.set_step_mode(model, "m")
        with torch.no_grad():
            for module in modules(model, nn.Linear):
                module.weight.normal_(0.5 / module.in_features, 4 / module.in_features**0.5)
            for norm in modules(model, NORMS):
                norm.weight.uniform_(1, 2)
                norm.bias.uniform_(0.5, 1.2)
                norm.momentum = 1  # The running statistics become those of x.
            trials = [play(model.train(), x, nudge)[1] for nudge in (-5e-6, 5e-6)]
            for norm in modules(model, NORMS):
                norm.momentum = 0.1
                norm.running_mean.mul_(0.8)
                norm.running_var.mul_(1.2)
            scored = [play(model.eval(), x, nudge)[1] for nudge in (-5e-6, 5e-6)]
        steady = all(map(torch.equal, trials[0] + scored[0], trials[1] + scored[1]))
        if steady and all(0.01 < spikes.mean() < 0.95 for spikes in trials[0] + scored[0]):
            return model
    raise AssertionError("no seed gives a suitable model")


def assert_close(ours, theirs, what, tolerance=1e-5, floor=0.0):
    scale = max(np.abs(theirs).max(), floor)
    assert scale > 0, what
    np.testing.assert_allclose(
        ours.reshape(theirs.shape), theirs, 0, tolerance * scale, err_msg=what
    )


def compare(config, make_model, loss):
    data = snn.Dataset(config)
    x = torch.from_numpy(np.stack([sample.frames() for sample in data.train], 1))
    labels = torch.tensor([sample.label for sample in data.train])
    model = draw(make_model, x)
    network = snn.Network(config, device="cpu")
    shapes = {name: array.shape for name, array in network.parameters().items()}
    tensors = pair_up(config, model, shapes)
    network.set_parameters({k: in_our_order(k, t).reshape(shapes[k]) for k, t in tensors.items()})
    start = network.model()

    # Evaluation, with the running statistics.
    names = firing_layers(config)
    simulator = snn.Simulator(start, device="cpu", batch=BATCH, record=names)
    simulator.advance(list(data.train))
    for name, spikes in zip(names, play(model.eval(), x)[1], strict=True):
        ours = simulator.spikes(name).reshape(spikes.shape)
        np.testing.assert_array_equal(ours, spikes, err_msg=name)

    # A step of training.
    output, spikes = play(model.train(), x)
    output.retain_grad()
    value = loss(output, labels)
    value.backward()
    assert_close(network.forward(x.numpy()), output.detach().numpy(), "the output")
    rates = {name: z.double().mean().item() for name, z in zip(names, spikes, strict=True)}
    assert network.firing_rates() == pytest.approx(rates, rel=1e-6)
    network.backward(output.grad.numpy())
    gradients, parameters = network.gradients(), network.parameters()
    learned = {name: tensor for name, tensor in tensors.items() if tensor.requires_grad}
    assert gradients.keys() == learned.keys()
    assert len(learned) == len(list(model.parameters()))
    for name, tensor in tensors.items():
        if name not in learned:
            assert_close(parameters[name], tensor.numpy(), name)
        elif name.endswith("bias") and name.replace("current_bias", "norm_scale") in learned:
            # The norm undoes this bias, so its gradient is 0 but for rounding.
            scale = learned[name.replace("current_bias", "weight")].grad.abs().max().item()
            assert_close(gradients[name], tensor.grad.numpy(), name, 2e-4, floor=scale)
        else:
            assert_close(gradients[name], in_our_order(name, tensor.grad), name, 2e-4)

    # The same step by the trainer, which has the config's loss.
    epoch = snn.Trainer(config, data, device="cpu", start_from=start).run_epoch()
    assert epoch.train_loss == pytest.approx(value.item(), rel=1e-5)
    assert epoch.firing_rates == pytest.approx(rates, rel=1e-6)
    for name in filter(lambda name: name.endswith("/weight"), learned):
        own = name.removesuffix("weight")
        squares = sum(t.grad.square().sum() for k, t in learned.items() if k.startswith(own))
        assert epoch.gradient_norms[own[:-1]] == pytest.approx(BATCH * squares.sqrt(), rel=1e-3)


def mean_cross_entropy(output, labels, smoothing=0.0):
    return cross_entropy(output.mean(0), labels, label_smoothing=smoothing)


def arctan(node, **keys):
    return node(surrogate_function=surrogate.ATan(), detach_reset=True, **keys)


def conv(inputs, outputs, kernel=3, stride=1, bias=False):
    synapses = layer.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=bias)
    return [synapses, layer.BatchNorm2d(outputs)]


def test_gesture_network():
    def make():
        lif = functools.partial(arctan, neuron.LIFNode)
        stages = [[*conv(n, 4), lif(), layer.MaxPool2d(2)] for n in (2, 4, 4, 4, 4)]
        head = [layer.Linear(8, 16), lif(), layer.Linear(16, 110), lif(), layer.VotingLayer(10)]
        return nn.Sequential(*itertools.chain(*stages), layer.Flatten(), *head)

    def loss(output, labels):
        return mse_loss(output.mean(0), one_hot(labels, 11).float())

    changes = {"parameters.width": 4, "parameters.dropout": 0}
    compare(small(CONFIGS / "gesture_frames.yaml", [2, 32, 64], changes), make, loss)


def test_vgg():
    def make():
        lif = functools.partial(arctan, neuron.LIFNode, tau=4 / 3, decay_input=False)
        layers = []
        for i, widths in enumerate(itertools.pairwise([2, 2, 4, 8, 8, 16, 16, 16, 16])):
            layers += [*conv(*widths, bias=True), lif()] + [layer.AvgPool2d(2)] * (i % 2)
        return nn.Sequential(*layers, layer.Flatten(), layer.Linear(32, 10))

    def tet(output, labels):
        steps = sum(cross_entropy(step, labels) for step in output) / STEPS
        return 0.999 * steps + 0.001 * mse_loss(output, torch.ones_like(output))

    changes = {"parameters.width": 2, "parameters.dropout": 0}
    compare(small(CONFIGS / "cifar10_dvs_vgg.yaml", [2, 18, 33], changes), make, tet)


class SewBlock(nn.Module):
    """SpikingJelly's own would need torchvision."""

    def __init__(self, join, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        node = functools.partial(arctan, neuron.IFNode)
        first = conv(inputs, outputs, 3, stride)
        self.branch = nn.Sequential(*first, node(), *conv(outputs, outputs), node())
        projection = [*conv(inputs, outputs, 1, stride), node()] if stride > 1 else []
        self.shortcut = nn.Sequential(*projection)
        self.join = join

    def forward(self, x):
        y, s = self.branch(x), self.shortcut(x)
        return {"add": y + s, "and": y * s, "iand": (1 - y) * s}[self.join]


@pytest.mark.parametrize("join", ["add", "and", "iand"])
def test_sew_resnet(join):
    def make():
        stem = [*conv(3, 3, 7, 2), arctan(neuron.IFNode), layer.MaxPool2d(3, 2, 1)]
        widths = [3, 3, 3, 6, 6, 12, 12, 24, 24]
        blocks = [SewBlock(join, *pair) for pair in itertools.pairwise(widths)]
        head = [layer.AdaptiveAvgPool2d(1), layer.Flatten(), layer.Linear(24, 5)]
        return nn.Sequential(*stem, *blocks, *head)

    changes = {"parameters": {"width": 3, "classes": 5, "join": join}}
    compare(small(CONFIGS / "sew_resnet18.yaml", [3, 36, 40], changes), make, mean_cross_entropy)


def test_spikformer():
    def make():
        return spikformer.Spikformer(
            STEPS, 3, 12, 16, patch_size=4, num_classes=10, embed_dims=24, num_heads=3, depths=2
        )

    changes = {"parameters": {"width": 24, "heads": 3, "depth": 2}}
    loss = functools.partial(mean_cross_entropy, smoothing=0.1)
    compare(small(CONFIGS / "spikformer_cifar10.yaml", [3, 12, 16], changes), make, loss)


def lif_with(form, name, alpha=None):
    function = form() if alpha is None else form(alpha)
    keys = {"model": "sj_lif", "surrogate": name} | ({"surrogate_alpha": alpha} if alpha else {})
    return keys, lambda: neuron.LIFNode(surrogate_function=function)


SURROGATES = {
    "sigmoid": surrogate.Sigmoid,
    "arctan": surrogate.ATan,
    "triangle": surrogate.PiecewiseQuadratic,
    "exponential": surrogate.PiecewiseExp,
    "fast_sigmoid": surrogate.SoftSign,
    "box": surrogate.Rect,
}
CASES = [
    ({"model": "sj_if"}, neuron.IFNode),
    ({"model": "sj_if", "reset": "soft"}, lambda: neuron.IFNode(v_reset=None)),
    ({"model": "sj_if", "v_reset": -0.3}, lambda: neuron.IFNode(v_reset=-0.3)),
    (
        {"model": "sj_lif", "tau": 3, "decay_input": False, "threshold": 0.7, "v_reset": 0.2},
        lambda: neuron.LIFNode(3.0, False, 0.7, 0.2),
    ),
    (
        {"model": "sj_lif", "reset": "soft", "detach_reset": True, "threshold": 0.6},
        lambda: neuron.LIFNode(v_threshold=0.6, v_reset=None, detach_reset=True),
    ),
    ({"model": "plif"}, neuron.ParametricLIFNode),
    (
        {"model": "plif", "tau": 1.5, "v_reset": -0.2, "detach_reset": True, "surrogate": "arctan"},
        lambda: arctan(neuron.ParametricLIFNode, init_tau=1.5, v_reset=-0.2),
    ),
    (
        {"model": "plif", "tau": 3, "decay_input": False, "reset": "soft"},
        lambda: neuron.ParametricLIFNode(3.0, False, v_reset=None),
    ),
    *(lif_with(form, name, alpha) for name, form in SURROGATES.items() for alpha in (None, 1.5)),
    ({"model": "psn"}, lambda: neuron.PSN(STEPS)),
    ({"model": "psn", "window": 2, "mask": 0.75}, lambda: neuron.MaskedPSN(2, STEPS, 0.75)),
    ({"model": "sliding_psn", "window": 3}, lambda: neuron.SlidingPSN(3)),
]


@pytest.mark.parametrize(
    ("keys", "node"), CASES, ids=["-".join(map(str, k.values())) for k, _ in CASES]
)
def test_neurons(keys, node):
    """One layer has a norm, with which its neurons are fused, and one has none."""

    def make():
        dense = [layer.Flatten(), layer.Linear(5 * 4 * 5, 33), node(), layer.Linear(33, 4)]
        return nn.Sequential(*conv(2, 5), node(), *dense)

    config = {
        "neuron": keys,
        "layers": [
            {"type": "conv", "channels": 5, "kernel": 3, "padding": 1, "norm": "batch"},
            {"type": "dense", "size": 33, "bias": True},
            {"type": "dense", "size": 4, "bias": True, "neuron": {"model": "none"}},
        ],
        "training": {"loss": {"type": "cross_entropy"}},
    }
    compare(small(config, [2, 4, 5]), make, mean_cross_entropy)

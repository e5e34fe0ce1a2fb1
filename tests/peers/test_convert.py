"""ranvier.torch.convert, against the originals. Those run on the CPU, in full precision."""

import copy
import os
import pickle

import numpy as np
import pytest
import snntorch
import snntorch.surrogate
import snntorch.utils
import torch
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from spikingjelly.activation_based.model import (
    parametric_lif_net,
    sew_resnet,
    spikformer,
    spiking_resnet,
    spiking_vgg,
)
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

import ranvier as snn
from ranvier.torch import convert

ARCTAN = {"surrogate_function": surrogate.ATan(), "detach_reset": True}
NEURONS = (neuron.BaseNode, neuron.PSN, neuron.SlidingPSN)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        assert not os.environ.get("SNN_REQUIRE_GPU")
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def enliven(model):
    """Puts it into multi-step mode, with weights at which every layer fires."""
    functional.set_step_mode(model, "m")
    with torch.no_grad():
        for module in model.modules():
            if isinstance(module, nn.Linear):
                module.weight.normal_(0.5 / module.in_features, 4 / module.in_features**0.5)
            elif isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) and module.affine:
                module.weight.uniform_(1, 2)
                module.bias.uniform_(0.5, 1.2)
            elif isinstance(module, nn.Dropout | layer.Dropout):
                module.p = 0  # The two draw different masks.
    return model


def play_along(model, x, spikes):
    """Plays the original. A voltage that is within rounding of its threshold goes Ranvier's way."""

    def nudge(path, node, inputs):
        own = node.forward(inputs[0].detach())
        functional.reset_net(node)
        return inputs[0] + 1e-4 * (spikes[path].reshape(own.shape) - own)

    def check(path, fired):
        assert torch.equal(fired, spikes[path].reshape(fired.shape)), path
        assert 0 < fired.mean() < 1 or not model.training, path

    hooks = []
    for path in spikes:
        node = model.get_submodule(path)
        hooks.append(node.register_forward_pre_hook(lambda m, x, path=path: nudge(path, m, x)))
        hooks.append(node.register_forward_hook(lambda m, x, z, path=path: check(path, z)))
    output = model(x)
    functional.reset_net(model)
    for hook in hooks:
        hook.remove()
    return output


def assert_same_gradients(network, model, negated=()):
    """Carries Ranvier's gradients into the original's parameters, by writing them back."""
    with torch.no_grad():
        for parameter in network.parameters():
            if parameter.requires_grad:
                parameter.copy_(parameter.grad)
    network.write_back(model)
    learned = {name: p for name, p in model.named_parameters() if p.requires_grad}
    assert len(learned) == sum(p.requires_grad for p in network.parameters())
    largest = max(p.grad.abs().max() for p in learned.values())
    for name, parameter in learned.items():
        ours = parameter - 1 if name.endswith(negated) else parameter
        # A norm undoes the bias before it, whose gradient is then nothing but rounding.
        scale = largest if name.endswith("bias") else parameter.grad.abs().max()
        assert scale > 0, name
        assert (ours - parameter.grad).abs().max() <= 5e-4 * scale, name


def compare(model, x, device):
    network = convert(model, x, precision="fp32").to(device)
    paths = [path for path, module in model.named_modules() if isinstance(module, NEURONS)]
    for training in (True, False):
        network.train(training)
        ours, sent = network(x.to(device), hidden=[network.names[path] for path in paths])
        spikes = {path: sent[network.names[path]].detach().cpu() for path in paths}
        theirs = play_along(model.train(training), x, spikes)
        assert_close(ours.cpu(), theirs, rtol=1e-4, atol=1e-4 * theirs.abs().max().item())
        if training:
            weights = torch.randn_like(theirs)
            theirs.backward(weights)
            ours.backward(weights.to(device))
    assert_close(network(x.to(device)), ours)

    statistics = {name: b.clone() for name, b in model.named_buffers() if "running" in name}
    assert_same_gradients(network, model)
    for name, expected in statistics.items():
        assert_close(model.get_buffer(name), expected, rtol=1e-4, atol=1e-5)


def test_dvs_gesture_net(device):
    model = parametric_lif_net.DVSGestureNet(8, neuron.LIFNode, **ARCTAN)
    compare(enliven(model), torch.poisson(torch.full((3, 2, 2, 128, 128), 0.3)), device)


@pytest.mark.parametrize("join", ["ADD", "IAND"])
def test_sew_resnet18(join, device):
    model = sew_resnet.sew_resnet18(cnf=join, spiking_neuron=neuron.IFNode, num_classes=7, **ARCTAN)
    compare(enliven(model), torch.randn(3, 3, 3, 36, 40), device)


def test_spiking_resnet_with_sums_of_currents(device):
    model = spiking_resnet.SpikingResNet(
        spiking_resnet.BasicBlock, [1, 1, 1, 1], 5, spiking_neuron=neuron.ParametricLIFNode
    )
    compare(enliven(model), torch.randn(3, 3, 3, 36, 40), device)


def test_spiking_vgg11_bn(device):
    with torch.device("meta"):
        model = spiking_vgg.spiking_vgg11_bn(spiking_neuron=neuron.IFNode, num_classes=7, **ARCTAN)
    if not os.environ.get("SNN_FULL_SIZE"):  # The classifier has 120 million weights.
        for i, sizes in {0: (512 * 49, 48), 3: (48, 48), 6: (48, 7)}.items():
            model.classifier[i] = layer.Linear(*sizes)
    model.to_empty(device="cpu")
    for module in model.modules():
        getattr(module, "reset_parameters", lambda: None)()
    compare(enliven(model), torch.randn(3, 3, 3, 32, 32), device)


@pytest.mark.parametrize("shape", [(3, 3, 12, 16), (4, 3, 3, 12, 16)])
def test_spikformer(shape, device):
    model = spikformer.Spikformer(4, 3, 12, 16, 4, 10, embed_dims=24, num_heads=3, depths=2)
    compare(enliven(model), torch.randn(shape), device)


class Branches(nn.Module):
    """A model as users write them, batch first and with functions."""

    def __init__(self):
        super().__init__()
        self.left = layer.SeqToANNContainer(nn.Conv2d(2, 4, 3, padding="same"))
        self.right = layer.ConvTranspose2d(2, 2, (1, 3), padding=(0, 1), groups=2)
        self.norm = layer.BatchNorm2d(6, affine=False)
        self.first = neuron.LIFNode(3.0, False, 0.7, None, surrogate.SoftSign(1.5))
        self.row = nn.Sequential(layer.Conv1d(6, 5, 3, 2), layer.BatchNorm1d(5), neuron.PSN(4))
        self.hidden = nn.Sequential(layer.Linear(25, 9), layer.Dropout(), neuron.SlidingPSN(3))
        self.head = nn.Linear(9, 3)

    def forward(self, x):
        x = x.transpose(0, 1)
        steps, batch = x.shape[:2]
        x = self.first(self.norm(torch.cat([self.left(x), self.right(x)], dim=2)))
        x = F.max_pool2d(x.flatten(0, 1), 2).view(steps, batch, 6, -1)
        return self.head(self.hidden(self.row(x).flatten(2)).mean(0))


def test_a_model_of_ones_own(device):
    model = enliven(Branches())
    model.right.bias.requires_grad_(False)
    compare(model, torch.randn(5, 4, 2, 6, 8), device)


def play_by_steps(model, x):
    snntorch.utils.reset(model)
    return tuple(torch.stack(outputs) for outputs in zip(*map(model, x), strict=True))


def compare_by_steps(model, x, example, device):
    network = convert(model, example, precision="fp32").to(device)
    ours, theirs = network(x.to(device)), play_by_steps(model, x)
    assert 0.02 < theirs[0].mean() < 0.9
    assert_close(ours, theirs, rtol=1e-4, atol=1e-4, check_device=False)
    weights = [torch.randn_like(output) for output in theirs]
    torch.autograd.backward(theirs, weights)
    torch.autograd.backward(ours, [w.to(device) for w in weights])
    assert_same_gradients(network, model, negated=("alpha", "beta"))


def leaky(beta=0.5, **keys):
    return snntorch.Leaky(beta, init_hidden=True, **keys)


def test_snntorchs_convolutional_tutorial(device):
    slope = {"spike_grad": snntorch.surrogate.fast_sigmoid(slope=25)}
    model = nn.Sequential(
        *(nn.Conv2d(1, 12, 5), nn.MaxPool2d(2), leaky(**slope)),
        *(nn.Conv2d(12, 64, 5), nn.MaxPool2d(2), leaky(**slope)),
        *(nn.Flatten(), nn.Linear(64 * 4 * 4, 10), leaky(**slope, output=True)),
    )
    model[7].weight.data.mul_(4)
    images = 2 * torch.randn(3, 1, 28, 28)
    compare_by_steps(model, images.expand(10, -1, -1, -1, -1), images, device)


@pytest.mark.parametrize(
    "node",
    [
        lambda **keys: leaky(0.8, threshold=0.6, reset_mechanism="zero", learn_beta=True, **keys),
        lambda **keys: leaky(0.9, learn_threshold=True, learn_beta=True, **keys),
        lambda **keys: leaky(torch.rand(6), learn_beta=True, **keys),
        lambda **keys: leaky(torch.linspace(-0.3, 1.3, 6), **keys),
        lambda **keys: leaky(torch.rand(6), spike_grad=snntorch.surrogate.sigmoid(3), **keys),
    ],
)
def test_snntorchs_neurons(node, device):
    synaptic = snntorch.Synaptic(0.6, 0.7, init_hidden=True, learn_alpha=True)
    model = nn.Sequential(
        *(nn.Linear(9, 12), synaptic, nn.Linear(12, 6), node(), nn.Linear(6, 6), node(output=True))
    )
    for linear in model[::2]:
        linear.weight.data.uniform_(-1 / linear.in_features, 3 / linear.in_features)
    x = torch.rand(19, 4, 9)
    compare_by_steps(model, x, x, device)


def compare_truncated(model, play, detach, steps, device, negated=(), kept=()):
    """Trains both in calls of a few steps, but for the `kept` parameters, and compares each call."""
    x = 2 * torch.rand(6, 4, 3)
    network, state = convert(model, x, precision="fp32").to(device), None
    named = [*model.named_parameters(), *network.named_parameters()]
    optimizer = torch.optim.SGD([p for name, p in named if not name.endswith(kept)], 1e-3)
    for i, part in enumerate(x.split(steps)):
        model.zero_grad()
        network.zero_grad()
        ours, state = network(part.to(device), state)
        theirs = play(part)
        assert_close(ours, theirs, rtol=1e-4, atol=1e-4, check_device=False)
        for outputs in ours, theirs:
            sum(y.square().sum() + y.sum() for y in outputs).backward()
        if i > 0:  # At rest there is nothing to decay.
            twin, original = copy.deepcopy(network), copy.deepcopy(detach(model))
            for copied, own in (twin, network), (original, model):
                for a, b in zip(copied.parameters(), own.parameters(), strict=True):
                    a.grad = b.grad
            assert_same_gradients(twin, original, negated)
        optimizer.step()
        state = state.detach()
        detach(model)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("reset", ["subtract", "zero"])
def test_truncated_backpropagation_equals_snntorchs(reset, steps, device):
    keys = {"threshold": 0.5, "learn_beta": True, "learn_threshold": True}
    model = nn.Sequential(
        *(nn.Linear(3, 8), snntorch.Synaptic(0.6, 0.7, init_hidden=True, learn_alpha=True, **keys)),
        *(nn.Linear(8, 5), leaky(0.8, reset_mechanism=reset, output=True, **keys)),
    )

    def play(part):
        return tuple(torch.stack(outputs) for outputs in zip(*map(model, part), strict=True))

    def detach(model):
        for node in model[1::2]:
            for name in {"mem", "syn", "reset"} & {*dir(node)}:
                setattr(node, name, getattr(node, name).detach())
        return model

    # After a change of the threshold, snnTorch would set other neurons to zero than have fired.
    kept = ("threshold",) if reset == "zero" else ()
    compare_truncated(model, play, detach, steps, device, ("alpha", "beta"), kept)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("v_reset", [0.0, None])
def test_truncated_backpropagation_equals_spikingjellys(v_reset, steps, device):
    cells = neuron.ParametricLIFNode(3.0, v_threshold=0.4, v_reset=v_reset)
    model = nn.Sequential(layer.Linear(3, 8), cells)
    functional.set_step_mode(model, "m")

    def detach(model):
        functional.detach_net(model)
        return model

    compare_truncated(model, model, detach, steps, device)


def test_hidden_outputs_have_the_shapes_of_the_original(device):
    model = nn.Sequential(
        *(layer.Conv1d(2, 4, 3), layer.BatchNorm1d(4), neuron.IFNode(), layer.MaxPool1d(2)),
        *(layer.Conv1d(4, 3, 1), neuron.IFNode(), layer.Flatten(), layer.Linear(9, 3)),
    )
    x = torch.randn(5, 1, 2, 8)
    network = convert(enliven(model), x, precision="fp32").to(device)
    for i in 2, 3, 5, 7:
        name = network.names[str(i)]
        functional.reset_net(model)
        assert_close(network(x.to(device), hidden=[name])[1][name].cpu(), model[: i + 1](x))
    name = network.names["2"] + "/voltage"
    assert network(x.to(device), hidden=[name])[1][name].shape == (5, 1, 4, 6)


@pytest.mark.parametrize(
    "node",
    [
        lambda: leaky(torch.rand(4, 3, 5)),
        lambda: leaky(torch.rand(4, 3, 5), learn_beta=True),
        lambda: leaky(torch.linspace(0.6, 0.9, 4).view(4, 1, 1)),
        lambda: leaky(torch.full((1, 4, 1, 1), 0.7), learn_beta=True, learn_threshold=True),
    ],
)
def test_decays_for_each_channel_or_neuron_of_a_convolution(node, device):
    cells = node()
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3), cells, nn.Flatten(), nn.Linear(60, 3), leaky(output=True)
    )
    model[0].weight.data.uniform_(-0.05, 0.15)
    model[3].weight.data.uniform_(-0.02, 0.06)
    model[0].bias.data.fill_(0.1)
    model[3].bias.data.fill_(0.2)
    x = torch.rand(15, 3, 2, 5, 7)
    compare_by_steps(model, x, x, device)


def test_it_trains_and_is_written_back_played_and_exported(tmp_path):
    def make():
        features = [
            layer.Conv2d(2, 4, 3),
            layer.BatchNorm2d(4),
            neuron.LIFNode(),
            layer.AvgPool2d(2),
        ]
        head = [layer.Flatten(), layer.Linear(36, 3), neuron.LIFNode()]
        return enliven(nn.Sequential(*features, *head))

    model, x = make(), (torch.rand(12, 5, 2, 8, 8) < 0.3).float()
    before = copy.deepcopy(model.state_dict())
    network = pickle.loads(pickle.dumps(convert(model, x[:4, :2], input={"steps": 12})))
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(5):
        optimizer.zero_grad()
        F.cross_entropy(network(x).mean(0), torch.arange(5) % 3).backward()
        optimizer.step()
        functional.reset_net(network)
    assert_close(model.state_dict(), before)
    network.write_back(other := make())
    output = network.eval()(x).detach()
    assert torch.equal(other.eval()(x), output) and output.any()

    network.model().save(tmp_path / "converted.h5")
    saved = snn.Model(tmp_path / "converted.h5")
    np.testing.assert_array_equal(snn.Simulator(saved, batch=5, frames=True).advance(x), output)
    assert saved.export(tmp_path / "converted.nir", "nir") > 0.99

    with pytest.raises(snn.InputError, match=r"other shapes: 0\.weight, 0\.bias, 1\.weight"):
        network.write_back(nn.Sequential(nn.Linear(2, 2)))
    with pytest.raises(snn.InputError, match=r"give \[time, batch, 2, 8, 8\]"):
        network(x[0])


def test_only_what_the_original_has_can_be_unfrozen():
    model = nn.Sequential(
        nn.Linear(10, 6),
        nn.BatchNorm1d(6, affine=False),
        snntorch.Leaky(0.8, learn_beta=True, init_hidden=True),
    ).eval()
    network = convert(model, torch.rand(3, 10)).requires_grad_(False).requires_grad_(True)
    roles = {name.rpartition(".")[2] for name, _ in network.named_parameters()}
    assert roles == {"weight", "current_bias", "voltage_decay"}


def normed_model():
    parts = layer.Conv2d(2, 5, 3), layer.BatchNorm2d(5), neuron.LIFNode(), layer.Flatten()
    return enliven(nn.Sequential(*parts, layer.Linear(175, 4)))


def test_pytorchs_utilities_find_the_batch_norms(device):
    model, batches = normed_model(), [k * torch.rand(6, 3, 2, 9, 7) for k in (1, 3, 2)]
    network = convert(model, batches[0], precision="fp32").to(device)
    network(batches[1].to(device))
    network = copy.deepcopy(network)
    ours, theirs = network.layers.conv0, model[1]

    def check():
        assert_close(ours.running_mean.cpu(), theirs.running_mean)
        assert_close(ours.running_variance.cpu(), theirs.running_var)

    torch.optim.swa_utils.update_bn(batches, model[:2])
    torch.optim.swa_utils.update_bn(batches, network, device)
    check()
    for ours.norm.momentum in 0.1, 0.4:
        theirs.momentum = ours.norm.momentum
        model(batches[0])
        network(batches[0].to(device)).sum().backward()
        check()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda network: network.layers.conv0.eval(), "another mode"),
        (lambda network: network.layers.conv0.norm.eval(), "another mode"),
        (lambda network: network.eval().layers.conv0.train(), "another mode"),
        (nn.SyncBatchNorm.convert_sync_batchnorm, "SyncBatchNorm"),
    ],
)
def test_a_norm_that_cannot_work_as_asked_is_refused(change, words):
    x = torch.rand(6, 3, 2, 9, 7)
    network = convert(normed_model(), x)
    change(network)
    with pytest.raises(snn.InputError, match=words):
        network(x)

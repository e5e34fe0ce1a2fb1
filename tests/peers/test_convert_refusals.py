"""What ranvier.torch.convert refuses, and how it says so."""

import pytest
import snntorch
import torch
from spikingjelly.activation_based import functional, layer, neuron, surrogate
from spikingjelly.activation_based.model import parametric_lif_net
from torch import nn
from torch.testing import assert_close

import ranvier as snn
from ranvier.torch import convert


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def leaky(beta=0.5, **keys):
    return snntorch.Leaky(beta, init_hidden=True, **keys)


def refusal(model, x):
    with pytest.raises(snn.InputError, match="cannot be converted") as raised:
        convert(model, x)
    return str(raised.value)


def test_one_message_names_all_that_cannot_be_converted():
    class Mine(neuron.LIFNode):
        pass

    class Squares(nn.Module):
        def forward(self, x):
            return x.square()

    hooked, shared = layer.Linear(8, 8), neuron.IFNode()
    hooked.register_forward_hook(lambda m, x, y: 2 * y)
    model = nn.Sequential(
        *(layer.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"), layer.BatchNorm2d(2, 1e-3)),
        *(Mine(), layer.MaxPool2d(2, ceil_mode=True), layer.Flatten(), nn.ReLU(), hooked),
        *(neuron.LIFNode(surrogate_function=surrogate.Erf()), Squares(), shared, shared),
    )
    functional.set_step_mode(model, "m")
    message = refusal(model, torch.rand(3, 2, 2, 4, 4))
    for part in (
        "0 (Conv2d): padding_mode='reflect'",
        "1 (BatchNorm2d): eps=0.001",
        "2 (Mine), 5 (ReLU), square() in 8 (Squares): Ranvier has nothing like it",
        "3 (MaxPool2d): ceil_mode=True",
        "6 (Linear): it has hooks",
        "7 (LIFNode): the surrogate Erf",
        "(IFNode): it is called more than once",
    ):
        assert part in message
    assert message.count("\n") == 8


def test_what_would_give_other_numbers_is_refused():
    by_step = parametric_lif_net.DVSGestureNet(2, neuron.LIFNode)
    assert "set_step_mode" in refusal(by_step, torch.rand(2, 2, 128, 128))
    assert convert(by_step.eval(), torch.rand(2, 2, 128, 128)).config.layers[-1].shape == (11,)

    by_column = nn.Sequential(nn.Conv2d(1, 4, 1), leaky(torch.rand(4)))
    assert "decay of shape [4]" in refusal(by_column, torch.rand(2, 1, 4, 4))

    tied = nn.Sequential(nn.Linear(4, 4), leaky(), nn.Linear(4, 4), leaky(reset_delay=False))
    tied[2].weight = tied[0].weight
    message = refusal(tied, torch.rand(2, 4))
    assert "weight is used more than once" in message and "reset_delay=False" in message

    class Branching(nn.Module):
        def __init__(self):
            super().__init__()
            self.later = nn.Tanh()

        def forward(self, x):
            return self.later(x) if x.mean(-1).view(-1) else x

    message = refusal(Branching(), torch.rand(2, 4))
    assert "cannot be traced" in message and "later (Tanh)" in message


def test_changes_that_a_trace_would_miss_are_refused():
    started = neuron.IFNode(step_mode="m")
    started.set_reset_value("v", 0.8)
    doubling = nn.Identity()
    doubling.forward = lambda x: 2 * x
    message = refusal(nn.Sequential(doubling, started), torch.rand(3, 2, 4))
    assert "set_reset_value" in message and "forward has been replaced" in message

    class InPlace(nn.Module):
        def __init__(self, alias):
            super().__init__()
            self.first, self.second, self.alias = nn.Linear(4, 4), nn.Linear(4, 4), alias

        def forward(self, x):
            out = self.first(x)
            other = self.alias(out)
            out += self.second(x)
            return out, other

    for alias in (nn.Identity(), lambda x: x.view(2, 2, 2)):
        assert "view of a tensor" in refusal(InPlace(alias), torch.rand(2, 4))
    x = torch.rand(2, 4)
    copying = InPlace(lambda out: out.clone())
    assert_close([y[0] for y in convert(copying, x)(x[None])], list(copying(x)))

"""Keeps NeuroBench's harness from reporting 0 for the layers that it cannot see into.

It searches a model's children for PyTorch's own layers, and counts what passes their hooks.
"""

from types import FrameType

from .._errors import InputError


def refuse_neurobench(caller: FrameType, has_synapses: bool) -> None:
    """`caller` is asking a module for its children."""
    if caller.f_globals.get("__name__", "").partition(".")[0] != "neurobench":
        return
    if has_synapses:
        raise InputError(
            "NeuroBench's harness cannot count the weights, spikes and operations within a "
            "ranvier.torch.Network.\n  Take those metrics from network.model().evaluate(samples). "
            "For a converted model, you can also write the weights back and measure the original."
        )
    if "activation" in caller.f_code.co_name:
        raise InputError(
            "NeuroBench's harness does not know that ranvier.torch.Neurons are neurons.\n"
            "  Call add_activation_module(ranvier.torch.Neurons) on its model."
        )

#!/usr/bin/env python3
"""Times SpikingJelly's own models against what ranvier.torch.convert makes of them.

Both train in the same eager loop, with Adam, on generated input. The original has its fused Triton
neurons, fp16 autocast and a GradScaler; the optional form "channels_last" also stores its weights so. Each
runs in a process of its own. It needs the package, and SpikingJelly and PyTorch as in
bench/requirements.txt.
"""

import argparse
import functools
import importlib.util
import itertools
import sys
import types
from typing import Any, NamedTuple

import torch
from measurement import Measurement, median_step_ms
from peer_process import Peer, measure_peers
from torch import Tensor

FORMS = ("original", "channels_last", "converted")
_WARM_UP_STEPS = 20  # Ranvier chooses its kernels by the firing rates of passes 1, 2, 4, 8 and 16.
_BATCHES = 2


class Task(NamedTuple):
    steps: int
    batch: int
    image: tuple[int, int, int]
    classes: int


# The sizes that each model was published with.
TASKS = {
    "DVSGestureNet": Task(16, 16, (2, 128, 128), 11),
    "sew_resnet18": Task(4, 32, (3, 224, 224), 1000),
    "spiking_vgg11_bn": Task(4, 32, (3, 224, 224), 1000),
    "spikformer_cifar10": Task(4, 128, (3, 32, 32), 10),
}


def _make_model(name: str) -> Any:
    if importlib.util.find_spec("torchvision") is None:
        # The models import it only to download trained weights.
        stand_in: Any = types.ModuleType("torchvision.models.utils")
        stand_in.load_state_dict_from_url = None
        sys.modules[stand_in.__name__] = stand_in
    from spikingjelly.activation_based import functional, neuron, surrogate
    from spikingjelly.activation_based.model import (
        parametric_lif_net,
        sew_resnet,
        spikformer,
        spiking_vgg,
    )

    keys = {"surrogate_function": surrogate.ATan(), "detach_reset": True}
    if name == "DVSGestureNet":
        model = parametric_lif_net.DVSGestureNet(spiking_neuron=neuron.LIFNode, **keys)
    elif name == "sew_resnet18":
        model = sew_resnet.sew_resnet18(cnf="ADD", spiking_neuron=neuron.IFNode, **keys)
    elif name == "spiking_vgg11_bn":
        model = spiking_vgg.spiking_vgg11_bn(spiking_neuron=neuron.IFNode, **keys)
    else:
        model = spikformer.spikformer_cifar10()
    functional.set_step_mode(model, "m")
    return model


def _make_batch(name: str, batch: int, device: str) -> tuple[Tensor, Tensor]:
    """Frames of event counts, or standardized images that are held for all steps."""
    task = TASKS[name]
    if name == "DVSGestureNet":
        x = torch.poisson(torch.full((task.steps, batch, *task.image), 0.2, device=device))
    else:
        x = torch.randn(batch, *task.image, device=device).repeat(task.steps, 1, 1, 1, 1)
    return x, torch.randint(task.classes, (batch,), device=device)


class Loop:
    def __init__(self, name: str, form: str, device: str) -> None:
        model = _make_model(name).to(device)
        from spikingjelly.activation_based import functional, neuron

        self.device, self.reset = device, functional.reset_net
        batch = TASKS[name].batch if device == "cuda" else 2
        self.batches = [_make_batch(name, batch, device) for _ in range(_BATCHES)]
        self.half = device == "cuda" and form != "converted"
        if form == "converted":
            import ranvier.torch

            model = ranvier.torch.convert(model, self.batches[0][0])
        for module in model.modules():
            if self.half and isinstance(module, neuron.BaseNode):
                # Unless it is told of fp16, SpikingJelly silently takes its unfused path.
                module._neuron_precision = (torch.float16, "fp16", "fp16")
        self.model = model.to(memory_format=torch.channels_last) if form == FORMS[1] else model
        self.optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)
        self.scaler = torch.amp.GradScaler("cuda", init_scale=256, enabled=self.half)

    def step(self, batch: tuple[Tensor, Tensor]) -> None:
        self.optimizer.zero_grad()
        with torch.autocast(self.device, torch.float16, enabled=self.half):
            loss = torch.nn.functional.cross_entropy(self.model(batch[0]).mean(0), batch[1])
        self.scaler.scale(loss).backward()
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.reset(self.model)


def prepare(name: str, form: str, device: str) -> Loop:
    """Compiles the kernels. Other processes may use the device meanwhile."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    if device == "cuda" and form != "converted":
        importlib.import_module("peer")._shorten_autotuning()
    # PyTorch remembers cuDNN's choices under this flag, so it chooses anew in measure().
    torch.backends.cudnn.deterministic = True
    loop = Loop(name, form, device)
    loop.step(loop.batches[0])
    if device == "cuda":
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    return loop


def measure(loop: Loop, device: str) -> Measurement:
    torch.backends.cudnn.deterministic = False
    torch.backends.cudnn.benchmark = True
    steps = itertools.cycle([functools.partial(loop.step, batch) for batch in loop.batches])
    for warm_up in itertools.islice(steps, _WARM_UP_STEPS if device == "cuda" else 0):
        warm_up()
    step_ms = median_step_ms(steps, getattr(torch, device).synchronize)
    if not all(weight.isfinite().all() for weight in loop.model.parameters()):
        raise RuntimeError("the weights are not finite")
    rates = loop.model.firing_rates() if hasattr(loop.model, "firing_rates") else {}
    return Measurement(
        step_ms, None, rates, torch.cuda.get_device_name() if device == "cuda" else ""
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(TASKS)}")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS[::2])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu: batch 2")
    parser.add_argument("--jobs", type=int, default=8, help="processes that compile at once")
    parser.add_argument("--timeout", type=float, default=400, help="seconds to compile, and to run")
    options = parser.parse_args()
    if unknown := set(options.models) - set(TASKS):
        parser.error(f"unknown models: {', '.join(unknown)}")
    names = options.models or list(TASKS)
    peers = [Peer(name, form, "converted") for name in names for form in options.forms]
    times: dict[object, dict[str, float]] = {name: {} for name in names}
    for peer, result in measure_peers(peers, options.device, options.jobs, options.timeout):
        if isinstance(result, str):
            print(f"{peer.workload}, {peer.form}: {result}", flush=True)
            continue
        times[peer.workload][peer.form] = result.step_ms
        rates = sorted(result.firing_rates.values())
        activity = f"; layers fire at {rates[0]:.1%} to {rates[-1]:.1%}" if rates else ""
        line = f"{peer.workload}, {peer.form}: {result.step_ms:.2f} ms {result.device}{activity}"
        print(line, flush=True)
    for name, own in times.items():
        if (ours := own.pop("converted", None)) and own:
            print(f"{name}: {min(own.values()) / ours:.2f} times as fast as the faster original")


if __name__ == "__main__":
    main()

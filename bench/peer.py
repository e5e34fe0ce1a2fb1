"""Times a peer's training step: forward, loss, backward and update."""

import fcntl
import functools
import gc
import itertools
from typing import Any, Protocol

import torch
from deep_trainer import DeepTrainer
from deep_workload import DeepWorkload
from measurement import Measurement, Step, median_step_ms
from peer_data import Batch, make_batch
from peer_network import Network
from workload import Workload

_BATCHES = 4
# Of the smallest layer's root mean square weight. Large steps would silence the widest layers.
_RELATIVE_LEARNING_RATE = 1e-3


class Trainer(Protocol):
    batches: list[Any]

    def step(self, batch: Any) -> None: ...
    def firing_rates(self) -> dict[str, float]: ...


def prepare(workload: Workload | DeepWorkload, form: str, device: str) -> Trainer:
    """Builds a peer and compiles its kernels. Other processes may use the device meanwhile."""

    def build() -> Trainer:
        if isinstance(workload, DeepWorkload):
            return DeepTrainer(workload, form, device, _BATCHES)
        return _Trainer(workload, device, torch.half if device == "cuda" else torch.float)

    def first_step() -> Trainer:
        trainer = build()
        trainer.step(trainer.batches[0])
        return trainer

    torch.manual_seed(0)
    if device == "cpu":
        torch.set_flush_denormal(True)  # The voltages of silent neurons decay into denormals.
        return first_step()
    _shorten_autotuning()
    # cuDNN must not time its kernels on a shared GPU. PyTorch remembers the choices that it makes
    # here under this flag, so it chooses anew in measure().
    torch.backends.cudnn.deterministic = True
    with torch.cuda.stream(_capture_stream()):
        trainer = first_step()
    torch.cuda.synchronize()
    gc.collect()
    torch.cuda.empty_cache()
    return trainer


def measure(trainer: Trainer, device: str) -> Measurement:
    """Needs the device for itself."""
    return _measure_on_gpu(trainer) if device == "cuda" else _measure_on_cpu(trainer)


def measure_eager(workload: Workload) -> Measurement:
    """The step on the GPU as it is usually written, without a CUDA graph."""
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    _shorten_autotuning()
    trainer = _Trainer(workload, "cuda", torch.float16)
    steps = itertools.cycle([functools.partial(trainer.step, batch) for batch in trainer.batches])
    for warm_up in itertools.islice(steps, 50):
        warm_up()
    step_ms = median_step_ms(steps, torch.cuda.synchronize)
    return Measurement(step_ms, None, trainer.firing_rates(), torch.cuda.get_device_name())


class _Trainer:
    def __init__(self, workload: Workload, device: str, dtype: torch.dtype) -> None:
        self.batches = [make_batch(workload, index, device, dtype) for index in range(_BATCHES)]
        self.network = Network(workload.layers, self.batches[0].spikes)
        weights = self.network.weights
        scale = min(weight.detach().square().mean().sqrt().item() for weight in weights)
        self.optimizer = torch.optim.Adam(
            weights, lr=_RELATIVE_LEARNING_RATE * scale, fused=True, capturable=device == "cuda"
        )

    def step(self, batch: Batch) -> None:
        spikes = self.network(batch.spikes)
        counts = spikes.sum(0, dtype=torch.float32)
        # At this scale the gradients fit fp16 as they are, which saves the peer a GradScaler.
        loss = torch.nn.functional.mse_loss(counts, batch.wanted_counts, reduction="sum")
        (loss / (2 * spikes.shape[0] * spikes.shape[1])).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

    def firing_rates(self) -> dict[str, float]:
        if not all(weight.isfinite().all() for weight in self.network.weights):
            raise RuntimeError("the peer diverged")
        return self.network.firing_rates(self.batches[0].spikes)


def _measure_on_cpu(trainer: Trainer) -> Measurement:
    steps = [functools.partial(trainer.step, batch) for batch in trainer.batches]
    step_ms = median_step_ms(itertools.cycle(steps), torch.cpu.synchronize)
    device = f"cpu (threads: {torch.get_num_threads()})"
    return Measurement(step_ms, None, trainer.firing_rates(), device)


def _measure_on_gpu(trainer: Trainer) -> Measurement:
    torch.backends.cudnn.deterministic = False
    torch.backends.cudnn.benchmark = True
    with torch.cuda.stream(_capture_stream()):
        for batch in trainer.batches[:2]:  # Lets cuDNN choose its kernels.
            trainer.step(batch)

        # A graph for each batch changes the input without copying it.
        torch.cuda.reset_peak_memory_stats()
        pool = torch.cuda.graph_pool_handle()
        graphs = [torch.cuda.CUDAGraph() for _ in trainer.batches]
        for graph, batch in zip(graphs, trainer.batches, strict=True):
            with torch.cuda.graph(graph, pool, _capture_stream()):
                trainer.step(batch)
        waiting_bytes = sum(batch.spikes.nbytes for batch in trainer.batches[1:])
        peak_bytes = torch.cuda.max_memory_allocated() - waiting_bytes

        steps = itertools.cycle(graph.replay for graph in graphs)
        step_ms = median_step_ms(steps, torch.cuda.synchronize)
        rates = trainer.firing_rates()
    return Measurement(step_ms, peak_bytes, rates, torch.cuda.get_device_name())


@functools.cache
def _shorten_autotuning() -> None:
    """SpikingJelly has Triton time twelve kernels for every size of layer, each for 200 ms.

    Here each gets 30 ms, and peers take turns, so that they do not disturb each other's timing.
    """
    import triton.testing

    time_kernel = triton.testing.do_bench_cudagraph

    def time_in_turn(kernel: Step, **options: Any) -> Any:
        kernel()  # Compiles it, which need not wait.
        with open(__file__, "rb") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            return time_kernel(kernel, **options | {"rep": 3})

    triton.testing.do_bench_cudagraph = time_in_turn


@functools.cache
def _capture_stream() -> torch.cuda.Stream:
    """One for the whole process, because cuBLAS keeps a workspace for every stream it has seen."""
    return torch.cuda.Stream()

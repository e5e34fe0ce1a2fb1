"""A training step of a deep workload in PyTorch."""

import functools
from dataclasses import dataclass

import torch
from deep_network import DeepNetwork
from deep_workload import DeepWorkload, Objective
from peer_neurons import JellyNeurons, PlainNeurons
from torch import Tensor
from torch.nn import functional

_TET_MSE_WEIGHT = 0.001


@dataclass(frozen=True)
class DeepBatch:
    spikes: Tensor  # [steps * batch, height, width, channels]
    labels: Tensor


class DeepTrainer:
    def __init__(self, workload: DeepWorkload, form: str, device: str, batches: int) -> None:
        self.workload = workload
        self.device = device
        self.batches = [self._random_batch() for _ in range(batches)]
        fused = functools.partial(JellyNeurons, device=device)
        self.network = DeepNetwork(workload, fused if form == "spikingjelly" else PlainNeurons)
        self.network.to(device, memory_format=torch.channels_last)
        with self._autocast():
            self.network.calibrate(self.batches[0].spikes)
        self.optimizer = _optimizer(workload, list(self.network.parameters()), device)
        self.loss = torch.compile(self._loss, dynamic=False) if form == "compiled" else self._loss

    def step(self, batch: DeepBatch) -> None:
        self.loss(batch.spikes, batch.labels).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()

    def firing_rates(self) -> dict[str, float]:
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            raise RuntimeError("the peer diverged")
        with self._autocast():
            return self.network.firing_rates(self.batches[0].spikes)

    def _autocast(self) -> torch.autocast:
        # A CUDA graph must not hold on to a cast of the weights from before the last update.
        on_gpu = self.device == "cuda"
        return torch.autocast("cuda", torch.float16, enabled=on_gpu, cache_enabled=False)

    def _loss(self, spikes: Tensor, labels: Tensor) -> Tensor:
        with self._autocast():
            outputs = self.network(spikes)
        by_step = outputs.reshape(self.workload.steps, self.workload.batch, -1).float()
        return _criterion(self.workload.objective, by_step, labels)

    def _random_batch(self) -> DeepBatch:
        workload = self.workload
        channels, height, width = workload.shape
        shape = (workload.steps * workload.batch, height, width, channels)
        dtype = torch.float16 if self.device == "cuda" else torch.float32
        spikes = torch.empty(shape, device=self.device, dtype=dtype).bernoulli_(workload.density)
        classes = workload.layers[-1].shape[0]
        return DeepBatch(spikes, torch.randint(classes, (workload.batch,), device=self.device))


def _criterion(objective: Objective, by_step: Tensor, labels: Tensor) -> Tensor:
    cross_entropy = functools.partial(
        functional.cross_entropy, label_smoothing=objective.label_smoothing
    )
    if objective.loss == "cross_entropy":
        return cross_entropy(by_step.mean(0), labels)
    if objective.loss == "tet":
        steps = cross_entropy(by_step.flatten(0, 1), labels.repeat(len(by_step)))
        return torch.lerp(steps, (by_step - 1).square().mean(), _TET_MSE_WEIGHT)
    one_hot = labels[:, None] == torch.arange(by_step.shape[-1], device=labels.device)
    return functional.mse_loss(by_step.mean(0), one_hot.float())


def _optimizer(workload: DeepWorkload, weights: list[Tensor], device: str) -> torch.optim.Optimizer:
    """Ranvier descends the sum of a batch's losses, and the peer their mean."""
    spec = workload.objective
    rate = spec.learning_rate
    decay = spec.weight_decay if spec.optimizer == "adamw" else spec.weight_decay / workload.batch
    if spec.optimizer == "sgd":
        rate *= workload.batch
        return torch.optim.SGD(weights, rate, spec.momentum, weight_decay=decay, fused=True)
    adam = torch.optim.AdamW if spec.optimizer == "adamw" else torch.optim.Adam
    return adam(weights, rate, weight_decay=decay, fused=True, capturable=device == "cuda")

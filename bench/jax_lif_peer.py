"""Times a training step of dense and recurrent LIF layers in JAX, in bf16, compiled as a whole."""

import math
from typing import Any

# It comes first, because it tells JAX not to take most of the GPU's memory.
from jax_trainer import JaxTrainer, measure

# isort: split
import jax
import jax.numpy as jnp
import optax
from workload import Workload

__all__ = ["measure", "prepare"]

_UNROLLED_STEPS = 25  # Fewer launches for each step of a scan.
_RECORDED_DENSITY = 0.01  # Dense products take as long at any density.
_INITIAL_CURRENT = 0.5  # Its root mean square, in thresholds.


def _lif(currents: Any, feedback: Any) -> Any:
    """Signals are [steps, batch, features]. The reset subtracts, and has no gradient."""

    def advance(state: Any, current: Any) -> Any:
        voltage, spikes = state
        if feedback is not None:
            current += spikes @ feedback
        voltage = (voltage - jax.lax.stop_gradient(spikes)) / 2 + current
        margin = jax.lax.stop_gradient(voltage - 1)
        slope = 1 / (1 + (math.pi * margin) ** 2)
        spikes = (margin >= 0) + slope * (voltage - 1 - margin)
        return (voltage, spikes), spikes

    rest = jnp.zeros_like(currents[0])
    return jax.lax.scan(advance, (rest, rest), currents, unroll=_UNROLLED_STEPS)[1]


def _layer(own: Any, spikes: Any) -> Any:
    halves = jax.tree.map(lambda weights: weights.astype(spikes.dtype), own)
    return _lif(spikes @ halves["weights"], halves.get("feedback"))


class Trainer(JaxTrainer):
    def __init__(self, workload: Workload, dtype: Any) -> None:
        self._workload, self._dtype = workload, dtype
        super().__init__()
        self._start(self._initial_parameters(), optax.adam(1e-5))

    def firing_rates(self) -> dict[str, float]:
        spikes, rates = next(self._batches)[0], {}
        for layer, own in zip(self._workload.layers, self._parameters, strict=True):
            spikes = _compiled_layer(own, spikes)
            rates[layer.name] = float(spikes.mean(dtype=jnp.float32))
        return rates

    def _batch(self) -> Any:
        own = self._workload
        shape = (own.steps, own.batch, math.prod(own.shape))
        spikes = jax.random.bernoulli(next(self._keys), own.density or _RECORDED_DENSITY, shape)
        outputs = own.layers[-1].outputs
        labels = jax.random.randint(next(self._keys), (own.batch, 1), 0, outputs)
        wanted = jnp.where(labels == jnp.arange(outputs), own.true_count, own.false_count)
        return spikes.astype(self._dtype), wanted

    def _initial_parameters(self) -> list[Any]:
        """Scaled so that every layer fires."""

        def normal(inputs: int, outputs: int, active: float) -> Any:
            weights = jax.random.normal(next(self._keys), (inputs, outputs))
            return weights * _INITIAL_CURRENT / active**0.5

        spikes, layers = next(self._batches)[0], []
        for layer in self._workload.layers:
            active = float(spikes.sum(-1, dtype=jnp.float32).mean())
            own = {"weights": normal(spikes.shape[-1], layer.outputs, active)}
            if layer.type == "recurrent":
                own["feedback"] = normal(layer.outputs, layer.outputs, layer.outputs)
            spikes = _compiled_layer(own, spikes)
            layers.append(own)
        return layers

    def _updated(self, parameters: Any, moments: Any, batch: Any) -> Any:
        spikes, wanted = batch

        def loss(tried: Any) -> Any:
            output = spikes
            for own in tried:
                output = _layer(own, output)
            return optax.l2_loss(output.sum(0, dtype=jnp.float32), wanted).mean()

        changes, moments = self._optimizer.update(jax.grad(loss)(parameters), moments)
        return optax.apply_updates(parameters, changes), moments


_compiled_layer = jax.jit(_layer)


def prepare(workload: Workload, _form: str, device: str) -> Trainer:
    """Builds the peer and compiles its step."""
    jax.config.update("jax_platforms", device)
    return Trainer(workload, jnp.bfloat16 if device == "cuda" else jnp.float32)

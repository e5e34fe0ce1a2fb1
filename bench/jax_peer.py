"""Times a training step of recurrent SE-adLIF layers in JAX, compiled as a whole."""

import itertools
import math
from typing import Any

# It comes first, because it tells JAX not to take most of the GPU's memory.
from jax_trainer import JaxTrainer, measure

# isort: split
import jax
import jax.numpy as jnp
import optax
from sequence_workload import SequenceWorkload

__all__ = ["measure", "prepare"]

_UNROLLED_STEPS = 10  # Fewer launches for each step of a scan.


def _fire(margin: Any) -> Any:
    """A step function whose derivative is exp(-5 |margin|) / 2."""
    slope = jax.lax.stop_gradient(jnp.exp(-5 * jnp.abs(margin)) / 2)
    return (margin > 0) + slope * (margin - jax.lax.stop_gradient(margin))


def _recurrent_layer(own: Any, below: Any) -> Any:
    """Signals are [steps, batch, features]."""
    u_leak = -jnp.expm1(-1 / (5 + 20 * own["dynamics"][0]))
    w_leak = -jnp.expm1(-1 / (60 + 240 * own["dynamics"][1]))
    by_voltage, by_spike = 120 * own["dynamics"][2], 240 * own["dynamics"][3]

    def advance(state: Any, current: Any) -> Any:
        u, w, spikes = state
        u += u_leak * (current + spikes @ own["feedback"] - w - u)
        spikes = _fire(u - 1)
        u = jnp.where(u > 1, 0, u)
        w += w_leak * (by_voltage * u + by_spike * spikes - w)
        return (u, w, spikes), spikes

    currents = below @ own["weights"] + own["bias"]
    rest = jnp.zeros_like(currents[0])
    return jax.lax.scan(advance, (rest, rest, rest), currents, unroll=_UNROLLED_STEPS)[1]


def _moving_average(signal: Any, steps: float) -> Any:
    """In parallel over time."""

    def chain(earlier: Any, later: Any) -> Any:
        return earlier[0] * later[0], later[0] * earlier[1] + later[1]

    keep = math.exp(-1 / steps)
    return jax.lax.associative_scan(chain, (jnp.full_like(signal, keep), (1 - keep) * signal))[1]


class Trainer(JaxTrainer):
    def __init__(self, workload: SequenceWorkload) -> None:
        self._workload = workload
        super().__init__()
        parameters = self._initial_parameters()
        count = sum(array.size for array in jax.tree.leaves(parameters))
        if count != workload.parameters:
            raise ValueError(f"the peer has {count} parameters, and Ranvier {workload.parameters}")
        self._start(parameters, optax.chain(optax.clip_by_global_norm(1.5), optax.adam(1e-3)))

    def firing_rates(self) -> dict[str, float]:
        signal, _, key = next(self._batches)
        rates = jax.jit(self._forward)(self._parameters, signal, key)[1]
        return {name: float(rate) for name, rate in rates.items()}

    def _initial_parameters(self) -> Any:
        def dense(inputs: int, outputs: int) -> Any:
            # Large enough for every layer to fire.
            weights = jax.random.normal(next(self._keys), (inputs, outputs)) * 32 / inputs**0.5
            return {"weights": weights, "bias": jnp.zeros(outputs)}

        sizes = [self._workload.inputs, *(layer.size for layer in self._workload.layers)]
        hidden = [
            dense(inputs, size)
            | {
                "feedback": jax.random.orthogonal(next(self._keys), size),
                "dynamics": jax.random.uniform(next(self._keys), (4, size)),
            }
            for inputs, size in itertools.pairwise(sizes)
        ]
        return hidden, dense(sizes[-1], self._workload.outputs)

    def _batch(self) -> Any:
        own = self._workload
        signal = jax.random.uniform(next(self._keys), (own.steps, own.batch, own.inputs))
        if own.density is not None:
            signal = (signal < own.density).astype(signal.dtype)
        shape = (own.steps, own.batch) if own.each_step else (own.batch,)
        return signal, jax.random.randint(next(self._keys), shape, 0, own.outputs), next(self._keys)

    def _forward(self, parameters: Any, signal: Any, key: Any) -> Any:
        hidden, last = parameters
        rates = {}
        for layer, own in zip(self._workload.layers, hidden, strict=True):
            signal = _recurrent_layer(own, signal)
            rates[layer.name] = signal.mean()
            key, drawn = jax.random.split(key)
            if layer.dropout > 0:
                kept = jax.random.bernoulli(drawn, 1 - layer.dropout, signal.shape)
                signal = jnp.where(kept, signal / (1 - layer.dropout), 0)
        currents = signal @ last["weights"] + last["bias"]
        return _moving_average(currents, self._workload.readout_steps), rates

    def _updated(self, parameters: Any, moments: Any, batch: Any) -> Any:
        signal, labels, key = batch

        def loss(tried: Any) -> Any:
            output = self._forward(tried, signal, key)[0]
            logits = output if self._workload.each_step else jax.nn.softmax(output).sum(0)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        changes, moments = self._optimizer.update(jax.grad(loss)(parameters), moments)
        hidden, last = optax.apply_updates(parameters, changes)
        return ([own | {"dynamics": own["dynamics"].clip(0, 1)} for own in hidden], last), moments


def prepare(workload: SequenceWorkload, _form: str, device: str) -> Trainer:
    """Builds the peer and compiles its step."""
    jax.config.update("jax_platforms", device)
    return Trainer(workload)

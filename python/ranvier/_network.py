"""A network to train in a loop of one's own, on NumPy arrays or any others with DLPack."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._config import Config
from ._data import is_events, without_target
from ._engine import Design, Engine, Precision, Source
from ._errors import InputError
from ._model import Model
from ._recordings import Recordings

_DEFAULT_STREAM = 1  # CUDA's legacy default stream, as DLPack and CUDA both number it.
_HOST_DEVICES = (1, 3)
PLAY_TO_THE_END = "Give it as a signal of [time, batch, ...], or play it with Simulator.predict()."


def holds_events(inputs: Any) -> bool:
    """Whether it is a recording or a batch of them, and not a dense signal."""
    if is_events(inputs):
        return True
    return isinstance(inputs, Sequence) and all(
        is_events(without_target(x)) for x in itertools.islice(inputs, 1)
    )


def hidden_names(hidden: Sequence[str]) -> list[str]:
    """One name stands for a list of it."""
    return [hidden] if isinstance(hidden, str) else list(hidden)


def warn_of_one_step(shape: Sequence[int], design: Design, call: str) -> None:
    """For a pass from rest. A loop over steps that has lost its state gives hardly any spikes."""
    if len(shape) > 2 and shape[0] == 1 and design.steps > 1:
        warnings.warn(
            "the input has one step, and this call starts from rest. Give all steps at once, as "
            f"[time, batch, ...], or carry the state from call to call: {call}",
            stacklevel=3,
        )


def _lend(array: Any, stream: int) -> Any:
    """Asks an array's library to make it ready on the stream."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        array = np.asarray(array)
        if array.dtype.kind not in "biuf":
            raise InputError(f"expected an array of numbers, but found {array.dtype}.")
        return array if array.dtype.isnative and array.flags.aligned else array.astype(np.float32)
    if array.__dlpack_device__()[0] in _HOST_DEVICES:
        return array.__dlpack__()
    return array.__dlpack__(stream=stream)


class Network:
    """A network to train in your own loop: call forward(), and give backward() your gradient.

    A pass starts from rest, unless it is given a state. A signal has the shape
    [time, batch, channels, height, width] or [time, batch, features], with any length, type and
    strides. An array that is on the network's device is used in place. Results are new NumPy
    arrays, unless you give `out`, which is a float32 array and may be on the GPU.

    Args:
        source: A Config, a dict or a YAML file; or a Model, whose parameters it starts with.
        device: "auto", "cpu", "cuda" or "cuda:N".
        seed: The seed of initial parameters and dropout; by default the config's.
        precision: "auto", "fp32" or "mixed"; by default the config's.
        total_passes: The training passes of the whole run, over which synaptic delays narrow.

    Attributes:
        stream: The handle of the caller's CUDA stream, or 0 for the default one. Each call follows
            that stream's earlier work and comes before its later work, and the host does not wait.
    """

    def __init__(
        self,
        source: Source,
        *,
        device: str = "auto",
        seed: int | None = None,
        precision: Precision | None = None,
        total_passes: int = 0,
    ) -> None:
        self._design = Design(source, seed, precision, total_passes)
        self._engine = Engine(self._design, str(device))
        self._recordings = Recordings(source)
        self._input_shape: tuple[int, ...] = ()
        self.stream = 0

    @property
    def _stream(self) -> int:
        return self.stream or _DEFAULT_STREAM

    @property
    def config(self) -> Config:
        """The network's description."""
        return self._design.config

    def output_shape(self, steps: int, batch: int) -> tuple[int, ...]:
        """The shape of the output, for an input of this many steps and samples."""
        return self._design.output_shape(steps, batch)

    def forward(
        self,
        inputs: Any,
        *,
        training: bool = True,
        spikes: bool | None = None,
        input_gradient: bool = False,
        hidden: Sequence[str] = (),
        state: Any = None,
        carry_state: bool = False,
        out: Any = None,
    ) -> Any:
        """Plays a signal, or a list of recordings, and returns the output.

        Args:
            training: With False, dropout is off, norms use their running statistics, and
                backward() cannot be called.
            spikes: Whether every number that is not 0 is a spike, which is faster. By default the
                network checks each input until one is not binary. The check synchronizes the GPU.
            input_gradient: Whether backward() also finds the gradient of the input.
            hidden: Further outputs, for hidden(): "LAYER" for what a layer sends, and
                "LAYER/voltage" for its neurons' voltages before their reset.
            state: Where to start, instead of rest: an earlier state(). It implies carry_state.
            carry_state: Whether state() can be read after the pass.
        """
        names = hidden_names(hidden)
        options = _core.ForwardOptions(training, spikes, input_gradient, names, carry_state)
        with self._engine.on(self._stream) as network:
            start = None if state is None else _lend(state, self._stream)
            if holds_events(inputs):
                _core.require_dt(self._design.dt_unknown)
                samples = self._recordings.samples(inputs, self.config._spec, PLAY_TO_THE_END)
                network.forward_samples(samples, options, start)
                self._input_shape = (self.config.steps, len(samples), *self.config.input_shape)
            else:
                network.forward(_lend(inputs, self._stream), options, start)
                self._input_shape = tuple(np.shape(inputs))
                if state is None and not carry_state:
                    warn_of_one_step(self._input_shape, self._design, "see forward()'s state")
            out = self._result(out, network.output_shape())
            network.output(_lend(out, self._stream))
            return out

    @staticmethod
    def _result(out: Any, shape: Any) -> Any:
        if isinstance(out, np.ndarray) and not (out.flags.writeable and out.flags.aligned):
            raise InputError("the array for results is read-only or not aligned.")
        if isinstance(out, np.ndarray) and not out.dtype.isnative:
            raise InputError(
                "an array for results must be of float32, in the machine's byte order."
            )
        if out is not None and not hasattr(out, "__dlpack__"):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        return np.empty(shape, np.float32) if out is None else out

    def _fetch(self, what: str, out: Any, *name: str) -> Any:
        with self._engine.on(self._stream) as network:
            out = self._result(out, getattr(network, f"{what}_shape")(*name))
            getattr(network, what)(*name, _lend(out, self._stream))
            return out

    def hidden(self, name: str, out: Any = None) -> Any:
        """One of the further outputs that the last forward() was asked for."""
        return self._fetch("hidden", out, name)

    def state(self, out: Any = None) -> Any:
        """Where the last pass ended, with a row for each sample. Read it before backward()."""
        return self._fetch("state", out)

    def backward(
        self, d_output: Any, *, d_hidden: Mapping[str, Any] | None = None, d_state: Any = None
    ) -> None:
        """Computes all gradients from that of the last output. They replace the earlier ones.

        Args:
            d_hidden: The gradients of hidden outputs, by name. Those not given are zero.
            d_state: The state_gradient() of the pass that continued this one.
        """
        with self._engine.on(self._stream) as network:
            network.backward(
                _lend(d_output, self._stream),
                {name: _lend(d, self._stream) for name, d in (d_hidden or {}).items()},
                None if d_state is None else _lend(d_state, self._stream),
            )

    def state_gradient(self, out: Any = None) -> Any:
        """The `d_state` for the pass before this one. Read it after backward()."""
        return self._fetch("state_gradient", out)

    def input_gradient(self, out: Any = None) -> Any:
        """The gradient of the input, after backward(). forward() must have asked for it."""
        with self._engine.on(self._stream) as network:
            out = self._result(out, self._input_shape)
            network.input_gradient(_lend(out, self._stream))
            return out

    def _lend_results(self, out: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _lend(self._result(array, ()), self._stream) for name, array in out.items()}

    def gradients(self, out: Mapping[str, Any] | None = None) -> Mapping[str, Any]:
        """Copies of the gradients by name: all, or those that `out` has arrays for."""
        with self._engine.on(self._stream) as network:
            if out is None:
                return network.gradients()
            network.copy_gradients_to(self._lend_results(out))
            return out

    def parameters(self, out: Mapping[str, Any] | None = None) -> Mapping[str, Any]:
        """Copies of the parameters by name: all, or those that `out` has arrays for."""
        with self._engine.on(self._stream) as network:
            if out is None:
                return network.parameters()
            network.copy_parameters_to(self._lend_results(out))
            return out

    def set_parameters(self, arrays: Mapping[str, NDArray[Any] | Any]) -> None:
        """Sets parameters by name. Those that are not given keep their values."""
        with self._engine.on(self._stream) as network:
            lent = {name: _lend(array, self._stream) for name, array in arrays.items()}
            network.copy_parameters_from(lent)

    def calibrate(self, inputs: Any, rate: float | None = None) -> None:
        """Scales each layer's weights until it fires at about this rate on a batch.

        Newly drawn weights often leave a network silent. The rate is in spikes for each neuron and
        step: by default the config's initial_rate, or else 0.02. Layers with a weight_scale stay.
        """
        with self._engine.on(self._stream) as network:
            self.forward(inputs, training=False)
            network.calibrate(self._design.rate(rate))

    def firing_rates(self) -> dict[str, float]:
        """Spikes for each neuron and step in the last pass in training, by layer."""
        with self._engine.on() as network:
            return network.firing_rates()

    def model(self) -> Model:
        """A copy of the network as it is now, to save, export or simulate."""
        with self._engine.on() as network:
            return self._design.model(network)


class Optimizer:
    """Updates a network's parameters on its device.

    The keys are those of training.optimizer, such as type="adamw" or learning_rate=0.001. Those not
    given are as in the network's config.
    """

    def __init__(self, network: Network, **keys: Any) -> None:
        overrides = {f"training.optimizer.{key}": value for key, value in keys.items()}
        # Written out, because the config's source may be in SLAYER's dialect.
        settings = Config(Config.from_yaml(network.config.to_yaml()), overrides)
        self._engine = network._engine
        with self._engine.on() as core:
            self._core = _core.Optimizer(core, settings._core)

    def step(self) -> None:
        """Applies the gradients of the last backward()."""
        with self._engine.on():
            self._core.step()

    def set_learning_rate(self, rate: float) -> None:
        """Changes the learning rate for all later updates."""
        with self._engine.on():
            self._core.set_learning_rate(rate)

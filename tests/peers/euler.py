"""NIR's equations by forward Euler, in plain NumPy and float64, sharing nothing with Ranvier."""

import nir
import numpy as np


def windows(x, kernel, stride, padding, dilation):
    """[C, *space] as [C, *output space, *kernel]."""
    axes = range(1, x.ndim)
    x = np.pad(x, [(0, 0), *[(p, p) for p in padding]])
    spans = [d * (k - 1) + 1 for k, d in zip(kernel, dilation, strict=True)]
    view = np.lib.stride_tricks.sliding_window_view(x, spans, axis=tuple(axes))
    return view[(slice(None), *[slice(None, None, step) for step in (*stride, *dilation)])]


def convolve(node, x):
    kernel = node.weight.shape[2:]
    stride, dilation = (np.broadcast_to(v, len(kernel)) for v in (node.stride, node.dilation))
    if isinstance(node.padding, str):
        padding = dilation * (np.array(kernel) - 1) // 2 * (node.padding == "same")
    else:
        padding = np.broadcast_to(node.padding, len(kernel))
    groups = np.split(windows(x, kernel, stride, padding, dilation), node.groups)
    taps = [0, *range(-len(kernel), 0)]
    per_group = len(node.weight) // node.groups
    return np.array(
        [
            np.tensordot(groups[c // per_group], weight, (taps, taps)) + node.bias[c]
            for c, weight in enumerate(node.weight)
        ]
    )


def pool(node, x):
    sums = windows(x, node.kernel_size, node.stride, node.padding, (1, 1)).sum((-2, -1))
    return sums / np.prod(node.kernel_size) if isinstance(node, nir.AvgPool2d) else sums


def flatten(node, x):
    return x.reshape(*x.shape[: node.start_dim], -1, *x.shape[node.end_dim % x.ndim + 1 :])


STATELESS = {
    nir.Input: lambda node, x: x,
    nir.Output: lambda node, x: x,
    nir.Linear: lambda node, x: node.weight @ x,
    nir.Affine: lambda node, x: node.weight @ x + node.bias,
    nir.Scale: lambda node, x: node.scale * x,
    nir.Threshold: lambda node, x: 1.0 * (x > node.threshold),
    nir.Conv1d: convolve,
    nir.Conv2d: convolve,
    nir.SumPool2d: pool,
    nir.AvgPool2d: pool,
    nir.Flatten: flatten,
}


class Neurons:
    def __init__(self, node, dt):
        self.node, self.dt, self.current, self.voltage = node, dt, 0.0, 0.0

    def __call__(self, x):
        node, dt = self.node, self.dt
        if hasattr(node, "tau_syn"):
            x = self.current = self.current + dt / node.tau_syn * (node.w_in * x - self.current)
        tau = getattr(node, "tau_mem", getattr(node, "tau", None))
        if tau is None:
            self.voltage = self.voltage + dt * node.r * x
        else:
            self.voltage = self.voltage + dt / tau * (node.v_leak - self.voltage + node.r * x)
        if not hasattr(node, "v_threshold"):
            return self.voltage
        fired = self.voltage > node.v_threshold
        self.voltage = np.where(fired, node.v_reset, self.voltage)
        return 1.0 * fired


class Delay:
    def __init__(self, node, dt):
        self.steps = np.rint(node.delay / dt).astype(int)
        self.past = np.zeros((self.steps.max() + 1, *self.steps.shape))

    def __call__(self, x):
        self.past = np.concatenate([x[None], self.past[:-1]])
        return np.take_along_axis(self.past, self.steps[None], 0)[0]


class Graph:
    """Edges into a node add up, and one that closes a cycle brings the value of the step before."""

    def __init__(self, graph, dt):
        self.graph = graph
        self.steppers = {name: stepper(node, dt) for name, node in graph.nodes.items()}
        (self.input,) = graph.inputs
        (self.output,) = graph.outputs
        self.order = []
        self.visit(self.input, set())
        self.values = {
            name: np.zeros(next(iter(node.output_type.values())))
            for name, node in graph.nodes.items()
        }

    def visit(self, name, seen):
        seen.add(name)
        for source, target in self.graph.edges:
            if source == name and target not in seen:
                self.visit(target, seen)
        self.order.insert(0, name)

    def __call__(self, x):
        self.values[self.input] = x
        for name in self.order[1:]:
            total = sum(
                self.values[source] for source, target in self.graph.edges if target == name
            )
            self.values[name] = self.steppers[name](total)
        return self.values[self.output]


def stepper(node, dt):
    if type(node) in STATELESS:
        return lambda x: STATELESS[type(node)](node, x)
    return {nir.NIRGraph: Graph, nir.Delay: Delay}.get(type(node), Neurons)(node, dt)


def play(graph, frames, dt):
    """The graph's output as [steps, neurons]."""
    step = Graph(graph, dt)
    (port,) = graph.inputs.values()
    return np.array([step(1.0 * x.reshape(port.input_type["input"])).ravel() for x in frames])

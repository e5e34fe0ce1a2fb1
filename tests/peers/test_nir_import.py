"""snn-sim plays graphs that the nir package has written as forward Euler in NumPy does."""

import itertools
import zlib

import euler
import nir
import numpy as np
import pytest

DT = 1e-3


class Nodes:
    """Nodes with generated parameters, which differ from neuron to neuron."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def between(self, low, high, shape):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def weight(self, *shape):
        return self.between(-2, 4, shape) / np.float32(np.prod(shape[1:]) ** 0.5)

    def linear(self, inputs, outputs):
        return nir.Linear(self.weight(outputs, inputs))

    def affine(self, inputs, outputs):
        return nir.Affine(self.weight(outputs, inputs), self.between(-0.1, 0.1, outputs))

    def conv(self, space, *shape, stride=1, padding=0, dilation=1, groups=1):
        kind = nir.Conv1d if isinstance(space, int) else nir.Conv2d
        bias = self.between(-0.1, 0.1, shape[0])
        return kind(space, self.weight(*shape), stride, padding, dilation, groups, bias)

    def neurons(self, kind, *shape):
        ranges = {
            "r": (0.3 / DT, 0.6 / DT) if kind in (nir.I, nir.IF) else (2, 4),
            "tau": (3 * DT, 9 * DT),
            "tau_mem": (3 * DT, 9 * DT),
            "tau_syn": (2 * DT, 5 * DT),
            "w_in": (0.8, 1.5),
            "v_leak": (-0.2, 0.4),
            "v_threshold": (0.7, 1.3),
            "v_reset": (-0.3, 0.2),
        }
        fields = kind.__dataclass_fields__
        return kind(**{key: self.between(*ranges[key], shape) for key in ranges if key in fields})

    def lif(self, *shape):
        return self.neurons(nir.LIF, *shape)


def graph_of(inputs, outputs, nodes, paths):
    """Each of the paths is the names of nodes, each feeding the next."""
    ports = {"input": nir.Input(np.array(inputs)), "output": nir.Output(np.array(outputs))}
    edges = [edge for path in paths for edge in itertools.pairwise(path.split())]
    # The package's own check gets groups and kernels that are not square wrong.
    return nir.NIRGraph({**nodes, **ports}, edges, type_check=False)


def chain(inputs, *nodes):
    named = {f"node{i}": node for i, node in enumerate(nodes)}
    outputs = nodes[-1].output_type["output"]
    return graph_of(inputs, outputs, named, [f"input {' '.join(named)} output"])


def flatten(*shape):
    return nir.Flatten({"input": np.array(shape)}, 0)


def pooled(n, kind, kernel, stride, padding, shape):
    pool = kind(np.array(kernel), np.array(stride), np.array(padding))
    pool.output_type = {"output": np.array(shape)}
    scale = nir.Scale(n.between(0.5, 1, shape) * np.float32(3 if kind is nir.AvgPool2d else 1))
    return chain([2, 6, 8], pool, scale, n.lif(*shape))


def recurrent(n, size):
    nodes = {"cells": n.neurons(nir.CubaLIF, size), "back": nir.Linear(n.weight(size, size) / 4)}
    return graph_of([size], [size], nodes, ["input cells output", "cells back cells"])


def flat_cycle(n):
    nodes = {"in": n.affine(12, 9), "cells": n.lif(9), "back": n.affine(9, 9)}
    nodes |= {"out": n.linear(9, 6), "last": n.lif(6)}
    return graph_of([12], [6], nodes, ["input in cells out last output", "cells back cells"])


def long_cycle(n):
    nodes = {"in": n.linear(12, 9), "a": n.lif(9), "ab": n.linear(9, 7), "b": n.lif(7)}
    nodes |= {"ba": nir.Linear(-n.weight(9, 7)), "out": n.linear(7, 6), "last": n.lif(6)}
    return graph_of([12], [6], nodes, ["input in a ab b out last output", "b ba a"])


def skip(n):
    nodes = {"in": n.linear(12, 9), "a": n.lif(9), "ab": n.affine(9, 6), "past": n.linear(12, 6)}
    return graph_of([12], [6], nodes | {"b": n.lif(6)}, ["input in a ab b output", "input past b"])


def behind_synapses(kind):
    return lambda n: chain([12], n.affine(12, 9), n.neurons(kind, 9))


SPIKING = {
    **{kind.__name__: behind_synapses(kind) for kind in (nir.IF, nir.LIF, nir.CubaLIF)},
    "Threshold": lambda n: chain(
        [12], n.linear(12, 9), n.neurons(nir.LI, 9), nir.Threshold(n.between(0.8, 1.6, 9))
    ),
    "Scale": lambda n: chain([12], nir.Scale(n.between(1, 3, 12)), n.lif(12)),
    "Delay": lambda n: chain(
        [12], nir.Delay(np.arange(12) % 5 * DT), n.linear(12, 9), n.lif(9),
        nir.Delay(np.full(9, 3 * DT)), n.linear(9, 6), n.lif(6),
    ),
    "Conv1d": lambda n: chain([2, 11], n.conv(11, 3, 2, 3, stride=2, padding=1), n.lif(3, 6)),
    "Conv2d": lambda n: chain(
        [2, 6, 8], n.conv((6, 8), 3, 2, 3, 2, stride=(1, 2), padding=(1, 0)), n.lif(3, 6, 4)
    ),
    "Conv2d-groups-dilation": lambda n: chain(
        [4, 6, 8], n.conv((6, 8), 6, 2, 2, 2, dilation=(2, 3), groups=2), n.lif(6, 4, 5)
    ),
    "Conv2d-same": lambda n: chain(
        [2, 6, 8], n.conv((6, 8), 3, 2, 3, 3, padding="same"), n.lif(3, 6, 8)
    ),
    "SumPool2d": lambda n: pooled(n, nir.SumPool2d, (2, 3), (2, 2), (0, 0), (2, 3, 3)),
    "AvgPool2d": lambda n: pooled(n, nir.AvgPool2d, (3, 3), (2, 2), (1, 1), (2, 3, 4)),
    "Flatten": lambda n: chain(
        [2, 6, 8], n.conv((6, 8), 3, 2, 3, 3), n.lif(3, 4, 6), flatten(3, 4, 6),
        n.linear(72, 9), n.lif(9),
    ),
    "skip": skip,
    "flat-cycle": flat_cycle,
    "long-cycle": long_cycle,
    "nested-cycle": lambda n: chain([12], n.affine(12, 9), recurrent(n, 9), n.linear(9, 6), n.lif(6)),
    "nested-twice": lambda n: chain(
        [12], chain([12], n.linear(12, 9), recurrent(n, 9)), n.linear(9, 6), n.lif(6)
    ),
}  # fmt: skip


def play_both(ranvier, make, name):
    graph = make(Nodes(zlib.crc32(name.encode())))
    nir.write(ranvier.folder / "graph.nir", graph)
    shape = graph.nodes["input"].input_type["input"]
    frames = np.random.default_rng(2).random((80, *shape)) < 0.15
    # Ranvier's shapes always have channels, rows and columns.
    padded = [shape[0], *[1] * (3 - len(shape)), *shape[1:]]
    ours = ranvier.play_frames("graph.nir", frames.reshape(-1, *padded), "--dt-ms", 1000 * DT)
    return ours, euler.play(graph, frames, DT)


@pytest.mark.parametrize("name", SPIKING)
def test_spikes(ranvier, assert_same_spikes, name):
    assert_same_spikes(*play_both(ranvier, SPIKING[name], name))


@pytest.mark.parametrize("kind", [nir.I, nir.LI, nir.CubaLI], ids=lambda kind: kind.__name__)
def test_voltages(ranvier, kind):
    ours, theirs = play_both(ranvier, behind_synapses(kind), kind.__name__)
    assert theirs.std() > 0.1
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)

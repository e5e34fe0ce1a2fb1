"""What TensorBoard reads of a run, and what NeuroBench's harness makes of Ranvier's modules."""

import csv

import pytest
import torch
from neurobench.benchmarks import Benchmark
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations
from neurobench.models import TorchModel
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ranvier as snn
import ranvier.torch

CONFIG = {
    "input": {"shape": 12, "steps": 20},
    "neuron": {"model": "lif"},
    "layers": [{"type": "dense", "size": 9}, {"type": "dense", "size": 3}],
    "data": {"generate": {"type": "random", "train_samples": 8, "test_samples": 4, "density": 0.3}},
    "training": {"batch": 4, "initial_rate": 0.2, "loss": {"type": "spike_rate"}},
}


def train(folder, epochs, **options):
    config = snn.Config(
        CONFIG, {"training.epochs": epochs, "training.seed": options.pop("seed", 0)}
    )
    snn.Trainer(config, device="cpu", out=folder, **options).fit()


def assert_shows_the_metrics(board, folder, epochs):
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    columns = {name for name, cell in rows[0].items() if cell} - {"epoch"}
    assert set(board.Reload().Tags()["scalars"]) == columns
    for name in columns:
        events = board.Scalars(name)
        assert [event.step for event in events] == list(range(1, epochs + 1))
        assert [e.value for e in events] == pytest.approx([float(row[name]) for row in rows])


def test_tensorboard_follows_a_run_that_is_cut_resumed_and_replaced(tmp_path):
    train(tmp_path, 3)
    board = EventAccumulator(str(tmp_path))
    assert_shows_the_metrics(board, tmp_path, 3)
    train(tmp_path, 130, resume=True)
    assert_shows_the_metrics(board, tmp_path, 130)

    events = tmp_path / "events.out.tfevents.ranvier"
    events.write_bytes(events.read_bytes()[:-1000])
    train(tmp_path, 131, resume=True)
    assert_shows_the_metrics(EventAccumulator(str(tmp_path)), tmp_path, 131)
    train(tmp_path, 2, overwrite=True, seed=1)
    assert_shows_the_metrics(EventAccumulator(str(tmp_path)), tmp_path, 2)

    events.write_text("mine")
    with pytest.raises(snn.InputError, match="tfevents.ranvier: exists"):
        train(tmp_path, 2, overwrite=True)
    assert events.read_text() == "mine"


def benchmark(model, x):
    data = torch.utils.data.TensorDataset(x.transpose(0, 1), torch.zeros(x.shape[1]))
    loader = torch.utils.data.DataLoader(data, len(data))
    time_first = [lambda batch: (batch[0].transpose(0, 1), batch[1])]
    metrics = [[], [ActivationSparsity, SynapticOperations]]
    return Benchmark(model, loader, time_first, [], metrics).run(quiet=True)


def test_neurobench_counts_rightly_or_is_refused():
    torch.manual_seed(0)
    x = (torch.rand(20, 4, 12) < 0.3).float()
    network = ranvier.torch.Network(CONFIG)
    for wrapped in (network, torch.nn.Sequential(torch.nn.Linear(12, 12), network)):
        with pytest.raises(snn.InputError, match=r"network\.model\(\)\.evaluate"):
            benchmark(TorchModel(wrapped), x)

    hybrid = torch.nn.Sequential(torch.nn.Linear(12, 5), ranvier.torch.Neurons(threshold=0.3))
    with pytest.raises(snn.InputError, match="add_activation_module"):
        benchmark(TorchModel(hybrid), x)
    told = TorchModel(hybrid)
    told.add_activation_module(ranvier.torch.Neurons)
    found = benchmark(told, x)
    assert found["SynapticOperations"]["Effective_ACs"] == 5 * x.sum() / 4
    assert found["ActivationSparsity"] == pytest.approx(1 - hybrid(x).mean().item())
    assert found["ActivationSparsity"] < 1

"""These run wherever there is a card."""

import numpy as np
import pytest
import torch

import shallowlib as sl
from shallowlib.data.augment import draw_epoch
from shallowlib.device.graph import GraphedStep
from shallowlib.device.hardware import card_fault, choose_hardware
from shallowlib.runs.sitting import Paused, Watcher
from shallowlib.runs.spec import Spec
from shallowlib.runs.train import train_spec
from shallowlib.runs.verify import check_arrays, check_weights
from shallowlib.training.loop import Trainer
from shallowlib.training.recipes import make_recipe

pytestmark = pytest.mark.skipif(
    not torch.cuda.is_available() or bool(card_fault(torch.device("cuda"))), reason="needs a CUDA card"
)


def train(arch, stage, data, wrap, rates):
    """An epoch of the tiny set is one whole batch, which the graph replays, and a part, which it does not."""
    hardware, recipe = choose_hardware("cuda"), make_recipe(arch, 8, "short")
    with hardware.tuned():
        step = getattr(Trainer(arch, 8, 4, 0, recipe, hardware), f"{stage}_step")(data.train)
        run = wrap(step)
        for epoch, rate in enumerate(rates):
            step.lr.fill_(rate)
            for draws in draw_epoch(130, epoch).cuda().split(100):
                run(draws)
    return run, step.model.state_dict() | {"loss": step.loss_sums}


@pytest.mark.parametrize(("arch", "stage"), [("lenet3", "network"), ("vgg16", "network"), ("vgg16", "probe")])
def test_the_graph_trains_as_the_eager_step_does(arch, stage, tiny):
    rates = [0.01] * 6 + [0.002] * 3
    graphed, state = train(arch, stage, tiny, GraphedStep, rates)
    assert graphed.graph is not None
    torch.testing.assert_close(state, train(arch, stage, tiny, lambda step: step, rates)[1])


def test_the_graph_follows_the_learning_rate(tiny):
    _, before = train("lenet3", "network", tiny, GraphedStep, [0.01] * 6)
    _, after = train("lenet3", "network", tiny, GraphedStep, [0.01] * 6 + [0.0] * 3)
    assert before["readout.weight"].equal(after["readout.weight"])


def test_a_resumed_run_ends_like_an_uninterrupted_one(tiny, tmp_path):
    options, answers = {"epochs": 12, "data": tiny, "device": "cuda"}, iter([False] * 5 + [True])
    with pytest.raises(Paused):
        watcher = Watcher(should_pause=lambda: next(answers))
        train_spec(Spec.of("vgg5", 8, epochs=12), tiny, tmp_path / "a", choose_hardware("cuda"), watcher)
    resumed, whole = (sl.train("vgg5", 8, runs=tmp_path / name, **options) for name in "ab")
    assert resumed.record["curves"] == whole.record["curves"]
    assert resumed.summary == whole.summary


@pytest.mark.parametrize("arch", ["lenet3", "vgg5"])
def test_a_record_from_the_card_verifies_on_the_cpu(arch, tmp_path):
    run = sl.train(arch, 8, epochs=3, data="shapes", device="cuda", runs=tmp_path)
    assert run.record["provenance"]["sittings"][0]["device"] == "cuda"
    assert check_arrays(run) == check_weights(run, sl.load_dataset("shapes")) == []


@pytest.mark.parametrize("readout", [None, "own"])
def test_analyze_finds_on_the_card_what_it_finds_on_the_cpu(readout, shapes_run):
    on_cpu, on_card = (
        sl.analyze(shapes_run.model().to(device), "layer2", "shapes", readout=readout, epochs=2)
        for device in ("cpu", "cuda")
    )
    assert on_card.error == pytest.approx(on_cpu.error, abs=0.002)
    np.testing.assert_allclose(on_card.fields, on_cpu.fields, atol=0.01)


# Last, since on torch 2.11 a failed capture leaves the allocator in a state that can fail later tests.
def test_a_failed_capture_warns_and_runs_eagerly(tiny):
    def with_a_wait(step):
        step.model.register_forward_hook(lambda *_: torch.cuda.current_stream().synchronize())
        return GraphedStep(step)

    with pytest.warns(UserWarning, match="runs eagerly"):
        _, state = train("lenet3", "network", tiny, with_a_wait, [0.01] * 6)
    torch.testing.assert_close(state, train("lenet3", "network", tiny, lambda step: step, [0.01] * 6)[1])

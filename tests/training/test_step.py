from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from shallowlib.data.augment import augment, draw_epoch
from shallowlib.training.hardware import Hardware, choose_hardware
from shallowlib.training.loop import Trainer
from shallowlib.training.recipes import make_recipe

CPU = Hardware(torch.device("cpu"))


def trainer_for(arch, hardware=CPU):
    return Trainer(arch, 2, 4, 0, make_recipe(arch, 2, "short"), hardware)


def plain_training(model, parameters, stage, data, batches, rates):
    optimiser = torch.optim.SGD(parameters, 1, stage.momentum, weight_decay=stage.weight_decay, nesterov=True)
    for draws, rate in zip(batches, rates, strict=True):
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        logits = model(augment(torch.from_numpy(data.images), draws).contiguous())
        F.cross_entropy(logits, torch.from_numpy(data.labels)[draws[:, 0]]).backward()
        optimiser.step()


def fast_training(step, batches, rates):
    for draws, rate in zip(batches, rates, strict=True):
        step.lr.fill_(rate)
        step(draws)


BATCHES, RATES = draw_epoch(130, 0).split(50), [0.02, 0.01, 0.03]


@pytest.mark.parametrize("arch", ["lenet3", "vgg5"])
def test_the_step_is_plain_sgd_with_nesterov_momentum(arch, tiny):
    trainer = trainer_for(arch)
    stage, plain = trainer.recipe.network, deepcopy(trainer.network).to(memory_format=torch.contiguous_format)
    plain_training(plain, plain.parameters(), stage, tiny.train, BATCHES, RATES)
    fast_training(trainer.step_for("network", stage, tiny.train), BATCHES, RATES)
    torch.testing.assert_close(trainer.network.state_dict(), plain.state_dict(), atol=2e-4, rtol=1e-3)


def test_shared_probes_learn_as_each_would_alone_and_leave_the_network_frozen(tiny):
    trainer = trainer_for("vgg16")
    fast_training(trainer.step_for("network", trainer.recipe.network, tiny.train), BATCHES, RATES)
    before, stage = deepcopy(trainer.network.state_dict()), trainer.recipe.probe
    alone = {layer: deepcopy(trainer.probed(layer)).eval() for layer in (2, 4, 7, 10, 13)}

    step = trainer.step_for("probe", stage, tiny.train)
    step.model.train()
    fast_training(step, BATCHES, RATES)

    torch.testing.assert_close(trainer.network.state_dict(), before, atol=0, rtol=0)
    for layer, model in alone.items():
        plain_training(model, model.readout.parameters(), stage, tiny.train, BATCHES, RATES)
        torch.testing.assert_close(trainer.readouts[layer].weight, model.readout.weight, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(("arch", "stage"), [("lenet3", "network"), ("vgg16", "network"), ("vgg16", "probe")])
def test_the_step_never_reads_a_value_back_from_the_device(arch, stage, tiny, monkeypatch):
    """What a CUDA graph needs. The meta device has no values, so `.item()` or a mask index raises there."""
    updates = []
    # PyTorch has no fused update for this device, so check what the kernel is given instead.
    monkeypatch.setattr(
        torch, "_fused_sgd_", lambda *lists, lr, **rest: updates.append([lr, *sum(lists, [])])
    )
    trainer = trainer_for(arch, Hardware(torch.device("meta")))
    step = trainer.step_for(stage, getattr(trainer.recipe, stage), tiny.train)
    step(BATCHES[0].to("meta"))
    (tensors,) = updates
    assert len(tensors) == 1 + 3 * len(step.parameters) and all(tensor.is_meta for tensor in tensors)

    class Peeking(nn.Module):
        def forward(self, logits):
            return logits * logits.max().item()

    step.model = nn.Sequential(step.model, Peeking())
    with pytest.raises(RuntimeError, match="meta"):
        step(BATCHES[0].to("meta"))


def test_global_switches_are_put_back():
    threads = torch.get_num_threads()
    with choose_hardware("cpu", threads=threads + 1).tuned():
        assert torch.get_num_threads() == threads + 1
        assert not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32
    assert torch.get_num_threads() == threads
    assert torch.tensor(1e-40) * 1 > 0


def test_a_model_may_set_cudnn_flags_of_its_own():
    with choose_hardware("cpu").tuned(), torch.backends.cudnn.flags(enabled=False):
        assert not torch.backends.cudnn.enabled


def test_the_users_precision_of_convolutions_is_put_back(monkeypatch):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(cudnn, "allow_tf32", True)
    cudnn.conv.fp32_precision = "ieee"
    with choose_hardware("cpu").tuned():
        assert not cudnn.allow_tf32
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == ("ieee", "tf32")


def test_a_missing_device_is_named():
    with pytest.raises(ValueError, match="no device 'cuda:99'; choose one of auto"):
        choose_hardware("cuda:99")

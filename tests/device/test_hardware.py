import subprocess
import sys
from copy import deepcopy

import pytest
import torch

import shallowlib as sl
from shallowlib.data.augment import draw_epoch
from shallowlib.device.hardware import Hardware, choose_hardware
from shallowlib.training.loop import Trainer
from shallowlib.training.recipes import make_recipe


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


@pytest.mark.slow
@pytest.mark.parametrize(
    "wish",
    [
        "torch.backends.fp32_precision = 'tf32'",
        "torch.set_float32_matmul_precision('high')",
        "torch.set_float32_matmul_precision('medium')",
    ],
)
def test_float32_is_exact_whatever_the_user_has_set(wish):
    """In a process of its own, since these switches cannot all be unset."""
    script = f"""
import torch
from shallowlib.device.hardware import choose_hardware
b = torch.backends
def switches():
    return [x.fp32_precision for x in (b.cudnn.conv, b.cuda.matmul, b.mkldnn.conv, b.mkldnn.matmul)]
{wish}
before = switches()
with choose_hardware("cpu").tuned():
    assert set(switches()) == {{"ieee"}} and not b.cuda.matmul.allow_tf32 and not b.cudnn.allow_tf32
assert switches() == before and "tf32" in before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(torch.cuda.device_count() > 0, reason="fakes a card")
def test_a_card_that_pytorch_cannot_use_gives_way_to_the_cpu(monkeypatch, tiny, tmp_path, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # as with an old driver
    run = sl.train("lenet3", 1, schedule="smoke", data=tiny, runs=tmp_path)
    assert run.record["provenance"]["sittings"][0]["device"] == "cpu"
    assert "Using the CPU, as PyTorch cannot use the graphics card" in capsys.readouterr().err
    with pytest.raises(ValueError, match="cannot use the graphics card.*CUDA 12.6"):
        choose_hardware("cuda")


def test_a_mac_never_gets_its_channels_last():
    images = torch.zeros(2, 3, 4, 4).contiguous(memory_format=torch.channels_last)
    assert Hardware(torch.device("mps")).lay_out(images).is_contiguous()
    assert not Hardware(torch.device("cpu")).lay_out(images).is_contiguous()


@pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs a Mac's GPU")
def test_a_step_on_a_mac_is_the_step_on_the_cpu(tiny):
    states = []
    for device in ("cpu", "mps"):
        trainer = Trainer(
            "vgg5", 4, 4, 0, make_recipe("vgg5", 4, "short"), choose_hardware(device, "float32")
        )
        trainer.network_step(tiny.train)(draw_epoch(100, 0).to(device))
        states.append(deepcopy(trainer.network).cpu().state_dict())
    torch.testing.assert_close(*states, atol=2e-4, rtol=1e-3)

"""Measure shallowlib beside the baseline, on an idle machine. Takes a quarter of an hour on a CPU.

    python benchmarks/compare.py [training] [head] [fidelity] ... [--write]

With --write, each table replaces the one in book/speed.md. Only `fidelity` needs CIFAR-100.
"""

import argparse
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path
from unittest import mock

import baseline
import numpy as np
import psutil
import torch
from torch import nn

import shallowlib as sl
from shallowlib.architectures import TITLES, blocks, multiply_adds
from shallowlib.data.augment import draw_epoch, scale
from shallowlib.data.dataset import Split, make_dataset
from shallowlib.device import narrow_head
from shallowlib.device.hardware import Hardware, choose_hardware
from shallowlib.runs.sitting import Watcher, make_trainer
from shallowlib.runs.spec import Spec
from shallowlib.runs.train import train_spec
from shallowlib.training.recipes import make_recipe
from shallowlib.training.step import Step

PAGE = Path(__file__).parents[1] / "book" / "speed.md"
NOT_MEASURED = "This machine has no CUDA card."
Call = Callable[[], object]


def random_images(count: int) -> Split:
    return Split(
        np.random.default_rng(0).integers(256, size=(count, 32, 32, 3), dtype=np.uint8),
        np.arange(count) % 100,
    )


def side_by_side(calls: Sequence[Call], rounds: int = 7, repeats: int = 4) -> list[float]:
    """Median seconds per call. The calls take turns, so that a noisy neighbour slows all of them alike."""

    def timed(call: Call) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / repeats

    times = [[timed(call) for call in calls] for _ in range(1 + rounds)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def stepping(step: Step) -> Call:
    take_step = step.hardware.accelerate(step)
    batches = cycle(draw_epoch(len(step.labels), 0).to(step.hardware.device).split(100))
    return lambda: take_step(next(batches))


def our_step(arch: str, d: int, split: Split, hardware: Hardware, schedule: str = "short") -> Call:
    return stepping(make_trainer(Spec.of(arch, d, 0, schedule), 100, hardware).network_step(split))


def table(header: str, rows: Sequence[Sequence[object]], note: str) -> str:
    lines = [
        header,
        "|".join(["---"] + ["--:"] * header.count("|")),
        *(" | ".join(map(str, row)) for row in rows),
    ]
    return "\n".join(f"| {line} |" for line in lines) + f"\n\n{note}"


def machine(hardware: Hardware) -> str:
    cores = psutil.cpu_count()
    return f"Measured on {hardware.describe()['name']} ({cores} CPU cores), with PyTorch {torch.__version__}."


def rates(plain: float, *ours: float, digits: int = 1) -> list[str]:
    """Images per second from seconds per step, and ours against the baseline."""
    return [
        f"{100 / plain:,.0f}",
        *(f"{100 / seconds:,.0f} ({plain / seconds:.{digits}f}×)" for seconds in ours),
    ]


def training() -> str:
    ours = choose_hardware("cpu", threads=1)
    split = random_images(50_000)
    rows = []
    square = torch.randn(2048, 2048).to(ours.dtype)
    with ours.tuned():
        peak = 2 * 2048**3 / min(side_by_side([lambda: square @ square], 1, 1)[0] for _ in range(10))
        for arch, d in [("lenet3", 6), ("vgg5", 8), ("lenet3", 42), ("vgg5", 32), ("vgg16", 8)]:
            steps = [baseline.training_step(arch, d, split), our_step(arch, d, split, ours)]
            plain, fast = side_by_side(steps, rounds=9)
            layers = blocks(arch, d)
            # Forward, and two products backward; the images need no gradient. Counted as direct
            # convolutions, so Winograd's can pass the peak.
            work = 200 * (3 * multiply_adds(layers, 100) - layers[0].weights * layers[0].conv_side ** 2)
            rows.append([f"{TITLES[arch]} d = {d}", *rates(plain, fast), f"{work / fast / peak:.0%}"])
    precision = ours.describe()["precision"]
    header = f"images per second, one core | baseline | ours ({precision}) | share of peak"
    return table(
        header,
        rows,
        f"The peak is one core's {precision} matrix product, {peak / 1e9:.0f} GFLOP/s. {machine(ours)}",
    )


def dense_head() -> AbstractContextManager[object]:
    return mock.patch.object(narrow_head, "pays", return_value=False)


def head() -> str:
    ours = choose_hardware("cpu", threads=1)
    split = random_images(50_000)
    rows = []
    with ours.tuned():
        for d in (4, 8, 32):
            with dense_head():
                steps = [our_step("vgg16", d, split, ours, "paper")]
            steps += [our_step("vgg16", d, split, ours, schedule) for schedule in ("paper", "short")]
            dense, narrowed, short = side_by_side(steps)
            times = (f"{1000 * seconds:.0f} ms" for seconds in (dense, narrowed))
            rows.append([f"d = {d}", *times, f"{dense / narrowed:.1f}×", f"{narrowed / short:.2f}×"])
    return table(
        "a step of a full VGG-16 | dense | narrowed | speed-up | cost of a short run's step",
        rows,
        machine(ours),
    )


def fidelity(steps: int = 2000) -> str:
    """The narrowed head beside the dense one, at the real size, on CIFAR-100.

    Two whole networks drift apart from any rounding, through their ReLUs and poolings. So the narrowed head
    learns from the features of the dense head's network, and is compared in its logits and in the gradient
    that it would send back.
    """
    hardware = choose_hardware("cpu", "float32", 1)
    stage = make_recipe("vgg16", 4, "paper").network
    split = sl.load_dataset().train
    with dense_head():
        step = make_trainer(Spec.of("vgg16", 4, 0, "paper"), 100, hardware).network_step(split)
    narrowed = make_trainer(Spec.of("vgg16", 4, 0, "paper"), 100, hardware).network.readout
    optimiser = torch.optim.SGD(
        narrowed.parameters(), stage.lr, stage.momentum, weight_decay=stage.weight_decay, nesterov=True
    )
    seen = {}
    worst = np.zeros(2)  # of the logits, and of the gradient
    rows = []

    def watch(module: nn.Module, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> None:
        inputs[0].retain_grad()
        seen.update(features=inputs[0], logits=logits)

    step.model.readout.register_forward_hook(watch)
    epochs = [draw_epoch(len(split.labels), 0, 0, epoch) for epoch in range(steps // 500)]
    batches = torch.cat(epochs).split(100)
    with hardware.tuned():
        for done, draws in enumerate(batches, 1):
            step(draws)
            features = seen["features"].detach().requires_grad_()
            logits = narrowed(features)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, step.labels[draws[:, 0]]).backward()
            optimiser.step()
            pairs = (logits, seen["logits"]), (features.grad, seen["features"].grad)
            worst = np.maximum(worst, [((a - b).norm() / b.norm()).item() for a, b in pairs])
            if done in (1, steps // 4, steps):
                witness = narrow_head.describe(narrowed, narrow_head.DEPTH)["witness"]
                rows.append([f"{done:,}", *(f"{x:.0e}" for x in (*worst, witness))])
    note = f"VGG-16 at d = 4 on CIFAR-100, the paper's recipe, float32, depth {narrow_head.DEPTH}."
    return table("largest relative difference up to step | logits | gradient sent back | witness", rows, note)


class Direct(Hardware):
    """Trains with PyTorch's own convolutions."""

    for_training = Hardware.autocast


def float32() -> str:
    ours = choose_hardware("cpu", "float32", 1)
    split = random_images(50_000)
    rows = []
    with ours.tuned():
        for arch, d in [("lenet3", 18), ("lenet3", 42), ("vgg5", 32), ("vgg5", 64), ("vgg16", 32)]:
            steps = [our_step(arch, d, split, hardware) for hardware in (Direct(ours.device), ours)]
            seconds = side_by_side([baseline.training_step(arch, d, split), *steps], repeats=2)
            rows.append([f"{TITLES[arch]} d = {d}", *rates(*seconds)])
    return table(
        "images per second, one core | baseline | ours, direct | ours, Winograd", rows, machine(ours)
    )


@torch.no_grad()
def filters() -> str:
    hardware = choose_hardware("cpu", "float32", 1)
    split = random_images(10_000)
    *body, _, readout = sl.build_model("vgg5", 64).eval().to(memory_format=torch.channels_last)
    network = nn.Sequential(*body)
    labels = torch.from_numpy(split.labels)
    with hardware.tuned():
        start = time.perf_counter()
        features = torch.cat(
            [network(scale(batch)) for batch in torch.from_numpy(split.images).split(100)]
        ).contiguous()
        one_pass = time.perf_counter() - start
        one_filter, ours = side_by_side(
            [
                lambda: sl.find_clusters(
                    baseline.silenced_matrix(features.flatten(1), labels, readout.weight, slice(4))
                ),
                lambda: [
                    sl.find_clusters(matrix) for matrix in sl.field_matrices(features, labels, readout.weight)
                ],
            ],
            repeats=1,
        )
    cases = [
        ("from the test images", 512 * (one_pass + one_filter), one_pass + ours),
        ("from their stored features", 512 * one_filter, ours),
    ]
    rows = [[name, f"{slow:,.0f} s", f"{fast:.2f} s", f"{slow / fast:,.0f}×"] for name, slow, fast in cases]
    note = "VGG-5 at d = 64, 10,000 images, one core. One filter's pass was timed, and multiplied by 512. "
    return table(
        "matrices and clusters of 512 filters | a pass per filter | ours | speed-up",
        rows,
        note + machine(hardware),
    )


def sweep() -> str:
    def seconds(jobs: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "plan.toml").write_text(
                '[[runs]]\narch = "lenet3"\nd = 6\nseed = [0, 1]\nepochs = 150'
            )
            options = ["--data=shapes", "--runs=runs", "--device=cpu", f"--jobs={jobs}"]
            start = time.perf_counter()
            command = [sys.executable, "-m", "shallowlib", "sweep", "plan.toml", *options]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

    one, two = seconds(1), seconds(2)
    rows = [
        ["two runs of LeNet-3 d = 6, 6,000 steps each", f"{one:.0f} s", f"{two:.0f} s", f"{one / two:.2f}×"]
    ]
    note = f"The whole command, start-up included, timed once. {machine(choose_hardware('cpu'))}"
    return table("a sweep | one core | two cores | speed-up", rows, note)


def _resident_bytes(arch: str, d: int) -> list[int]:
    """Peak memory in each of six short epochs and then to the end, with a CIFAR-100's worth of images held."""
    held = random_images(60_000)
    process = psutil.Process()
    peaks = [0]
    data = make_dataset("random", held.select(np.arange(200)), held.select(np.arange(100)))

    def watch() -> None:
        while True:
            peaks[-1] = max(peaks[-1], process.memory_info().rss)
            time.sleep(0.005)

    def after_epoch() -> bool:
        peaks.append(process.memory_info().rss)
        return False

    threading.Thread(target=watch, daemon=True).start()
    watcher = Watcher(should_pause=after_epoch)
    with tempfile.TemporaryDirectory() as folder:
        spec = Spec.of(arch, d, schedule="paper", epochs=6)
        train_spec(spec, data, Path(folder), choose_hardware("cpu", threads=1), watcher)
    return [*peaks[:6], max(peaks)]


def memory() -> str:
    rows = []
    for arch, d in [("lenet3", 42), ("vgg5", 64), ("vgg16", 64)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            peaks = pool.submit(_resident_bytes, arch, d).result()
        rows.append([f"{TITLES[arch]} d = {d}", *(f"{peaks[index] / 1e9:.2f} GB" for index in (1, 3, 5, -1))])
    note = "The widest full networks, in epochs of two batches, with 60,000 images held in memory. "
    return table(
        "peak memory | epoch 2 | epoch 4 | epoch 6 | whole run", rows, note + machine(choose_hardware("cpu"))
    )


def precision_of(name: str) -> str:
    """What trained a run. By default that depends on the chip, so its recipe does not tell."""
    sittings = sl.load_run(name).record["provenance"]["sittings"]
    return " and ".join(sorted({sitting["precision"] for sitting in sittings}))


def precision() -> str:
    results = sl.load_results().query("arch == 'lenet3' and d == 6 and schedule == 'short'")
    results = results.query("dataset == 'cifar100' and variant in ['', 'precision=float32']")
    rows = []
    for name, runs in results.groupby(results["id"].map(precision_of)):
        error, noise = runs["error"], runs["noise"]
        means = f"{error.mean():.3f} ± {error.std():.3f}", f"{noise.mean():.0f} ± {noise.std():.0f}"
        rows.append([name, len(runs), *means])
    return table(
        "precision | runs | test error | noise",
        rows,
        "The published short runs of LeNet-3 at d = 6: means ± the standard deviation between seeds.",
    )


def gpu() -> str:
    if not torch.cuda.is_available():
        return NOT_MEASURED
    hardware = choose_hardware("cuda")
    split = random_images(50_000)
    rows = []
    for arch, d in [("lenet3", 6), ("vgg16", 16)]:
        counts = [count for count in (0, 2, 4, 8, 16) if count <= psutil.cpu_count()]
        plain = {
            n: side_by_side([baseline.training_step(arch, d, split, "cuda", n)], 3, 100)[0] for n in counts
        }
        workers = min(plain, key=plain.get)
        with hardware.tuned():
            (ours,) = side_by_side([our_step(arch, d, split, hardware)], 5, 200)
        rows.append(
            [
                f"{TITLES[arch]} d = {d}",
                f"{100 / plain[workers]:,.0f} ({workers} workers)",
                f"{100 / ours:,.0f} ({plain[workers] / ours:.1f}×)",
            ]
        )
    return table("images per second | baseline | ours", rows, machine(hardware))


def main() -> None:
    parts = {
        part.__name__: part
        for part in (training, head, fidelity, float32, filters, sweep, memory, precision, gpu)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="the tables to measure (default: all)")
    parser.add_argument("--write", action="store_true", help="update book/speed.md")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no table {unknown.pop()}; choose among {', '.join(parts)}")
    for name in args.parts or parts:
        text = parts[name]()
        print(text, end="\n\n", flush=True)
        if args.write and text != NOT_MEASURED:  # a table from another machine stays
            before, _, after = re.split(f"<!-- /?{name} -->", PAGE.read_text(encoding="utf-8"))
            PAGE.write_text(f"{before}<!-- {name} -->\n\n{text}\n\n<!-- /{name} -->{after}", encoding="utf-8")


if __name__ == "__main__":
    main()

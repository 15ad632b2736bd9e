"""``python -m shallowlib.questions``: compute the read-out experiments that ``results/questions`` lacks."""

from ..data.sources import load_dataset
from ..device.hardware import choose_hardware
from ..questions.readouts import study
from ..questions.stored import FORMAT, folder
from ..runs.provenance import provenance
from ..runs.store import load_run
from .errors import Arguments, Parser, guarded

# The `short` runs of seed 0. The wider ones are published without weights, so you need your own.
RUNS = [("lenet3", 6), ("lenet3", 18), ("lenet3", 42), ("vgg5", 8), ("vgg5", 16), ("vgg16", 8)]


@guarded
def main(arguments: Arguments) -> None:
    Parser(
        prog="python -m shallowlib.questions", description="Compute what results/questions lacks."
    ).parse_args(arguments)
    data, hardware = load_dataset(), choose_hardware("cpu", "float32")
    if data.name != "cifar100":
        raise ValueError(f"These experiments are on CIFAR-100, not {data.name}; unset SHALLOWLIB_DATA.")
    folder().mkdir(exist_ok=True)
    for arch, d in RUNS:
        if not (path := folder() / f"{arch}-d{d}.json").exists():
            with hardware.tuned():
                result = study(load_run(arch, d), data) | {"provenance": provenance() | hardware.describe()}
            FORMAT.write(path, result)
            print(path, flush=True)

"""From a trained network to the content of its record."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..filters.clusters import THRESHOLD
from ..filters.statistics import layer_statistics, statistics_by_threshold
from ..training.checkpoint import serialise
from ..training.loop import Diverged, Trainer
from ..training.measure import measure
from .record import ARRAYS, WEIGHTS, pack_arrays
from .spec import REVISION, Spec
from .splits import Splits

# The factors of an early layer are megabytes, so a record keeps a few of its finished matrices instead.
EARLY_LAYER, EARLY_FILTERS = 2, 8


def describe_run(name: str, spec: Spec, data: Dataset, splits: Splits, trainer: Trainer) -> dict[str, Any]:
    """The record of a run before it is measured, which is all that a failed run leaves."""
    recipe, history = spec.recipe, trainer.history
    summary = {
        "id": name,
        "arch": spec.arch,
        "d": spec.d,
        "seed": spec.seed,
        "schedule": spec.schedule,
        "dataset": data.name,
        "variant": spec.variant,
        "epochs": recipe.network.epochs if recipe.network else 0,
        "status": "failed",
        **dict.fromkeys(["error", "validation_error", "network_error"]),
        **dict.fromkeys(layer_statistics([])),
        "parameters": None,
        "classes": len(splits.class_names),
        "fingerprint": data.fingerprint,
        "revision": REVISION,
    }
    return {
        "identity": spec.identity(data.fingerprint),
        "summary": summary,
        "failure": None,
        "recipe": asdict(recipe),
        "statistics": {},
        "probes": {},
        "curves": {
            "loss": history["network"],
            "probe_loss": history["probe"],
            "split": "validation" if splits.validation else "test",
            "points": history["curve"],
        },
        "class_names": list(splits.class_names),
        "provenance": {
            "seconds": round(sum(sitting["seconds"] for sitting in history["sittings"]), 2),
            "sittings": history["sittings"],
        },
    }


def measure_run(record: dict[str, Any], splits: Splits, trainer: Trainer) -> dict[str, bytes]:
    """Fill in ``record`` from the test images, and return the files that go beside it."""
    recipe, hardware = trainer.recipe, trainer.exact
    whole = measure(trainer.network, splits.test, hardware)
    probes = {layer: measure(trainer.probed(layer), splits.test, hardware) for layer in recipe.probed_layers}
    if not all(found.finite for found in (whole, *probes.values())):
        raise Diverged("the weights or the features overflowed in the last epoch")
    model = trainer.probed(recipe.measured_layer) if probes else trainer.network
    found = probes.get(recipe.measured_layer, whole)

    record["probes"] = {
        str(layer): {"error": probe.error, "statistics": statistics_by_threshold(probe.factors)}
        for layer, probe in probes.items()
    }
    record["statistics"] = statistics_by_threshold(found.factors)
    record["summary"].update(
        record["statistics"][str(THRESHOLD)],
        status="finished",
        error=found.error,
        network_error=whole.error if recipe.network else None,
        validation_error=measure(model, splits.validation, hardware).error if splits.validation else None,
        parameters=sum(parameter.numel() for parameter in model.parameters()),
    )
    arrays = {
        "class_means": found.factors.class_means,
        "weight": found.factors.weight,
        "confusion": found.confusion,
    }
    if EARLY_LAYER in probes and recipe.measured_layer != EARLY_LAYER:
        early = probes[EARLY_LAYER].factors
        matrices = [early.matrix(index) for index in range(min(EARLY_FILTERS, len(early)))]
        arrays["layer2_fields"] = np.array(matrices, dtype=np.float16)
    return {ARRAYS: pack_arrays(arrays), WEIGHTS: serialise(model.state_dict())}

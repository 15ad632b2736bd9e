"""Verdicts on made-up records: ones that say what the paper says, then doctored one number at a time."""

from pathlib import Path

import numpy as np
import pytest

from shallowlib.filters.statistics import THRESHOLDS, layer_statistics
from shallowlib.paper.claims import judge
from shallowlib.paper.published import RESULTS
from shallowlib.runs.record import Run
from shallowlib.runs.spec import REVISION


def made_up(arch, d, seed=0, schedule="paper", **changes):
    row, wobble = RESULTS[arch][d], 1 + (seed - 1) / 1000
    summary = {
        **{"arch": arch, "d": d, "seed": seed, "schedule": schedule, "dataset": "cifar100", "variant": ""},
        **{"status": "finished", "revision": REVISION, "fingerprint": "0"},
        **dict.fromkeys(["error", "network_error", "validation_error"], row.error * wobble),
        **{"noise": row.noise * wobble, "noise_std": row.noise, "clusters": 2.88, "cluster_size": 2.62},
        **{"negatives": 5000 / d if arch == "lenet3" else 0.0, "negatives_in_cluster_rows": 0.31},
    } | changes
    record = {
        "summary": summary,
        "statistics": {str(threshold): {"noise": summary["noise"]} for threshold in THRESHOLDS},
        "probes": {
            str(n): {"statistics": {"0.3": {"noise": 900 / n, "negatives": 500}}} for n in (2, 4, 7, 10)
        },
    }
    run = Run(Path(), "user", record)
    run.__dict__["_arrays"] = {"class_means": np.eye(2)[:, None], "weight": np.eye(2)[:, None]}
    return run


def the_paper(schedule="paper"):
    runs = [made_up(arch, d, seed, schedule) for arch in RESULTS for d in RESULTS[arch] for seed in range(3)]
    variants = ("output_bias", "validation=0.2")
    return runs + [
        made_up("lenet3", 6, seed, schedule, variant=name) for name in variants for seed in range(3)
    ]


def verdicts(runs):
    return {claim.id: claim.verdict for claim in judge(runs)}


def having(verdict, runs):
    return {name for name, found in verdicts(runs).items() if found == verdict}


def test_the_papers_own_numbers_bear_out_its_claims_but_for_the_error_going_to_zero():
    # `order` is measured on the arrays, which are not made up here.
    assert having("not reproduced", the_paper()) - {"order"} == {f"error-to-zero-{arch}" for arch in RESULTS}
    assert having("not tested", the_paper()) == {"deeper-heads", "gpu-width"}
    assert having("inconclusive", the_paper()) == set()


@pytest.mark.parametrize(
    ("claim", "arch", "d", "variant", "key", "value"),
    [
        ("error-values-lenet3", "lenet3", 6, "", "error", 0.65),
        ("noise-values-vgg5", "vgg5", 8, "", "noise", 500),
        ("error-law-vgg5", "vgg5", 64, "", "error", 0.34),
        ("noise-law-vgg16", "vgg16", 64, "", "noise", 150),
        ("error-exponent-depth", "vgg16", 64, "", "error", 0.15),
        ("noise-exponent-depth", "lenet3", 42, "", "noise", 50),
        ("small-clusters", "lenet3", 42, "", "cluster_size", 4),
        ("negatives-fall", "lenet3", 42, "", "negatives", 2000),
        ("negatives-in-cluster-rows", "lenet3", 42, "", "negatives_in_cluster_rows", 0.1),
        ("no-negatives-vgg5", "vgg5", 16, "", "negatives", 30),
        ("saturation", "vgg16", 8, "", "network_error", 0.4),
        ("noise-spread", "vgg16", 8, "", "noise_std", 20),
        ("output-bias", "lenet3", 6, "output_bias", "error", 0.59),
        ("validation", "lenet3", 6, "validation=0.2", "validation_error", 0.59),
    ],
)
def test_a_doctored_number_flips_its_verdict(claim, arch, d, variant, key, value):
    runs = the_paper()
    assert verdicts(runs)[claim] == "reproduced"
    for summary in (run.record["summary"] for run in runs):
        if (summary["arch"], summary["d"], summary["variant"]) == (arch, d, variant):
            summary[key] = value + summary["seed"] * value / 1000
    assert verdicts(runs)[claim] == "not reproduced"


def test_doctored_probes_and_thresholds_flip_theirs():
    runs = the_paper()
    for run in runs:
        run.record["probes"]["2"]["statistics"]["0.3"]["noise"] = 1
        run.record["statistics"]["0.6"]["noise"] = run.summary["d"]
    flipped = having("not reproduced", runs) - having("not reproduced", the_paper())
    assert flipped == {"early-layers", "noise-falls-with-layer", "threshold"}


@pytest.mark.parametrize(
    ("links", "verdict"), [([(0, 1)], "reproduced"), ([(0, 1), (1, 2), (1, 3), (2, 3)], "not reproduced")]
)
def test_the_order_is_judged_by_clustering_backwards(links, verdict):
    matrix = np.eye(4)
    matrix[0, 3] = 1
    for i, j in links:
        matrix[i, j] = matrix[j, i] = 1
    run = made_up("lenet3", 6, **layer_statistics([matrix]))
    run.__dict__["_arrays"] = {"class_means": matrix[:, None], "weight": np.eye(4)[:, None]}
    assert verdicts([run])["order"] == verdict


def test_short_runs_give_trends_and_settle_only_the_controls():
    found = verdicts(the_paper("short"))
    assert having("reproduced", the_paper("short")) == {"output-bias", "validation"}
    assert "not reproduced" not in found.values()
    assert (found["error-law-vgg5"], found["error-values-vgg5"]) == ("trend only", "not tested")


def test_a_result_within_its_uncertainty_of_the_bound_is_inconclusive():
    assert verdicts([made_up("lenet3", 6, error=0.613 + 0.018)])["error-values-lenet3"] == "inconclusive"


@pytest.mark.parametrize(
    "other",
    [
        {"variant": "lr=0.1"},
        {"dataset": "shapes"},
        {"status": "failed"},
        {"revision": 0},
        {"schedule": "smoke"},
    ],
)
def test_other_runs_do_not_count(other):
    assert judge([made_up("lenet3", d, **other) for d in (3, 6, 12)]) == judge([])


def test_a_layer_with_no_live_filter_is_judged_without_a_crash():
    runs = [made_up("lenet3", d, **layer_statistics([])) for d in RESULTS["lenet3"]]
    assert verdicts(runs)["noise-values-lenet3"] == "not reproduced"

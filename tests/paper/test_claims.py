"""Verdicts on made-up records: ones that say what the paper says, then doctored one number at a time."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import shallowlib as sl
from shallowlib._files import project_root
from shallowlib.book import verdicts as shown
from shallowlib.filters.statistics import THRESHOLDS, layer_statistics
from shallowlib.paper.headlines import HEADLINES
from shallowlib.paper.published import RESULTS
from shallowlib.paper.rules import CLAIMS
from shallowlib.paper.rules.filters import louder_rows
from shallowlib.runs.record import Run
from shallowlib.runs.spec import REVISION

BY_ID = {claim.id: claim for claim in CLAIMS}


def layer_of(*matrices):
    """A layer whose filters have these field matrices."""
    identity = np.eye(len(matrices[0]))
    return sl.Layer(np.stack(matrices, 1), np.stack([identity] * len(matrices), 1), identity)


def with_filters(run, *matrices):
    run.__dict__.update(vars(layer_of(*matrices)))
    return run


def made_up(arch, d, seed=0, schedule="paper", like=None, **changes):
    row, wobble = RESULTS[like or arch][d], 1 + (seed - 1) / 1000
    summary = {
        **{"arch": arch, "d": d, "seed": seed, "schedule": schedule, "dataset": "cifar100", "variant": ""},
        **{"status": "finished", "revision": REVISION, "fingerprint": "0"},
        **dict.fromkeys(["error", "network_error", "validation_error"], row.error * wobble),
        **{"noise": row.noise * wobble, "noise_std": row.noise, "clusters": 2.88, "cluster_size": 2.62},
        **{"negatives": 5000 / d if arch == "lenet3" else 0.0, "negatives_in_cluster_rows": 0.31},
        **{"filters": 8 * d, "dead": 0},
    } | changes
    filters = {key: summary[key] for key in ("filters", "dead")}

    def statistics(noise):
        return {"noise": noise, "noise_std": (noise or 0) / 2, "negatives": 500, **filters}

    record = {
        "identity": {key: summary[key] for key in ("arch", "d", "seed", "schedule", "variant")},
        "summary": summary,
        "recipe": {"measured_layer": 10},
        "statistics": {str(threshold): statistics(summary["noise"]) for threshold in THRESHOLDS},
        "probes": {str(n): {"statistics": {"0.3": statistics(900 / n)}} for n in (2, 4, 7, 10)},
    }
    return with_filters(Run(Path(), "user", record), np.eye(2))


def the_paper(schedule="paper"):
    runs = [made_up(arch, d, seed, schedule) for arch in RESULTS for d in RESULTS[arch] for seed in range(5)]
    variants = ("output_bias", "validation=0.2")
    runs += [made_up("lenet3", 6, seed, schedule, variant=name) for name in variants for seed in range(3)]
    return runs + [
        made_up("lenet5", 6, 0, schedule, "lenet3", network_error=0.57),
        made_up("vgg6", 64, 0, schedule, "vgg5", network_error=0.29),
    ]


def verdict(id, runs):
    return BY_ID[id].judge(runs)["verdict"]


def having(table, wanted):
    return set(table.id[table.verdict == wanted])


@pytest.mark.slow
def test_the_papers_own_numbers_bear_out_its_claims_and_leave_the_floor_open():
    # `order` sets the arrays against the summary, so it has a test in which the two agree.
    table = sl.paper.claims(the_paper()).query("id != 'order'")
    # The paper's noise of VGG-16 bends by about as much as the rule allows.
    still_open = {"error-to-zero-lenet3", "error-to-zero-vgg5", "noise-bend-vgg16"}
    assert having(table, "inconclusive") == still_open
    assert having(table, "not tested") == {"gpu-width"}
    assert len(having(table, "reproduced")) == len(table) - 4


@pytest.mark.parametrize(
    ("claim", "arch", "d", "variant", "key", "value"),
    [
        ("error-values-lenet3", "lenet3", 6, "", "error", 0.65),
        ("noise-values-vgg5", "vgg5", 8, "", "noise", 500),
        ("error-law-vgg5", "vgg5", 64, "", "error", 0.22),
        ("noise-law-vgg16", "vgg16", 64, "", "noise", 150),
        ("error-exponent-depth", "vgg16", 64, "", "error", 0.15),
        ("noise-exponent-depth", "lenet3", 42, "", "noise", 50),
        ("small-clusters", "lenet3", 42, "", "cluster_size", 4),
        ("negatives-fall", "lenet3", 42, "", "negatives", 50),
        ("negatives-in-cluster-rows", "lenet3", 42, "", "negatives_in_cluster_rows", 0.1),
        ("error-bend-lenet3", "lenet3", 12, "", "error", 0.58),
        ("noise-bend-vgg5", "vgg5", 32, "", "noise", 80),
        ("saturation", "vgg16", 64, "", "network_error", 0.4),
        ("noise-spread", "vgg16", 8, "", "noise_std", 20),
        ("output-bias", "lenet3", 6, "output_bias", "error", 0.59),
        ("validation", "lenet3", 6, "validation=0.2", "validation_error", 0.59),
        ("deeper-heads", "vgg6", 64, "", "network_error", 0.33),
        ("deeper-heads", "lenet5", 6, "", "network_error", 0.4),
    ],
)
def test_a_doctored_number_flips_its_verdict(claim, arch, d, variant, key, value):
    runs = the_paper()
    assert verdict(claim, runs) == "reproduced"
    for summary in (run.record["summary"] for run in runs):
        if (summary["arch"], summary["d"], summary["variant"]) == (arch, d, variant):
            summary[key] = value + summary["seed"] * value / 1000
    assert verdict(claim, runs) == "not reproduced"


@pytest.mark.parametrize("claim", ["early-layers", "noise-falls-with-layer", "threshold"])
def test_doctored_probes_and_thresholds_flip_theirs(claim):
    runs = the_paper()
    for run in runs:
        run.record["probes"]["2"]["statistics"]["0.3"].update(noise=1, noise_std=1)
        run.record["statistics"]["0.6"].update(noise=run.summary["d"], noise_std=1)
    assert verdict(claim, runs) == "not reproduced"


@pytest.mark.parametrize(("floor", "expected"), [(0, "reproduced"), (0.3, "not reproduced")])
def test_a_clear_floor_or_none_is_judged(floor, expected):
    runs = [made_up("lenet3", d, error=floor + 2 * d**-1.1) for d in RESULTS["lenet3"]]
    assert verdict("error-to-zero-lenet3", runs) == expected


@pytest.mark.parametrize("claim", [claim for claim in CLAIMS if claim.bounds], ids=lambda claim: claim.id)
def test_the_printed_rule_has_every_bound_that_is_applied(claim):
    for name in claim.bounds:
        other = replace(claim, bounds=claim.bounds | {name: 77})
        before, after = (row["rule"] + row["why"] for row in (claim.judge([]), other.judge([])))
        assert "77" in after and "77" not in before


@pytest.mark.parametrize(
    ("links", "expected"), [([(0, 1)], "reproduced"), ([(0, 1), (1, 2), (1, 3), (2, 3)], "not reproduced")]
)
def test_the_order_is_judged_by_clustering_backwards(links, expected):
    matrix = np.eye(4)
    matrix[0, 3] = 1
    for i, j in links:
        matrix[i, j] = matrix[j, i] = 1
    runs = [with_filters(made_up("lenet3", 6, seed, **layer_statistics([matrix])), matrix) for seed in (0, 1)]
    assert verdict("order", runs) == expected
    assert verdict("order", runs[:1]) == "inconclusive"


@pytest.mark.parametrize(
    ("negative_filters", "expected"), [(0, "reproduced"), (10, "inconclusive"), (25, "not reproduced")]
)
def test_no_negatives_is_read_as_the_mean_and_as_the_median_filter(negative_filters, expected):
    matrices = [2 * np.eye(3) - 1] * negative_filters + [np.eye(3)] * (30 - negative_filters)
    run = with_filters(made_up("vgg5", 64, **layer_statistics(matrices)), *matrices)
    assert verdict("no-negatives-vgg5", [run]) == expected


def test_validation_within_our_bound_but_not_the_papers_is_inconclusive():
    runs = [made_up("lenet3", 6, seed, variant="validation=0.2", validation_error=0.623) for seed in range(3)]
    row = BY_ID["validation"].judge(runs)
    assert row["verdict"] == "inconclusive" and "not within one standard deviation" in row["why"]


def test_the_control_counts_only_columns_outside_the_clusters():
    rng = np.random.default_rng(0)
    matrices = [np.clip(rng.normal(0, 0.5, (12, 12)), -1, 1) for _ in range(4)]
    signs = {True: [], False: []}
    for matrix in matrices:
        members = sum(sl.find_clusters(matrix / matrix.max()).clusters, [])
        for (i, j), value in np.ndenumerate(matrix / matrix.max()):
            if j not in members:
                signs[i in members].append((value >= 0.3, value <= -0.3))
    expected = np.mean(signs[True], 0) / np.mean(signs[False], 0)
    np.testing.assert_allclose(louder_rows([layer_of(*matrices)]), expected)


@pytest.mark.parametrize(
    "claim", ["early-layers", "noise-falls-with-layer", "saturation", "no-negatives-vgg16"]
)
def test_a_thin_network_neither_bears_out_nor_refutes_a_claim_about_the_widest(claim):
    thin, wide = made_up("vgg16", 16), made_up("vgg16", 64)
    assert verdict(claim, [thin]) == "trend only"
    thin.record["probes"]["2"]["statistics"]["0.3"].update(noise=1, noise_std=1)
    thin.record["summary"].update(network_error=0.1, negatives=6)
    with_filters(thin, 2 * np.eye(3) - 1)
    row = BY_ID[claim].judge([thin])
    assert row["verdict"] == "inconclusive" and "d = 64, which was not run" in row["why"]
    assert verdict(claim, [thin, wide]) == "reproduced"


@pytest.mark.parametrize("arch", ["vgg5", "vgg16"])
def test_a_width_that_we_chose_is_not_called_the_papers(arch):
    row = BY_ID[f"no-negatives-{arch}"].judge([made_up(arch, 16)])
    assert "the claim is judged at d = 64" in row["why"]
    assert "The paper names no width" in row["changed"]


def test_seeds_that_scatter_more_than_the_papers_weaken_a_verdict():
    def judged(errors):
        return verdict(
            "error-values-vgg5", [made_up("vgg5", 8, seed, error=e) for seed, e in enumerate(errors)]
        )

    assert judged([0.495, 0.496, 0.497]) == "reproduced"
    assert judged([0.466, 0.496, 0.526]) == "inconclusive"
    assert (
        judged([0.513, 0.513, 0.513]) == "inconclusive"
    )  # and seeds that agree by luck do not strengthen it


def test_the_rules_and_the_chapters_fit_the_same_exponent_with_the_same_scatter():
    runs = [sl.load_run("lenet3", d, seed=seed) for d in (3, 6, 12) for seed in range(3)]
    results = sl.load_results(runs)
    fit = sl.fit_scaling(results, "noise", sigma=sl.paper.scatter(results, "noise"))
    said = f"exponent {fit.exponent:.3f} ± {1.645 * fit.exponent_error:.3f}"
    assert BY_ID["noise-law-lenet3"].judge(runs)["ours"].startswith(said)


def test_the_miss_is_the_distance_from_the_fitted_line():
    table = sl.paper.table("vgg16")
    misses = table.noise / sl.fit_scaling(table, "noise")(table.index) - 1
    assert f"{misses[misses.abs().idxmax()]:+.1%}" in BY_ID["noise-bend-vgg16"].paper


def test_the_errors_bend_is_a_difference_as_its_bound_is():
    table = sl.paper.table("vgg5")
    misses = table.error - sl.fit_scaling(table, "error")(table.index)
    d = misses.abs().idxmax()
    text = BY_ID["error-bend-vgg5"].paper
    assert f"is {misses[d]:+.3f} ±" in text and text.endswith(f"(d = {d})")


def test_the_whole_networks_error_is_judged_beside_the_probes():
    row = BY_ID["error-values-vgg16"].judge([made_up("vgg16", 4, error=0.65)])
    assert row["verdict"] == "not reproduced" and row["whole"].endswith("would be: reproduced.")


def test_each_check_is_under_one_main_claim():
    assert all(sum(headline.covers(claim.id) for headline in HEADLINES) == 1 for claim in CLAIMS)


@pytest.mark.parametrize("y", ["error", "noise"])
def test_a_main_claim_on_what_the_paper_measured_holds_all_three_tables(y):
    (headline,) = (one for one in HEADLINES if one.id == y)
    assert all(headline.covers(f"{y}-{kind}-{arch}") for kind in ("values", "law") for arch in RESULTS)


def test_a_verdict_on_a_table_says_how_much_of_it_was_run():
    runs = [made_up("vgg16", d) for d in RESULTS["vgg16"]]
    part, whole = (BY_ID["noise-values-vgg16"].judge(some)["why"] for some in (runs[:1], runs))
    assert "1 of its 5 widths" in part and "of its" not in whole


def test_the_verdict_follows_the_printed_probe_and_the_scaled_one_is_reported():
    runs = [made_up("vgg16", d, error=0.9) for d in (4, 8, 64)]
    assert BY_ID["saturation"].judge(runs)["scaled"] == ""
    for run in runs[1:]:
        statistics = {"0.3": {"noise": 77, "negatives": 0}}
        run.record["scaled_probes"] = {
            "10": {"error": run.summary["network_error"], "statistics": statistics}
        }
        run.__dict__["scaled"] = layer_of(np.eye(2))
    row = BY_ID["saturation"].judge(runs)
    assert row["verdict"] == "not reproduced"
    assert "d = 8, 64 with 1 seed" in row["scaled"] and row["scaled"].endswith("would be: reproduced.")
    assert BY_ID["noise-values-vgg16"].judge(runs)["scaled"].startswith("77 (d = 8), 77 (d = 64)")


def test_a_scaled_result_that_pools_families_names_them_all():
    runs = [sl.load_run(arch, d, schedule="paper") for arch, d in [("lenet3", 3), ("vgg16", 4)]]
    row = BY_ID["order"].judge(runs)
    assert "LeNet-3" in row["coverage"] and f"({row['coverage']})" in row["scaled"]


@pytest.mark.parametrize(
    ("lenet5", "vgg6", "expected"),
    [(0.57, 0.29, "trend only"), (0.57, 0.33, "inconclusive"), (0.57, 0.305, "inconclusive")]
    + [(0.65, 0.29, "not reproduced")],
)
def test_deeper_heads_with_the_vggs_at_the_short_schedule(lenet5, vgg6, expected):
    runs = [made_up("lenet3", 6), made_up("lenet5", 6, like="lenet3", network_error=lenet5)]
    runs += [made_up("vgg5", 64, 0, "short"), made_up("vgg6", 64, 0, "short", "vgg5", network_error=vgg6)]
    assert verdict("deeper-heads", runs) == expected


@pytest.mark.slow
def test_short_runs_give_trends_and_settle_only_the_controls():
    table = sl.paper.claims(the_paper("short"))
    assert having(table, "reproduced") == {"output-bias", "validation"}
    assert not having(table, "not reproduced")
    assert "error-law-vgg5" in having(table, "trend only") and "error-values-vgg5" in having(
        table, "not tested"
    )


def test_a_claim_that_only_short_runs_cover_says_what_it_needs():
    runs = [made_up("vgg5", d, 0, "short") for d in (8, 16, 32, 64)]
    runs += [made_up("vgg5", d) for d in (8, 16, 32)]
    assert BY_ID["error-to-zero-vgg5"].judge(runs)["why"] == (
        "It needs full runs of VGG-5 at 4 of the paper's widths, and only short runs cover it."
    )


def test_a_trend_whose_value_is_far_off_says_so():
    runs = [made_up("vgg16", d, 0, "short", noise=1000 * d**-0.4) for d in (4, 8, 16, 32)]
    row = BY_ID["noise-law-vgg16"].judge(runs)
    assert row["verdict"] == "trend only" and "-0.40, is not within 25% of the paper's -1.32" in row["why"]


def test_a_result_within_its_uncertainty_of_the_bound_is_inconclusive():
    assert verdict("error-values-lenet3", [made_up("lenet3", 6, error=0.613 + 0.018)]) == "inconclusive"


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
    assert sl.paper.claims([made_up("lenet3", d, **other) for d in (3, 6, 12)]).equals(sl.paper.claims([]))


def test_a_run_given_three_times_is_not_three_seeds():
    runs = [made_up("lenet3", 6, variant="validation=0.2")] * 3
    assert "validation" in having(sl.paper.claims(runs), "not tested")


@pytest.mark.slow
def test_layers_with_no_live_filter_are_judged_without_a_crash():
    dead = np.zeros((2, 2))
    runs = [
        with_filters(made_up(a, d, **layer_statistics([dead])), dead) for a in RESULTS for d in RESULTS[a]
    ]
    assert {f"noise-values-{arch}" for arch in RESULTS} <= having(sl.paper.claims(runs), "not reproduced")


def test_each_claim_has_a_chapter_and_an_anchor_that_lead_to_each_other(monkeypatch, tmp_path):
    pages, chapter = [], SimpleNamespace(runs=tmp_path, whose="your", threshold=0.3)
    monkeypatch.setattr(shown.show, "text", pages.append)
    shown.scoreboard(chapter)
    for claim in CLAIMS:
        shown.table(chapter, claim.section)
        assert (project_root() / "notebooks" / f"{claim.section}.py").exists()
        assert f"(scoreboard.ipynb#claim-{claim.id})" in pages[-1]
        assert (
            f"({claim.section}.ipynb#{claim.evidence})"
            in pages[0].split(f'id="claim-{claim.id}">')[1].split("</div>")[0]
        )
    with pytest.raises(LookupError, match="2_9"):
        shown.table(chapter, "2_9")

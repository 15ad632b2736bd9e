# %% [markdown]
# # Are the clusters useful?

# %% tags=["remove-cell"]
import pandas as pd

from shallowlib.book import readings, show
from shallowlib.figures import questions
from shallowlib.questions.stored import read_studies

# %% tags=["remove-input"]
studies = read_studies()
pruned = [study["pruned"] for study in studies]


def wins(rival, key="error"):
    return sum(one["clusters"][key] < one[rival][key] for one in pruned)


def record(rival):
    return f"{wins(rival)} of {len(pruned)}"


half = len(pruned) / 2
answer = {
    (True, True): "Yes: as a guide to pruning they beat both chance and the size of the weights.",
    (True, False): "They are a better guide to pruning than chance, but not than the size of the weights.",
    (
        False,
        False,
    ): "Not as a guide to pruning these networks: weights picked at random do as well or better.",
    (False, True): "The evidence is mixed.",
}[wins("random") > half, wins("magnitude") > half]
show.text(f"""
    **{answer}** Keeping only the weights from each filter to its own clusters leaves
    {readings.between([one["clusters"]["kept"] for one in pruned], ".0%")} of the read-out. After retraining, that
    beats as many random weights in {record("random")} networks, random blocks in {record("random_blocks")}, and the
    largest weights in {record("magnitude")}.
""")

# %% [markdown]
# ## The idea
#
# If a filter speaks only about the labels in its clusters, its weights to all the other outputs are waste. The
# paper's authors proposed to prune networks in this way in later work, under the name *applied filter cluster
# connections* ("Advanced deep architecture pruning using single filter performance", arXiv:2501.12880). Their code
# prunes between the convolutional layers of much larger networks. Ours is a small test of their idea on the read-out
# alone, and no reproduction of that paper.
#
# We find each filter's clusters on the training images, and prune with `torch.nn.utils.prune` in four ways, all to
# the same number of weights:
#
# - **clusters** keeps the block of weights from a filter to each label in its clusters;
# - **magnitude** keeps the largest weights;
# - **random weights** keeps any;
# - **random blocks** keeps any whole blocks, so it has the shape of the first and none of its knowledge.

# %% tags=["remove-input"]
show.text(f"""
    Then we retrain the read-out for {studies[0]["epochs"]} epochs without augmentation, with the recipe that first
    trained it and the convolutions frozen. The unpruned read-out gets the same treatment. These are our stored
    experiments: the `short` runs of seed 0, at threshold {studies[0]["threshold"]}, with one draw of each random mask.
""")
show.figure(
    questions.pruning(studies),
    "fig-pruning",
    "**Four ways to prune a read-out to the same size.**",
    alt="Bars of test accuracy for each network and method, before and after retraining.",
)
labels = {method: label for method, (label, _) in questions.PRUNINGS.items()}
rows = [
    {"network": study["name"], "kept": one["clusters"]["kept"]}
    | {labels[m]: 1 - one[m]["error"] for m in labels}
    for study, one in zip(studies, pruned, strict=True)
]
show.table(
    pd.DataFrame(rows),
    "table-pruning",
    "Test accuracy after retraining.",
    formats=dict.fromkeys(["kept", *labels.values()], ".1%"),
)
costs = [100 * (one["clusters"]["error"] - one["none"]["error"]) for one in pruned]
cut_off = [
    f"{readings.count(n, 'label')} in {s['name']}"
    for s in studies
    if (n := s["pruned"]["clusters"]["cut_off_labels"])
]
show.text(f"""
    Against the unpruned read-out, pruning by clusters costs {readings.between(costs, ".1f")} points of accuracy. Before
    any retraining, it beats magnitude in {wins("magnitude", "error_before")} of {len(pruned)} networks and random
    weights in {wins("random", "error_before")}. A label that is in no filter's cluster loses every weight that it has,
    which {"happens to " + show.listed(cut_off) if cut_off else "happens in none of these networks"}. With 10,000 test
    images, a difference of under a point means little.
""")

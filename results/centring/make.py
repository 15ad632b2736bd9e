"""What centring does to single test images, for the chapter "What is the noise?". Writes images.csv."""

import numpy as np
import pandas as pd
import torch

import shallowlib as sl

# Runs that are published with their weights.
WIDTHS = {("lenet3", "paper"): [3, 6, 12, 18], ("vgg5", "paper"): [8, 16], ("vgg16", "short"): [4, 8]}

test = sl.load_dataset(None).test  # None: CIFAR-100
images = torch.tensor(test.images).permute(0, 3, 1, 2) / 127.5 - 1


def measure(run):
    body = run.model()[:-1]  # all but the read-out
    with torch.no_grad():
        maps = torch.cat([body(batch) for batch in images.split(250)])
    maps = maps.numpy().reshape(len(images), *run.weight.shape[1:])  # (images, filters, positions)

    fields, shares = np.zeros((len(images), len(run.weight))), []
    baselines = np.einsum("fp,jfp->fj", run.class_means.mean(axis=0), run.weight)
    for f, baseline in enumerate(baselines):
        votes = maps[:, f] @ run.weight[:, f].T  # (images, outputs)
        fields += votes
        if run.live[f]:
            shares.append(np.mean(baseline**2) / np.mean(votes**2))

    before, after = fields.argmax(axis=1), (fields - baselines.sum(axis=0)).argmax(axis=1)
    return {
        "error": np.mean(before != test.labels),
        "centred error": np.mean(after != test.labels),
        "answers changed": np.mean(before != after),
        "baseline's share": np.mean(shares),
    }


rows = [
    {"arch": arch, "schedule": schedule, "d": d} | measure(sl.load_run(arch, d, schedule=schedule))
    for (arch, schedule), widths in WIDTHS.items()
    for d in widths
]
pd.DataFrame(rows).to_csv("images.csv", index=False, float_format="%.4f")

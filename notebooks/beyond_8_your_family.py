# %% [markdown]
# # Does the law hold for a small ResNet?
#
# The paper tries plain stacks of convolutions, and most networks today have residual connections. Do those follow its laws too?
# The question takes about fifteen lines, and you can put any network of your own in their place.

# %%
import pandas as pd
from torch import nn

import shallowlib as sl

# %% tags=["remove-input"]
from shallowlib.book.chapter import Chapter
from shallowlib.runs.spec import Spec

chapter = Chapter("beyond_8_your_family", globals())

# %% [markdown]
# ## Say what the network is
#
# We start from [VGG-5](2_2_vgg5.ipynb), whose four stages have $d$, $2d$, $4d$ and $8d$ filters, and end each stage in a residual
# block: two more convolutions, whose result is *added* to their input. That makes twelve convolutions in place of four.


# %%
def conv(inputs, filters):
    layer = nn.Conv2d(inputs, filters, 3, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(filters))


class Stage(nn.Module):
    def __init__(self, inputs, n):
        super().__init__()
        self.shrink = nn.Sequential(conv(inputs, n), nn.MaxPool2d(2), nn.ReLU())
        self.residual = nn.Sequential(conv(n, n), nn.ReLU(), conv(n, n))

    def forward(self, maps):
        maps = self.shrink(maps)
        return (maps + self.residual(maps)).relu()


# %% [markdown]
# A **family** is a function that builds the network at any width, with the name of the layer to look at. Here that is the
# last stage, which `nn.Sequential` calls `"3"`. We borrow VGG-5's recipe as it is, and tune nothing.


# %%
def build(d, num_classes):
    stages = list(map(Stage, [3, d, 2 * d, 4 * d], [d, 2 * d, 4 * d, 8 * d]))
    readout = nn.Linear(32 * d, num_classes, bias=False)
    return nn.Sequential(*stages, nn.Flatten(), readout)


family = sl.Family("resnet", build, layer="3", recipe="vgg5")
print(f"{sum(p.numel() for p in build(8, 100).parameters()):,} weights at d = 8")

# %% tags=["remove-input"]
import runpy

planned = runpy.run_path(sl.results_path("small_resnet.py"))["family"]
chapter.check(
    "this is the network that we trained",
    lambda: Spec.of(family, 2) == Spec.of(planned, 2),
)

# %% [markdown]
# ## Train it
#
# A family goes wherever a name such as `"vgg5"` does, and gets the paper's augmentation, schedules and probe:
#
# ```python
# for d in [2, 4, 8, 16]:
#     sl.train(family, d, schedule="short")
# ```
#
# Allow about an hour on an idle core. You may stop it at any moment, and the same lines go on where it was. We ran them for
# you, with seed 0, and the records come with the library. For runs of your own, pass their folder to `load_results`.

# %%
results = sl.load_results().query(
    "schedule == 'short' and dataset == 'cifar100' and variant == ''"
)
resnet, vgg = (results[results["arch"] == arch] for arch in ["resnet", "vgg5"])
widths = sl.by_width(resnet)[["network_error", "error", "noise", "cluster_size"]]
widths

# %% [markdown]
# `network_error` is the whole network's, and `error` that of the probe through which we see the filters. They agree to
# within a point. The clusters are as small as in the paper's networks, at about three classes.
#
# ## Fit the laws

# %%
ax = sl.plot.scaling(resnet, "error")
sl.plot.scaling(vgg, "error", ax=ax)

# %% [markdown] figure="fig-resnet-error" alt="Test error against width on log-log axes. The ResNet's four points lie along a falling line, below VGG-5's where their widths overlap."
# **Error against width**, on the `short` schedule. The ResNet has one seed, and VGG-5 one to three.

# %%
ax = sl.plot.scaling(resnet, "noise")
sl.plot.scaling(vgg, "noise", ax=ax)

# %% [markdown] figure="fig-resnet-noise" alt="Noise against width on log-log axes. The ResNet's four points lie on a falling line, below VGG-5's where their widths overlap."
# **Noise against width**, in the same runs.

# %% [markdown]
# The ResNet's points lie nearly on straight lines. At the two widths that the families share, it makes fewer errors and
# has less noise as the paper counts it, but it also has some three times the weights. Now for the exponents, with their 95% intervals. We
# add the noise that is left [without the baseline](beyond_7_noise.ipynb).

# %%
laws = {}
for name, rows in {"ResNet": resnet, "VGG-5": vgg}.items():
    rows = rows.assign(centred=[sl.load_run(one).centred().noise for one in rows["id"]])
    for y in ["error", "noise", "centred"]:
        law = sl.fit_scaling(rows, y)
        laws[y, name] = law.exponent, *law.interval

laws = pd.DataFrame(laws, index=["exponent", "low", "high"]).T
laws = laws.loc[["error", "noise", "centred"]]
laws

# %% tags=["remove-input"]
columns = ["error", "noise"]
weights = pd.Series(
    {d: sum(p.numel() for p in build(d, 100).parameters()) for d in widths.index}
)
ratios = (sl.by_width(resnet, columns) / sl.by_width(vgg, columns))[columns].dropna()
chapter.check(
    "they agree to within a point, and clusters have about three classes",
    lambda: (
        (widths.error - widths.network_error).abs().max() < 0.01
        and widths.cluster_size.between(2.5, 3.5).all()
    ),
)
chapter.check(
    "at two shared widths: fewer errors, less noise, some three times the weights",
    lambda: (
        len(ratios) == 2
        and (ratios[["error", "noise"]] < 1).all(axis=None)
        and (weights / sl.by_width(vgg).parameters).dropna().between(2.8, 3.7).all()
    ),
)
chapter.check(
    "between the shared widths the slopes are close",
    lambda: abs(ratios.error[16] / ratios.error[8] - 1) < 0.03,
)
chapter.check("all of them fall", lambda: (laws.high < 0).all())
chapter.check(
    "the error's intervals are apart, and each noise exponent lies in VGG-5's interval",
    lambda: (
        laws.high["error", "ResNet"] < laws.low["error", "VGG-5"]
        and all(
            laws.low[y, "VGG-5"] < laws.exponent[y, "ResNet"] < laws.high[y, "VGG-5"]
            for y in ["noise", "centred"]
        )
    ),
)

# %% [markdown]
# Every interval lies below zero. So **yes**: in this ResNet the error and the noise both fall with the width, and the noise
# falls without its baseline too.
#
# The error's exponent is steeper than VGG-5's. Do not credit the residual blocks with that yet. The ResNet's fit is over thinner
# networks, and [VGG-5's line flattens](beyond_1_floor.ipynb) towards the wide end: between the two widths that they
# share, the slopes are close. The noise's exponents cannot be told apart,
# although one network is three times as deep. The paper would expect the deeper one's to be steeper, but four short runs of
# one seed are no test of that.
#
# ## What we learnt
#
# - A `Family` is a function that builds your network, and the name of a layer. [The manual](../book/family.md) has the rest:
#   the command line, plans and Slurm.
# - In a small ResNet, on the `short` schedule with one seed, error and noise both fall roughly as powers of the width.
# - Compare exponents over the same widths, and by their intervals.

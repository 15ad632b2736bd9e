# %% [markdown]
# # A linear CNN: in what order does a filter learn?
#
# A trained filter has clusters. How did it come by them? For a real network nobody can write the answer down.
# But take away everything except one filter and the read-out, and gradient descent can be solved with pen and
# paper. The solution, due to {cite:t}`pinson2023`, says that the network learns
# [the modes of its data set](#fig-cifar-modes) one at a time, and with as few waves as it can. We check that
# against training, and then see how much of it is left in LeNet-3.
#
# :::{admonition} What is the thesis's, and what is ours
# The model, the kinds of data set and the two predictions are those of Part I of Pinson's thesis, of which we have
# only the overview. The formulas below are our own derivation, and the images, settings and numbers are ours.
# :::

# %% tags=["remove-cell"]
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import shallowlib as sl
from shallowlib import _checks as check
from shallowlib import structure
from shallowlib.architectures import TITLES
from shallowlib.book import show
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import between, count, number
from shallowlib.figures.slider import Control, Slider, image
from shallowlib.figures.structure import dynamics as draw
from shallowlib.figures.structure import tables
from shallowlib.figures.style import png
from shallowlib.structure import linear, patterns
from shallowlib.structure.modes import half_times
from shallowlib.structure.surveys.store import read_summary

# %% tags=["parameters", "hide-input"]
lr = 0.001  # the learning rate on pure cosines, from 0.0001 to 0.004
scale = 0.00001  # the standard deviation of random initial weights, up to 0.01
weights_seed = 0  # decides those weights
arch = "lenet3"  # the family whose clusters are tested at the end
d = None  # its width; None takes the widest run there is
seed = None  # None takes the lowest there is
schedule = None  # None takes the most faithful there is
threshold = 0.3
data = None  # a local copy of CIFAR-100, to train a missing run on
runs = None  # a folder of your own runs on CIFAR-100
allow_training = True  # train the run if there is none

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, data, runs, allow_training).on_cifar100()
check.one_of("architecture", arch, TITLES)
check.number("lr", lr, 1e-4, 4e-3, ends="[]")
check.number("scale", scale, 0, 0.01, ends="(]")
rng = np.random.default_rng(check.whole("weights_seed", weights_seed, 0))

# %% [markdown]
# ## A convolution is a matrix with its hands tied
#
# The network is $\hat y = W K x$. The image $x$ has $n \times n$ pixels, $W$ is the read-out, and $K$ convolves
# with one $n \times n$ kernel $k$, wrapping around at the edges. As a matrix, $K$ has $n^4$ entries but only $n^2$
# free ones, since every row is the same kernel, shifted. The Fourier transform $Q$ turns any such matrix into a
# diagonal one:
#
# $$Q K Q^H = \operatorname{diag}(n\,Q k).$$

# %%
kernel = rng.normal(size=(5, 5))
K, Q = linear.convolution_matrix(kernel), linear.fourier_matrix(5)
assert np.allclose(Q @ K @ Q.conj().T, np.diag(5 * Q @ kernel.ravel()))

# %% tags=["remove-input"]
show.figure(
    draw.convolution(kernel),
    "fig-convolution",
    "**One convolution in two bases.** On pixels it mixes everything with everything. On waves it only scales each one.",
    alt="A 5 by 5 kernel, a 25 by 25 matrix of shifted copies of it, and a matrix that is zero off its diagonal.",
)

# %% [markdown]
# So a filter cannot turn one wave into another. It can only turn each up or down, and training is a matter of
# which waves grow first. We watch that on three data sets, with one 16 × 16 image for each class.

# %% tags=["remove-input"]
pure, sums = patterns.cosines(patterns.PURE_COSINES), patterns.cosines(patterns.SUMS_OF_COSINES)
shapes = patterns.geometric_shapes()
show.figure(
    draw.training_sets({"pure cosines": pure, "sums of cosines": sums, "geometric shapes": shapes}),
    "fig-pattern-sets",
    "**The three data sets.** They are neither centred nor normalised.",
    alt="Four plain waves, two mixtures of waves, and a disc, a square, a diamond and a cross.",
)

# %% [markdown]
# ## Pure cosines: the closed form
#
# The loss is half the squared error, summed over the classes. To follow learning, we decompose the network's
# outputs as we did the labels, $A = U^T \langle \hat y\,x^T \rangle V$. A diagonal entry $a$ is an **effective
# singular value**: it starts near 0, and equals $s$ once that mode is learned.
#
# When each class is a single wave, each mode is one too, and the modes do not disturb each other. If the two
# layers start equally small and aligned with the modes, one step at learning rate $\lambda$ does exactly this:
#
# $$a \leftarrow a\,\bigl(1 + \lambda g\,(s - a)\bigr)^2.$$
#
# For small $\lambda$ that is a sigmoid in the number of steps $t$,
#
# $$a(t) = \frac{s}{1 + (s/a_0 - 1)\,e^{-2 \lambda g s t}}.$$
#
# The gain $g$ is $n$ times the mode's largest Fourier coefficient: $n/\sqrt 2$ for a wave, and $n$ for the
# constant image. A fully connected network obeys the same law with $g = 1$.

# %%
labels, steps = range(4), round(1 / lr)
modes = structure.input_output_modes(pure, labels)
start, gain = linear.aligned_start(modes, 0.001), linear.gains(modes)

train = structure.train_linear_cnn
cnn = train(pure, labels, lr=lr, steps=steps, start=start)
law = linear.closed_form(modes, gain, 0.001, lr=lr, steps=steps)
assert abs(cnn.a - law).max() < 1e-10

# %% tags=["remove-input"]
dense, _ = linear.train_dense(pure, linear.aligned_start(modes, 0.001, dense=True), lr=lr, steps=10 * steps)
curves = {
    name: (
        a,
        *(
            linear.closed_form(modes, g, 0.001, lr=lr, steps=len(a) - 1, exact=exact)
            for exact in (True, False)
        ),
    )
    for name, a, g in [("Linear CNN", cnn.a, gain), ("Fully connected", dense, 1)]
}
show.figure(
    draw.against_theory(modes.s, curves),
    "fig-closed-form",
    f"**Gradient descent on top of the closed form**, at λ = {lr:g}. Each colour is a mode. The time axes differ tenfold.",
    alt="In both networks four S-shaped curves rise one after another, and the dots of training lie on them.",
)
times = {name: half_times(found[0], modes.s) for name, found in curves.items()}
show.table(
    pd.DataFrame({"mode": range(1, 5), "s": modes.s, "gain": gain, **times}),
    "table-half-times",
    "The step at which each mode is half learned.",
    formats={"s": ".3f", **dict.fromkeys(times, ",.0f")},
)
show.text(f"""
    Learning comes in **stages**. Nothing seems to happen, then a mode is learned all at once, the strongest first.
    The exact law is within 10⁻¹⁰ of training at every step, and the sigmoid within
    {(abs(cnn.a - curves["Linear CNN"][2]) / modes.s).max():.1%} of s. The convolution gets there
    {between(times["Fully connected"] / times["Linear CNN"])} times sooner than the fully connected network, because
    each weight of its kernel collects a gradient from every position in the image.
""")

# %% [markdown]
# ## Sums of cosines: the loudest wave wins
#
# Now each class is three waves, with amplitudes in the ratio 1 : 0.7 : 0.4, and any one of them would identify
# it. In the kernel, each wave $j$ of a mode $v$ grows at a rate set by its own strength in the data:
#
# $$|Qk|_j \leftarrow |Qk|_j\,\bigl(1 + \lambda n\,|Qv|_j\,(s - a)\bigr).$$
#
# That is a race of exponentials, and it stops for all of them when $a$ reaches $s$. The further they have to
# run, the further ahead the strongest will be. This is the **dominant frequency bias**.


# %% tags=["remove-input"]
def races(sd):
    return [train(sums, [0, 1], lr=1e-3, steps=600, scale=sd, seed=weights_seed + k) for k in range(20)]


small, large = races(scale), races(0.01)
won = [np.array([patterns.frequency_shares(run.kernels[-1]) for run in found]) for found in (small, large)]
_, first_layer = linear.train_dense(
    sums, linear.random_start(((256, 256), (2, 256)), scale, weights_seed), lr=0.01, steps=1000
)
shares = {
    "the image": patterns.frequency_shares(sums)[0],
    "fully connected": patterns.frequency_shares(first_layer)[0],
    "CNN": patterns.frequency_shares(small[0].kernels[-1])[0],
}
show.figure(
    draw.frequency_race(small[0], shares),
    "fig-frequency-bias",
    f"**The first class's three waves**, from random weights with standard deviation {np.format_float_positional(scale)} and seed {weights_seed}.",
    alt="Three lines rise on a logarithmic axis at different slopes, and stop together. Beside them, three stacked bars.",
)
medians = [show.listed(f"{share:.1%}" for share in np.median(found[:, :, 0], axis=0)) for found in won]
show.text(f"""
    The strongest wave has {shares["the image"][0]:.1%} of the power in the image. A fully connected layer of 256
    units gives it {shares["fully connected"][0]:.1%}. In the kernel it has {medians[0]} for the two classes
    (medians of 20 seeds after 600 steps; the lowest is {won[0][:, :, 0].min():.1%}). The bias depends on a small
    start: with a standard deviation of 0.01 the race is short, and the medians are {medians[1]}.
""")

# %% [markdown]
# ## Shapes: clusters come first
#
# The four shapes share their waves, so there is no closed form. They still have modes. The first is what all the
# shapes have in common, and the others draw ever finer distinctions.

# %%
run = train(shapes, labels, lr=0.002, steps=6000, scale=scale, seed=weights_seed)

# %% tags=["remove-input"]
show.figure(
    draw.shape_modes(run.modes, patterns.SHAPES),
    "fig-shape-modes",
    "**The modes of the four shapes**: the pattern, and below it the classes that it speaks for and against.",
    alt="A blob that all four shapes share, and three patterns along their outlines.",
)
show.text(f"""
    The modes are half learned at steps {show.listed(number(t) for t in half_times(run.a, run.modes.s))}.
    At the end the largest difference between A and S is {abs(run.effective[-1] - np.diag(run.modes.s)).max():.5f}.
""")

# %% [markdown]
# This network has one filter, so its outputs for the four images *are* that filter's field matrix, and we can
# look for clusters in it as the paper does. Move the slider through training.


# %% tags=["remove-input"]
def clusters_at(step):
    field = linear.field_matrix(run, step)
    found = sl.find_clusters(field / abs(field).max(), threshold).clusters
    return (
        " ".join("{" + ", ".join(patterns.SHAPES[label] for label in cluster) + "}" for cluster in found)
        or "none"
    )


def frame(step):
    picture = png(draw.moment(run, step, linear.field_matrix(run, step), patterns.SHAPES))
    return [image(picture, f"Training at step {step}"), f"Clusters at step {step}: {clusters_at(step)}"]


stored = [50, 100, 400, 800, 1200, 1600, 2000, 2400, 2800, 3200, 4000, 6000]
Slider(frame, Control("step", range(0, 6001, 50), start=400, stored=stored))

# %% tags=["remove-input"]
history = pd.DataFrame({"from step": range(200, 6001, 50)})
history["clusters"] = history["from step"].map(clusters_at)
show.table(
    history[history["clusters"] != history["clusters"].shift()],
    "table-cluster-history",
    f"The filter's clusters at threshold {threshold:g}, whenever they change. We look every 50 steps from step 200.",
)

# %% [markdown]
# With only the first few modes learned, the field matrix is $\sum u\,u^T$ over those modes, and classes that
# agree on them light up each other's outputs. That is a cluster: **a distinction that the filter has not drawn**.
# This filter can go on until every class stands alone. A filter of LeNet-3 ends in only 25 numbers, so its matrix
# has rank 25 at most, and cannot hold all 99 modes of CIFAR-100.
#
# ## The same modes in LeNet-3
#
# $A$ needs only a network's outputs, so we can follow it in one with ReLUs and pooling.

# %% tags=["remove-input"]
lenet = read_summary("dynamics")
seeds = len(lenet["shapes_loss"])
show.figure(
    draw.in_lenet3(lenet),
    "fig-lenet-modes",
    f"""**LeNet-3 at d = {lenet["d"]} learning modes**, a line for each of {seeds} seeds. Left: the shapes, enlarged to
    32 × 32. Middle and right: the grey, centred CIFAR-100 classes
    {show.listed(name.replace("_", " ") for name in lenet["class_names"])}, in batches of {lenet["batch"]}. Training is
    plain SGD on the squared error from PyTorch's usual initial weights, at rates {show.listed(lenet["lr"].values())}.""",
    alt="The modes rise to their full strength in overlapping curves. The test loss goes on falling past the best linear map's.",
)
said = {}
for name in ("shapes", "photographs"):
    s, a = lenet[f"{name}_s"], lenet[f"{name}_effective"].diagonal(0, 2, 3)
    when = np.array([half_times(curves, s, lenet["steps"]) for curves in a])
    said[name] = {
        "ordered": int((np.diff(when) > 0).all(1).sum()),
        "when": show.listed(between(column) for column in when.T),
        "end": between(a[:, lenet["steps"] >= 1000].mean(1) / s, ".2f"),
    }
show.text(f"""
    **What holds.** LeNet-3 learns the same modes. Averaged from step 1,000 on, a/s is {said["shapes"]["end"]} on
    the shapes and {said["photographs"]["end"]} on the photographs.

    **Where the theory stops.**

    - *The stages blur.* The modes of the shapes are half learned at steps {said["shapes"]["when"]}, and the curves
      overlap with no plateau between them. The usual initial weights are not small, so the ReLUs may not be to blame.
    - *Strength alone does not set the order.* The modes come strictly strongest first in {said["shapes"]["ordered"]}
      of {seeds} seeds on the shapes, and in {said["photographs"]["ordered"]} of {seeds} on the photographs, where the
      steps are {said["photographs"]["when"]}.
    - *A = S is not the end.* A linear map stops learning there, and the best ridge regression has a test loss of
      {lenet["best_linear_test_loss"]:.3f}. LeNet-3 goes on to {between(lenet["photographs_loss"][:, -1], ".3f")}, using
      something in the images that the class means do not hold and A cannot see.
""")

# %% [markdown]
# ## Which modes do real clusters respect?
#
# If a cluster is a set of classes that agree on the strong modes, then in a real network its labels should be
# close along those modes, and no closer than chance along the weak ones. We repeat
# [the previous chapter's test](#fig-closeness) on one column of $U$ at a time.

# %% tags=["remove-input"]
real, u = chapter.run(arch), read_summary("dataset")["u"]
along = {str(mode): abs(u[:, mode, None] - u[:, mode]) for mode in range(u.shape[1])}
if tests := list(tables.closeness(real, along, threshold).values()):
    ratios, passed = (
        np.array([test.observed / test.chance for test in tests]),
        [test.p < 0.01 for test in tests],
    )
    show.figure(
        draw.closeness_by_mode(tests),
        "fig-closeness-by-mode",
        f"**The distance between labels that share a cluster, along each mode**, at threshold {threshold:g}.",
        alt=f"The ratio to chance for {len(tests)} modes. It ranges from {between(ratios, '.2f')}.",
    )
    strong, weak = ratios[:10].mean(), ratios[-50:].mean()
    show.text(f"""
        Along the ten strongest modes the distance averages {strong:.0%} of chance, with p < 0.01 for
        {sum(passed[:10])} of them. Along the fifty weakest it averages {weak:.0%}, with p < 0.01 for {sum(passed[-50:])}.
        One mode alone can hide a small effect, so next we pool them.
    """)
else:
    show.note(
        f"At threshold {threshold:g} no cluster of this run has two labels, so there is nothing to test."
    )

# %% tags=["remove-input"]
bands = {
    "modes 1 to 3": u[:, :3],
    "modes 4 to 10": u[:, 3:10],
    "modes 11 to 49": u[:, 10:49],
    "modes 50 to 99": u[:, 49:],
}
spaces = {name: cdist(points, points) for name, points in bands.items()}
if rows := tables.closeness_by_run(chapter.records, real.summary["schedule"], spaces, threshold):
    show.table(
        tables.ratios(rows),
        "table-closeness-by-mode",
        f"""The same ratio in bands of modes, for {count(len(rows), "run")} on the *{real.summary["schedule"]}* schedule,
        one seed each. Chance is 1, and a star marks p < 0.01.""",
    )
    strongest, weakest = (
        [about for about, found in rows if found[band].p < 0.01] for band in list(bands)[::3]
    )
    passing = "; ".join(f"{about['network']} d = {about['d']}" for about in strongest)
    both = [about for about in strongest if about not in weakest]
    show.text(f"""
        Clusters are closer than chance along the three strongest modes in {len(strongest)} of these runs
        ({passing or "none"}). They are closer along the fifty weakest, where the guess allows no effect, in {len(weakest)}.
        So **the whole guess holds in {len(both)} of {count(len(rows), "run")}**. It was a long shot: the runs saw
        colour and were trained on cross-entropy, and the theory covers neither.
    """)

# %% [markdown]
# For what the linear theory cannot describe, the thesis turns to measurement. So does
# [the next chapter](structure_3_atlas.ipynb).

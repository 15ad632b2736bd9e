# %% [markdown]
# # The data set: are a filter's clusters in the pixels already?
#
# The paper tells us *what* a trained filter does: it picks out a few small clusters of labels. It does not
# say why those labels go together. This part of the book looks for the reason with the methods of Pinson's
# thesis, which studies how a network takes on the structure of its data. We begin without any network, and
# measure what structure CIFAR-100 has. Then we ask whether the clusters follow it.
#
# :::{admonition} What is the thesis's, and what is ours
# We have only the thesis's overview and its opening section. The choice of methods is Pinson's. The
# settings, the numbers, and every test that involves the filters' clusters are ours.
# :::

# %% tags=["remove-cell"]
import numpy as np
from scipy.spatial.distance import squareform

import shallowlib as sl
from shallowlib import _checks as check
from shallowlib.architectures import TITLES
from shallowlib.book import show
from shallowlib.book.chapter import Chapter
from shallowlib.book.readings import count, number
from shallowlib.figures.structure import common, tables
from shallowlib.figures.structure import dataset as draw
from shallowlib.structure.fourier import rings
from shallowlib.structure.patterns import plane_sets
from shallowlib.structure.superclasses import SUPERCLASS
from shallowlib.structure.surveys.store import read_summary

# %% tags=["parameters", "hide-input"]
arch = "lenet3"  # the family whose clusters are tested
d = None  # its width; None takes the widest run there is
seed = None  # None takes the lowest there is
schedule = None  # None takes the most faithful there is
threshold = 0.3
data = None  # a local copy of CIFAR-100, to train a missing run on
runs = None  # a folder of your own runs on CIFAR-100
allow_training = True  # train the run if there is none
class_name = "apple"  # whose mean image is rebuilt from waves

# %% tags=["remove-input"]
chapter = Chapter(d, seed, schedule, threshold, data, runs, allow_training).on_cifar100()
check.one_of("architecture", arch, TITLES)
survey = read_summary("dataset")
names = [name.replace("_", " ") for name in survey["class_names"]]
label = names.index(check.one_of("class_name", str(class_name).replace("_", " "), names))

# %% [markdown]
# ## The average apple
#
# An image is a point in a space with one axis per pixel, and a class is a cloud of such points. The crudest
# description of a cloud is its centre.

# %% tags=["remove-input"]
show.figure(
    draw.mean_images(survey),
    "fig-class-means",
    "**The mean training image of each class**, grouped by the 20 superclasses that come with CIFAR-100.",
    alt="A hundred blurred thumbnails. Most are a blob of colour on a plain ground.",
)
accuracy = survey["accuracy"]
show.text(f"""
    Averaging leaves a colour, a horizon, a round or an upright blob. Even so, calling each test image by its
    nearest mean is right {accuracy["colour pixels"]:.2%} of the time, where guessing gives 1%. In grey it is
    {accuracy["grey pixels"]:.2%}. Unless we say otherwise, images from here on are grey, from 0 to 1, with
    the mean training image subtracted. Everything is fitted on the training images and scored on the test images.
""")

# %% [markdown]
# ## A few directions hold most of it
#
# Principal component analysis (PCA) finds the directions along which the images vary most. Each direction is
# itself an image.

# %% tags=["remove-input"]
shares = survey["variance_shares"]
show.figure(
    draw.components(survey),
    "fig-components",
    "**The first ten principal components**, with their shares of the variance. Red and blue are opposite signs.",
    alt="Ten smooth patterns: uniform, top against bottom, left against right, centre against rim, and so on.",
)
show.text(f"""
    The first is overall brightness. The first three hold {show.listed(f"{share:.2%}" for share in shares[:3])} of
    the variance, these ten {shares[:10].sum():.2%}, and {np.searchsorted(shares.cumsum(), 0.9) + 1} of the
    {len(shares):,} components are enough for 90%.

    But large variance need not be useful variance. Fisher's linear discriminant analysis (LDA) looks instead for
    the directions in which the class means are far apart compared with the spread inside a class.
""")
show.figure(
    draw.projections(survey),
    "fig-projections",
    "**The 100 class means seen two ways.** Six superclasses are marked. The LDA is of the first 100 components.",
    alt="Two scatter plots of class means. In both, the five classes of a superclass tend to lie together.",
)
show.text(f"""
    The classes of a superclass tend to lie together, before any network has seen them. The nearest mean is right
    {accuracy["LDA of grey pixels"]:.2%} of the time after an LDA of all the pixels, and
    {accuracy["LDA of 100 PCs"]:.2%} after an LDA of the first 100 components, which has less noise to fit.
""")

# %% [markdown]
# ## Can a plane tell two classes apart?
#
# Two classes are **linearly separable** if a flat boundary puts every sample on its own side. A linear program
# decides that exactly.

# %% tags=["remove-input"]
show.figure(
    draw.plane_examples(plane_sets(seed=0)),
    "fig-plane-sets",
    "**Three sets in the plane**, each with the verdict of `linearly_separable`.",
    alt="Two clouds, four clouds in an XOR pattern, and two interleaved spirals.",
)

# %% [markdown]
# In many dimensions the question has a trap. With enough dimensions *any* labelling is separable, even a random
# one, and Cover's formula says how many are enough: about half as many as there are samples.

# %% tags=["remove-input"]
found, pairs = survey["separability"], squareform(survey["pair_accuracies"], checks=False)
first, second = np.triu_indices(len(names), 1)
related = SUPERCLASS[first] == SUPERCLASS[second]
half = {key: found["dimensions"][np.argmax(np.array(found[key]) >= 0.5)] for key in ("true", "shuffled")}
show.figure(
    draw.separability(survey),
    "fig-separability",
    f"""**Separability.** Left: {found["pairs"]} random pairs of classes, {found["images"] // 2} images of each.
    Right: how often the nearer of two class means is the right one, after the LDA of 100 components.""",
    alt="Left, two S-shaped curves, the true labels' a little before the shuffled ones'. Right, a matrix of accuracies.",
)
show.text(f"""
    At least half the pairs are separable with {half["true"]} components, and with shuffled labels it takes
    {half["shuffled"]}. So separating the training images proves little. The test images are the better judge:
    over all {len(pairs):,} pairs a plane is right {pairs.mean():.1%} of the time, and {pairs[related].mean():.1%}
    for two classes of one superclass. The hardest pair is *{names[first[pairs.argmin()]]}* and
    *{names[second[pairs.argmin()]]}* ({pairs.min():.1%}), and the easiest *{names[first[pairs.argmax()]]}* and
    *{names[second[pairs.argmax()]]}* ({pairs.max():.1%}).
""")

# %% [markdown]
# ## Images as waves
#
# The principal components look like slow waves, and that is no accident. If a picture is as likely to occur in
# one place as in another, its principal components *are* waves, and the Fourier transform finds them without
# looking at the data. Here each image has its own mean removed.

# %% tags=["remove-input"]
law, kept = sl.fit_power_law(range(1, 16), survey["spectrum"][1:16]), survey["energy_kept"]
show.figure(
    draw.spectra(survey, law),
    "fig-spectrum",
    "**The Fourier spectrum of CIFAR-100**, averaged over directions, and how few coefficients an image needs.",
    alt="Power falls along a nearly straight line on log-log axes. The energy kept rises steeply and levels off.",
)
show.text(f"""
    Power falls with frequency roughly as a power law with exponent {number(law.exponent, ".3f")}; for white
    noise it would be 0. The first ten components have {survey["low_frequency_share"]:.1%} of their energy at two
    cycles per image or fewer, where a random direction has {np.mean(rings(32) <= 2):.1%}. A test image's 10, 50
    and 200 largest coefficients hold on average {show.listed(f"{kept[m - 1]:.1%}" for m in (10, 50, 200))} of its
    energy. Energy is not meaning, though: see how many it takes before you would recognise a face.
""")
show.figure(
    draw.reconstructions(
        {names[label]: survey["class_means"][label].mean(2), "a portrait": draw.portrait()},
        [2, 10, 20, 50, 100, 200, 1024],
    ),
    "fig-reconstructions",
    f"""**Images rebuilt from their largest Fourier coefficients**: the mean *{names[label]}*, and the photograph
    of Grace Hopper that comes with Matplotlib, at CIFAR's size. A wave counts as two coefficients.""",
    alt="Two rows of images that sharpen from left to right, the smooth class mean much sooner than the portrait.",
)

# %% [markdown]
# ## What the labels ask of the pixels
#
# The thesis's own description of a data set joins the images $x$ to their one-hot labels $y$. Take their
# correlation, whose rows are the class means divided by 100, and its singular value decomposition:
#
# $$\Sigma^{yx} = \langle y\,x^T \rangle = U S V^T.$$
#
# Each singular value $s$ belongs to a **mode**. Its column of $V$ is a pattern to look for in the image, and its
# column of $U$ says which classes that pattern speaks for and against.

# %% tags=["remove-input"]
s = survey["s"]
show.figure(
    draw.modes(survey),
    "fig-cifar-modes",
    "**The five strongest modes.** The classes in red are bright where the pattern is red; those in blue, where it is blue.",
    alt="Five smooth patterns, each above three classes that it favours and three that it opposes.",
)
show.text(f"""
    There are {len(s)} modes, since subtracting the mean removes one. The strongest have
    s = {show.listed(f"{value:.5f}" for value in s[:3])}, and the first ten hold {(s[:10] ** 2).sum() / (s**2).sum():.0%}
    of the sum of squares. [The next chapter](structure_2_linear_cnn.ipynb) shows a network learning modes one by one.
""")

# %% [markdown]
# ## Do the clusters follow this structure?
#
# We now have several ways to say how far apart two classes are: by their mean colour (three numbers), by their
# mean images in colour or in grey, by their means after LDA, or by the logarithms of their power spectra, which
# describe texture. For each, take every pair of labels that share a cluster in some filter, and average their
# distance. Then shuffle the labels 999 times and do the same. One shuffle renames the labels for all the filters
# at once, so two filters with the same cluster do not count as two pieces of evidence.

# %% tags=["remove-input"]
run = chapter.run(arch)
spaces = {name: squareform(pairs) for name, pairs in zip(survey["spaces"], survey["distances"], strict=True)}
if tests := tables.closeness(run, spaces, threshold):
    ratios = {name: test.observed / test.chance for name, test in tests.items()}
    passed = [name for name, test in tests.items() if test.p < 0.01]
    show.figure(
        common.against_chance(tests, "distance between labels that share a cluster, over chance"),
        "fig-closeness",
        f"**Are the labels in a cluster close?** At threshold {threshold:g}. A dot to the left of its grey bar says yes.",
        alt="; ".join(
            f"{name}: {ratios[name]:.2f} of chance, p = {test.p:.3f}" for name, test in tests.items()
        ),
    )
    nearest, farthest = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
    show.text(f"""
        The labels in a cluster are closer than chance (p < 0.01) by {len(passed)} of the {len(tests)} measures.
        The effect is largest for *{nearest}*, at {ratios[nearest]:.0%} of the shuffled distance, and smallest for
        *{farthest}*, at {ratios[farthest]:.0%}.
    """)
else:
    show.note(
        f"At threshold {threshold:g} no cluster of this run has two labels, so there is nothing to test."
    )

# %% tags=["remove-input"]
rows = tables.closeness_by_run(chapter.records, run.summary["schedule"], spaces, threshold)
if rows:
    table = tables.ratios(rows)
    show.table(
        table,
        "table-closeness",
        f"""The same ratio for {count(len(rows), "run")} on the *{run.summary["schedule"]}* schedule, one seed each.
        Chance is 1, and a star marks p < 0.01.""",
    )
    trained = [found for about, found in rows if not about["network"].endswith("untrained")]
    always = [f"*{name}*" for name in spaces if trained and all(found[name].p < 0.01 for found in trained)]
    show.text(f"The measures that pass in every trained network: {'; '.join(always) or 'none'}.")
    if table["network"].str.endswith("untrained").any():
        show.text("In the untrained rows the filters are random, and only the read-out was trained.")
else:
    show.note("No CIFAR-100 run on this schedule has a cluster of two labels, so there is no table.")

# %% [markdown]
# A ratio below 1 says that the data's simplest structure shows through in the clusters. It does not say that
# training put it there. A row of a field matrix is a class's mean response, so classes that look alike have
# similar rows under almost any filter. [The atlas chapter](structure_3_atlas.ipynb) compares trained filters
# with untrained ones for that reason. Nor does a ratio near 1 rule closeness out. If filters favour unusual classes,
# which are far from everything, the ratio goes up however those classes are paired.
#
# The CIFAR-100 numbers on this page come from a stored summary. [The manual](../book/structure.md) has the
# command that makes it, and shows how to use these functions on your own data.

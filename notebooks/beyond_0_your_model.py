# %% [markdown]
# # Does your model do this?
#
# Ten lines will tell you. `sl.analyze` takes any PyTorch image classifier, the name of a layer and some
# labelled images, and returns that layer's field matrices, clusters and noise. Here it is on a network that
# we did not train: the ResNet-18 that [timm](https://huggingface.co/timm/resnet18.a1_in1k) publishes as
# `resnet18.a1_in1k`, which learnt ImageNet and has never been trained on CIFAR-100.

# %% tags=["remove-cell"]
import shallowlib as sl
from shallowlib.book import show
from shallowlib.figures.pretrained import RESNET_FOLDER

# %% tags=["remove-input"]
show.text(f"```python\n{(RESNET_FOLDER / 'make.py').read_text(encoding='utf-8')}```")
record = sl.load_analysis(RESNET_FOLDER / "layer4.npz").record
origin, images = record["provenance"], record["readout"]["images"] + record["data"]["test_images"]
show.text(f"""
    This is the whole of `results/resnet18/make.py`; it needs `pip install timm`. In place of `None`, which takes
    `SHALLOWLIB_DATA` or else CIFAR-100, give the path of your images. The transform enlarges each
    image and applies ImageNet's mean and standard deviation. For each layer, `analyze` then trains a
    **probe**, a new linear read-out like the paper's, and looks at the test images through it. The model is not
    changed. Passing {images:,} images through the network is the slow part, so this page does not run the
    script. It loads what the script saved ({origin["date"]}, commit `{origin["commit"][:7]}`,
    {record["model"]["package"]}, {origin["precision"]} on {origin["name"]}).
""")

# %% [markdown]
# ## Read the result
#
# `RESNET_FOLDER` is the script's folder, where the results lie.

# %%
result = sl.load_analysis(RESNET_FOLDER / "layer4.npz")
print(result)

# %% [markdown]
# Check the `inputs` line first. A network that is fed the wrong size or scaling raises no error. It only
# gives poor features, and then everything below describes the mistake.
#
# The table has a row for each filter. Its last column lists the filter's clusters, with a bar between one and
# the next. `result.save_table("filters.csv")` writes all of it for a spreadsheet.

# %%
table = result.table()

# %% tags=["remove-input"]
show.table(table.head(8).reset_index())

# %% [markdown]
# It is an ordinary DataFrame, so you can ask it questions. Which filters answer to tigers, the quietest first?

# %%
tigers = table[table["classes"].str.contains("tiger")].nsmallest(5, "noise")

# %% tags=["remove-input"]
show.table(tigers.reset_index())

# %% [markdown]
# The explorer is the one from [the LeNet-3 chapter](2_1_lenet3.ipynb). It starts at the filter with the
# median noise.

# %%
result.explorer()

# %% [markdown]
# ## Make it yours
#
# **Your images.** Pass a folder with `train/<class>/` and `test/<class>/`, or [any other source](../book/data.md).
# The transform gets each image at its own size.
#
# ```python
# result = sl.analyze(model, "layer4", "photos/", transform=resize)
# ```
#
# **Your own preprocessing.** Pass the two DataLoaders that you already have.
#
# ```python
# result = sl.analyze(model, "layer4", (train_loader, test_loader))
# ```
#
# **Your model's own read-out.** If the model was trained on these classes and only linear steps follow the
# layer, no probe is needed, and the fields are those that the model really uses.
#
# ```python
# result = sl.analyze(model, "layer4", (train_loader, test_loader), readout="own")
# ```
#
# **Which layer?** `dict(model.named_modules())` has the names, and a wrong one gets suggestions. Take the end of a
# block, after its activation, as the paper does.
#
# [The manual](../book/analyze.md) has every argument, and says how the probe is trained.
# [The last open question](beyond_6_pretrained.ipynb) compares this network's four stages with VGG-16.

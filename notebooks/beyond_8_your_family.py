# %% [markdown]
# # Does the law hold for a small ResNet?
#
# The paper tries plain stacks of convolutions, and most networks today have residual connections. Do those follow its laws too?
# The question takes about fifteen lines, and you can put any network of your own in their place.

# %%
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

from collections import OrderedDict

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


@pytest.fixture
def model():
    """(N, 3, 12, 10) -> 3 logits; ``conv`` gives 4 x 10 x 8, and ``pool`` 4 x 5 x 4."""
    torch.manual_seed(0)
    layers = OrderedDict(conv=nn.Conv2d(3, 4, 3), norm=nn.BatchNorm2d(4), relu=nn.ReLU(inplace=True))
    layers |= {"pool": nn.MaxPool2d(2), "flatten": nn.Flatten(), "drop": nn.Dropout(), "fc": nn.Linear(80, 3)}
    return nn.Sequential(layers)


@pytest.fixture
def tensors():
    """(images, labels) for training and for testing: three classes of unequal size, each with its colour."""
    rng = torch.Generator().manual_seed(0)

    def split(counts):
        labels = torch.arange(3).repeat_interleave(torch.tensor(counts))
        labels = labels[torch.randperm(len(labels), generator=rng)]
        return torch.randn(len(labels), 3, 12, 10, generator=rng) + torch.eye(3)[
            labels, :, None, None
        ], labels

    return split([30, 20, 10]), split([5, 11, 7])


@pytest.fixture
def loaders(tensors):
    return tuple(DataLoader(TensorDataset(*split), batch_size=8) for split in tensors)

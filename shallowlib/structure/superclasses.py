"""CIFAR-100's superclasses, numbered."""

import numpy as np

from ..data.superclasses import LABELS

NAMES = tuple(LABELS)
# (100,): the index in NAMES of each label's superclass.
SUPERCLASS = np.argsort(np.concatenate(list(LABELS.values()))) // 5

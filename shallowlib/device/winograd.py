"""Wide convolutions with a fraction of the multiplications, which PyTorch's CPU kernels do not offer.

A convolution is a product of polynomials, so the products of their values at a few points fix it (Winograd's
method, as in Lavin and Gray 2016, arXiv:1509.09308). A 4 x 4 tile of a 3 x 3 convolution takes 36, not 144.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

# Points close to the unit circle keep the rounding small. Infinity is always one more.
POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2, 4 / 3)

# (side, kernel, padding): (the side of a tile, the fewest inputs x filters at which it was measured to gain).
# Larger maps cost more to transform than the products save.
TILES = {(14, 5, 0): (5, 16 * 40), (8, 3, 1): (4, 64 * 128), (4, 3, 1): (4, 64 * 64), (2, 3, 1): (2, 64 * 64)}


class Winograd(TorchFunctionMode):
    """Inside this context, the ``nn.Conv2d`` layers that gain by it use ``convolve``."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        match args:
            # Stride, dilation and groups are all 1.
            case maps, weight, Tensor() as bias, (1, 1), (padding, same), (1, 1), 1 if func is torch.conv2d:
                filters, inputs, kernel, across = weight.shape
                tile, fewest = TILES.get((maps.shape[-1], kernel, padding), (0, np.inf))
                if inputs * filters >= fewest and (padding, kernel, maps.shape[-1]) == (
                    same,
                    across,
                    maps.shape[-2],
                ):
                    return convolve(maps, weight, bias, padding, tile)
        return func(*args, **kwargs or {})


def convolve(maps: Tensor, weight: Tensor, bias: Tensor, padding: int, tile: int) -> Tensor:
    """``conv2d`` of square float32 ``maps``, whose output side is a multiple of ``tile``.

    (B, inputs, side, side) and (filters, inputs, kernel, kernel) -> (B, filters, out, out), channels last.
    """
    (batch, inputs, side, _), (filters, _, kernel, _) = maps.shape, weight.shape
    of_lines, of_kernel, back = _transforms(side, kernel, padding, tile)
    across, points, _ = of_lines.shape
    # With the pixels first, each transform is a matrix product over all images and channels at once.
    kernels = (of_kernel @ weight.permute(2, 3, 1, 0).reshape(kernel**2, -1)).view(-1, inputs, filters)
    rows = of_lines.flatten(0, 1) @ maps.permute(2, 3, 0, 1).reshape(side, -1)
    tiles = [
        back
        @ (torch.bmm(of_columns.expand(points, -1, -1), row).view(-1, batch, inputs) @ kernels).flatten(1)
        for row in rows.view(across, points, side, -1)
        for of_columns in of_lines
    ]
    out = torch.stack(tiles).view(across, across, tile, tile, batch, filters).permute(4, 0, 2, 1, 3, 5)
    return (out.contiguous().view(batch, across * tile, -1, filters) + bias).permute(0, 3, 1, 2)


@cache
def _transforms(side: int, kernel: int, padding: int, tile: int) -> tuple[Tensor, ...]:
    """To the values at n points, and back.

    (tiles across, n, side) for a line of a map, (n * n, kernel * kernel) for a kernel, and
    (tile * tile, n * n) for their products.
    """
    n = tile + kernel - 1

    def powers(count: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS[: n - 1], count, increasing=True), np.eye(count)[-1]])

    # Each window of n pixels; those in the padding are zero, and so have no column.
    windows = [np.eye(n, side, start - padding) for start in range(0, side + 2 * padding - kernel + 1, tile)]
    matrices = (
        np.linalg.inv(powers(n)).T @ np.stack(windows),
        np.kron(powers(kernel), powers(kernel)),
        np.kron(powers(tile), powers(tile)).T,
    )
    return tuple(torch.from_numpy(np.ascontiguousarray(matrix, np.float32)) for matrix in matrices)

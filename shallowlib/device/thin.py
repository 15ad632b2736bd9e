"""Pooling and batch norm for large maps with few filters, on a CPU.

PyTorch's kernels put a pixel's channels into a vector register, which four or six channels leave almost empty.
With the channels last, a whole row of pixels is contiguous too, so these work on rows.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

aten = torch.ops.aten
# Smaller maps, and layers with more filters, were measured to gain nothing or to lose.
MIN_WIDTH, MAX_NORM_FILTERS, MAX_FLOAT32_FILTERS = 24, 12, 7


class Thin(TorchFunctionMode):
    """Inside this context, the ``nn.MaxPool2d`` and ``nn.BatchNorm2d`` layers that gain by it work on rows."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        if func in (functional.max_pool2d, functional.batch_norm) and _has_long_rows(args[0]):
            match args[1:], kwargs:
                case (2,), {"stride": 2 | None, "padding": 0, "dilation": 1}:
                    return _Pool.apply(args[0])
                case (Tensor(), Tensor()), {"training": True, "weight": Tensor(), "bias": Tensor()}:
                    if args[0].shape[1] <= MAX_NORM_FILTERS:
                        return _Norm.apply(
                            *args, *(kwargs[key] for key in ("weight", "bias", "momentum", "eps"))
                        )
        return func(*args, **kwargs or {})


def _has_long_rows(maps: Tensor) -> bool:
    return (
        maps.is_contiguous(memory_format=torch.channels_last)
        and (maps.dtype != torch.float32 or maps.shape[1] <= MAX_FLOAT32_FILTERS)
        and maps.shape[3] >= MIN_WIDTH
        and maps.shape[2] % 2 == maps.shape[3] % 2 == 0
    )


def _rows(maps: Tensor) -> Tensor:
    """(B, filters, height, width) -> (B * height, width * filters)."""
    return maps.permute(0, 2, 3, 1).reshape(-1, maps.shape[3] * maps.shape[1])


def _maps(rows: Tensor, batch: int, filters: int, height: int, width: int) -> Tensor:
    # Detached, since autograd forbids an in-place ReLU on a view that a Function returns.
    return rows.view(batch, height, width, filters).permute(0, 3, 1, 2).detach()


class _Pool(torch.autograd.Function):
    """2 x 2 max-pooling: the larger of two rows, then of two neighbours. A tie goes to the first."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor) -> Tensor:
        batch, filters, height, width = ctx.shape = maps.shape
        upper, lower = _rows(maps).unflatten(0, (-1, 2)).unbind(1)
        left, right = (side.contiguous() for side in upper.maximum(lower).view(-1, 2, filters).unbind(1))
        ctx.save_for_backward(upper, lower, left, right)
        return _maps(left.maximum(right), batch, filters, height // 2, width // 2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        upper, lower, left, right = ctx.saved_tensors
        gradient = _rows(gradient)
        for first, second in (left, right), (upper, lower):
            gradient = gradient.view_as(first)
            to_second = aten.threshold_backward(gradient, second - first, 0)  # ReLU's kernel: no branches
            gradient = torch.stack([gradient - to_second, to_second], 1)
        return _maps(gradient, *ctx.shape)


class _Norm(torch.autograd.Function):
    """Batch norm that takes each column of pixels for channels of its own, and then pools their sums."""

    @staticmethod
    def forward(
        ctx: Any,
        maps: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        weight: Tensor,
        bias: Tensor,
        momentum: float,
        eps: float,
    ) -> Tensor:
        rows, width, count = _rows(maps), maps.shape[3], maps.numel() // len(weight)
        unused = weight.new_zeros(2, rows.shape[1])  # running statistics, which set the results' precision
        means, variances = (x.view(width, -1) for x in aten.batch_norm_update_stats(rows, *unused, 0.0))
        mean = means.mean(0)
        var = (variances + (means - mean) ** 2).mean(0)
        running_mean.lerp_(mean, momentum)
        running_var.lerp_(var * count / (count - 1), momentum)
        mean, var, weight, bias = torch.stack([mean, var, weight, bias]).repeat(1, width)
        ctx.save_for_backward(rows, mean, var, weight)
        ctx.shape, ctx.eps = maps.shape, eps
        return _maps(functional.batch_norm(rows, mean, var, weight, bias, eps=eps), *maps.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, mean, var, weight = ctx.saved_tensors
        inverse_std = (var + ctx.eps).rsqrt()
        of_rows, *of_affine = aten.native_batch_norm_backward(
            _rows(gradient), rows, weight, None, None, mean, inverse_std, True, ctx.eps, [True] * 3
        )
        by_column = torch.stack(of_affine).view(2, ctx.shape[3], -1)  # of the weight and of the bias
        # The kernel took out each column's own mean gradient and slope, where it should be the filter's.
        excess = (by_column - by_column.mean(1, keepdim=True)).flatten(1) * weight * inverse_std / len(rows)
        of_rows += functional.batch_norm(rows, mean, var, excess[0], excess[1], eps=ctx.eps)
        return _maps(of_rows, *ctx.shape), None, None, *by_column.sum(1), None, None

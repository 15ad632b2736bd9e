"""Replay a training step as one CUDA graph: these networks are too small to hide their kernel launches."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

Call = Callable[[Tensor], None]  # trains on a batch, given as its (B, 4) draws


def fastest(step: Call, device: torch.device) -> Call:
    return GraphedStep(step) if device.type == "cuda" else step


class GraphedStep:
    """The graph takes batches of the first one's size. Any other runs eagerly."""

    WARM_UP = 3  # real steps that run eagerly first, so that cuDNN and cuBLAS allocate outside the graph

    def __init__(self, step: Call):
        self.step = step
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.calls = 0

    def __call__(self, draws: Tensor) -> None:
        if not self.calls:
            self.draws = torch.empty_like(draws)
        if draws.shape != self.draws.shape:  # an epoch's last, smaller batch
            return self.step(draws)
        self.calls += 1
        self.draws.copy_(draws)
        if self.calls <= self.WARM_UP:
            return self._warm_up()
        if self.calls == self.WARM_UP + 1:
            self._capture()
        return self.graph.replay() if self.graph else self.step(self.draws)

    def _warm_up(self) -> None:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self.step(self.draws)
        torch.cuda.current_stream().wait_stream(self.stream)

    def _capture(self) -> None:
        """Record the step without running it."""
        graph = torch.cuda.CUDAGraph()
        try:
            # The outer context restores the stream, which a failed capture leaves switched.
            with torch.cuda.stream(self.stream), torch.cuda.graph(graph, stream=self.stream):
                self.step(self.draws)
        except RuntimeError as error:
            warnings.warn(
                f"CUDA graph capture failed, so training runs eagerly and slower: {error}", stacklevel=2
            )
        else:
            self.graph = graph

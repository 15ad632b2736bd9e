"""One training step (augment, forward, backward, update), eager or as a CUDA graph."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.sgd import sgd

from ..data.augment import augment
from .hardware import Hardware
from .recipes import BATCH_SIZE, Stage


class Step:
    """Train ``model`` on one batch per call, without ever waiting for the device.

    The model returns (B, classes) logits, or (B, classes, heads) for several read-outs, each of
    which then learns as it would alone. All state is in tensors that keep their address.
    """

    def __init__(self, model: nn.Module, images: Tensor, labels: Tensor, stage: Stage, hardware: Hardware):
        self.model, self.images, self.labels = model, images, labels
        self.stage, self.hardware = stage, hardware
        self.parameters: list[Tensor] = [p for p in model.parameters() if p.requires_grad]
        self.velocities = [torch.zeros_like(p) for p in self.parameters]
        self.lr = torch.tensor(stage.lr, device=hardware.device)
        self.loss_sum = torch.zeros((), device=hardware.device)

    def __call__(self, draws: Tensor) -> None:
        """``draws`` is (B, 4), a slice of ``draw_epoch`` on the device."""
        labels = self.labels.index_select(0, draws[:, 0])
        with self.hardware.for_training():
            logits = self.model(augment(self.images, draws, self.hardware.dtype))
        heads = logits.float().unbind(2) if logits.ndim == 3 else [logits.float()]
        loss = torch.stack([functional.cross_entropy(head, labels) for head in heads]).sum()
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward()
        with torch.no_grad():
            self.loss_sum.add_(loss, alpha=len(draws) / len(heads))
            self._update()

    def _update(self) -> None:
        # Only the fused kernel reads the rate from a tensor without a round trip to the host.
        sgd(
            self.parameters,
            [p.grad for p in self.parameters],  # type: ignore[misc]
            self.velocities,  # type: ignore[arg-type]
            fused=True,
            lr=self.lr,  # type: ignore[arg-type]
            momentum=self.stage.momentum,
            weight_decay=self.stage.weight_decay,
            nesterov=True,
            dampening=0.0,
            maximize=False,
        )


class GraphedStep:
    """Replay a step as one CUDA graph: these networks are too small to hide their kernel launches."""

    WARM_UP = 3  # real steps that run eagerly first, so that cuDNN and cuBLAS allocate outside the graph

    def __init__(self, step: Step):
        self.step = step
        self.draws = torch.zeros(BATCH_SIZE, 4, dtype=torch.int64, device=step.hardware.device)
        self.stream = torch.cuda.Stream()
        self.graph: torch.cuda.CUDAGraph | None = None
        self.calls = 0

    def __call__(self, draws: Tensor) -> None:
        if len(draws) != BATCH_SIZE:  # an epoch's last, smaller batch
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


def fastest(step: Step) -> Callable[[Tensor], None]:
    return GraphedStep(step) if step.hardware.device.type == "cuda" else step

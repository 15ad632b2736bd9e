"""One training step: augment, forward, backward, update."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.sgd import sgd

from ..data.augment import augment
from ..data.dataset import Split
from ..device.hardware import Hardware
from .recipes import Stage


class Step:
    """Train ``model`` on one batch per call, without ever waiting for the device.

    The model returns (B, classes) logits, or a list of them from several read-outs, each of which then
    learns as it would alone. All state is in tensors that keep their address, as a CUDA graph needs.
    """

    def __init__(
        self,
        model: nn.Module,
        split: Split,
        stage: Stage,
        hardware: Hardware,
        velocities: list[Tensor] | None = None,
        heads: int = 1,
    ):
        self.model, self.stage, self.hardware = model, stage, hardware
        self.images, self.labels = (torch.from_numpy(array).to(hardware.device) for array in split)
        self.parameters: list[Tensor] = [p for p in model.parameters() if p.requires_grad]
        self.velocities = [torch.zeros_like(p) for p in self.parameters]
        for velocity, earlier in zip(self.velocities, velocities or [], strict=False):
            velocity.copy_(earlier)
        self.lr = torch.tensor(stage.lr, device=hardware.device)
        self.loss_sums = torch.zeros(heads, device=hardware.device)

    def begin(self, epoch: int) -> None:
        self.model.train()
        self.lr.fill_(self.stage.rate(epoch))
        self.loss_sums.zero_()

    def __call__(self, draws: Tensor) -> None:
        """``draws`` is (B, 4), a slice of ``draw_epoch`` on the device."""
        images = self.hardware.lay_out(augment(self.images, draws, self.hardware.dtype))
        labels = self.labels.index_select(0, draws[:, 0])
        with self.hardware.for_training():
            logits = self.model(images)
        heads = logits if isinstance(logits, list) else [logits]
        losses = torch.stack([functional.cross_entropy(head.float(), labels) for head in heads])
        self.model.zero_grad()
        losses.sum().backward()
        with torch.no_grad():
            self.loss_sums.add_(losses, alpha=len(draws))
            self._update()

    def _update(self) -> None:
        """As ``torch.optim.SGD``, but only the fused kernel reads the rate without a round trip to the host."""
        used = [
            (p, p.grad, v)
            for p, v in zip(self.parameters, self.velocities, strict=True)
            if p.grad is not None
        ]
        parameters, gradients, velocities = map(list, zip(*used, strict=True))
        sgd(
            parameters,
            gradients,
            velocities,
            fused=True,
            lr=self.lr,  # type: ignore[arg-type]
            momentum=self.stage.momentum,
            weight_decay=self.stage.weight_decay,
            nesterov=True,
            dampening=0.0,
            maximize=False,
        )

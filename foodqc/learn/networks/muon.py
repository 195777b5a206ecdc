"""The Muon optimiser (Jordan and colleagues): momentum, with each layer's update approximately orthogonalised."""

from collections.abc import Iterable

import torch

_NEWTON_SCHULZ_ITERATIONS = 4


class Muon(torch.optim.Optimizer):
    """Muon for convolution kernels, in float32.

    `torch.optim.Muon` does not accept convolutions, and computes in bfloat16, which most CPUs must emulate.
    """

    def __init__(self, kernels: Iterable[torch.Tensor], learning_rate: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": learning_rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        group = self.param_groups[0]
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.1)
            update = _orthogonalise_matrix(kernel.grad.lerp(momentum, 0.9).flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update.view(kernel.shape), alpha=group["lr"])


def _orthogonalise_matrix(matrix: torch.Tensor) -> torch.Tensor:
    """Apply the quintic Newton–Schulz iteration, which moves every singular value towards 1. Overwrites `matrix`."""
    matrix /= matrix.norm() + 1e-12
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix

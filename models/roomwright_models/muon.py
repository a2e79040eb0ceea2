"""Muon (Jordan et al., 2024) for convolutions as well as matrices.

torch.optim.Muon takes matrices only, one at a time. Here, weights of one shape are orthogonalised as a batch.
"""

from collections import defaultdict

import torch
from torch import Tensor

from .devices import has_bfloat16


def orthogonalise(stack: Tensor) -> Tensor:
    """(n, rows, columns) with singular values pushed towards 1, by five Newton-Schulz steps."""
    if stack.shape[1] > stack.shape[2]:
        return orthogonalise(stack.mT).mT
    x = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.to(stack.dtype)


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: list[torch.nn.Parameter], lr: float, weight_decay: float = 0.02) -> None:
        alike = defaultdict(list)
        for weight in weights:
            alike[len(weight), weight[0].numel()].append(weight)
        super().__init__([{"params": group} for group in alike.values()], {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = group["params"]
            grads = torch.stack([(torch.zeros_like(w) if w.grad is None else w.grad).flatten(1) for w in weights])
            state = self.state[weights[0]]
            momentum = state["momentum"] = state.get("momentum", grads).lerp(grads, 0.05)
            updates = orthogonalise(grads.lerp(momentum, 0.95))
            rate = group["lr"] * max(1.0, grads.shape[1] / grads.shape[2]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(
                weights, [u.reshape(w.shape) for u, w in zip(updates, weights, strict=True)], alpha=-rate
            )

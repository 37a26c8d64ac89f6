"""Kernel Inception Distance (Binkowski et al., 2018), times 100, over random subsets."""

from collections.abc import Sequence

import numpy as np

SUBSETS = 50
_LARGEST_SUBSET = 1000
_SUBSET_SHARE = 0.75  # of the smaller set; subsets of the whole would show no spread


def squared_mmd(first: np.ndarray, second: np.ndarray) -> float:
    """The unbiased estimate under the cubic kernel, which falls below zero by chance."""

    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (a @ b.T / a.shape[1] + 1) ** 3

    def within(a: np.ndarray) -> float:
        values = kernel(a, a)
        return float(values.sum() - values.trace()) / (len(a) * (len(a) - 1))

    return within(first) + within(second) - 2 * float(kernel(first, second).mean())


def subset_size(*counts: int) -> int:
    return max(2, min(round(_SUBSET_SHARE * min(counts)), _LARGEST_SUBSET))


def kid_subsets(generated: np.ndarray, real: np.ndarray) -> np.ndarray:
    """One score a subset. Every candidate meets the same real subsets."""
    size = subset_size(len(generated), len(real))

    def subsets(features: np.ndarray, seed: int) -> list[np.ndarray]:
        random = np.random.default_rng(seed)
        return [random.permutation(len(features))[:size] for _ in range(SUBSETS)]

    pairs = zip(subsets(generated, 0), subsets(real, 1), strict=True)
    generated, real = generated.astype(np.float64), real.astype(np.float64)
    return np.array([100 * squared_mmd(generated[a], real[b]) for a, b in pairs])


def win_shares(scores: Sequence[np.ndarray]) -> list[float]:
    """The paper's "count": the share of the subsets in which each candidate scores best."""
    is_best = np.array(scores) == np.min(scores, axis=0)
    return list((is_best / is_best.sum(axis=0)).mean(axis=1))

"""Topics out of the nouns that threads share, by non-negative matrix factorisation."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from numpy.typing import NDArray

from palace_plugins.classifiers.nouns import Noun

_NOUNS, _MOST_TOPICS, _KEYWORDS, _ROUNDS = 1500, 20, 12, 120
_FEWEST, _EVERYWHERE = 3, 0.5
_ITS_OWN, _WEIGHTY, _ONE_TOPIC = 0.6, 0.08, 0.4
Matrix = NDArray[np.float64]


def topics(nouns: Sequence[Noun], threads: int) -> list[tuple[list[Noun], int]]:
    """Each is its keywords, its name first, and about how many threads it has. The narrowest come first,
    since an earlier rule wins a tie."""
    fewest = max(_FEWEST, threads // 150)
    nouns = [
        noun for noun in nouns if min(fewest, threads // 12 + 1) <= len(noun.threads) <= _EVERYWHERE * threads
    ][:_NOUNS]
    if not nouns:
        return []
    has = np.zeros((threads, len(nouns)))
    for column, noun in enumerate(nouns):
        has[list(noun.threads), column] = 1
    weights = _merged(_factorised(has, min(isqrt(threads) + 1, _MOST_TOPICS, len(nouns))), has)
    keywords = [_keywords(row, weights, has) for row in weights]
    votes = np.stack([has[:, columns].sum(axis=1) for columns in keywords])
    sizes = np.bincount(votes.argmax(axis=0)[votes.any(axis=0)], minlength=len(keywords))
    found = [([nouns[at] for at in its], int(size)) for its, size in zip(keywords, sizes, strict=True)]
    return sorted(
        (each for each in found if each[1] >= fewest), key=lambda each: (each[1], each[0][0].spellings)
    )


def _factorised(has: Matrix, count: int) -> Matrix:
    """A row of weights over the nouns for each topic, starting from the matrix's singular vectors."""
    scaled = has * np.log(len(has) / has.sum(axis=0))
    scaled /= np.linalg.norm(scaled, axis=1, keepdims=True).clip(1e-9) ** 0.5
    axes = np.linalg.eigh(scaled.T @ scaled)[1].T[::-1][:count]
    weights = np.stack([max(axis.clip(0), (-axis).clip(0), key=np.linalg.norm) for axis in axes]) + 1e-3
    shares = scaled @ weights.T + 1e-3
    for _ in range(_ROUNDS):
        shares *= scaled @ weights.T / (shares @ (weights @ weights.T) + 1e-9)
        weights *= shares.T @ scaled / (shares.T @ shares @ weights + 1e-9)
    return np.asarray(weights * np.linalg.norm(shares, axis=0)[:, None])


def _merged(weights: Matrix, has: Matrix) -> Matrix:
    """More topics are sought than there may be, so those found in the same threads are joined."""
    while len(weights) > 1:
        found = has @ weights.T**2
        found /= np.linalg.norm(found, axis=0).clip(1e-9)
        alike = np.triu(found.T @ found, 1)
        if alike.max() < _ONE_TOPIC:
            break
        first, second = np.unravel_index(alike.argmax(), alike.shape)
        weights[first] += weights[second]
        weights = np.delete(weights, second, axis=0)
    return weights


def _keywords(row: Matrix, weights: Matrix, has: Matrix) -> list[int]:
    own = row * (row >= _ITS_OWN * weights.sum(axis=0))
    best = np.argsort(-own * has.sum(axis=0) ** 0.5, kind="stable")[:_KEYWORDS]
    return [int(at) for at in best if own[at] > _WEIGHTY * row.max()]

"""Features for graphs with no anomalies. They depend on a node's community and, in part, on its activity."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from owleye.synthetic.layouts import Population

Features: TypeAlias = np.ndarray | sp.csr_matrix


def table(people: Population, width: int | None, rng: np.random.Generator) -> Features:
    """Correlated columns of the kinds that an export holds: amounts, counts, rates, grades and flags."""
    width = width or int(np.exp(rng.uniform(np.log(3), np.log(80))))
    factors = _factors(people, int(rng.integers(2, 9)), rng)
    # Real tables have innocent heavy users, who are far out in many columns at once.
    busy = np.log(people.activity) * rng.random() + rng.exponential(size=len(factors))
    busy = ((busy - busy.mean()) / (busy.std() + 1e-6) * rng.uniform(0, 5)).astype(np.float32)
    busy_share, noise = rng.uniform(0.1, 0.7), rng.uniform(0.3, 1.5)
    shares = rng.dirichlet([1, 1.5, 1, 1, 1, 1])
    out = np.empty((len(factors), width), np.float32)
    for column in range(width):
        loading = np.where(rng.random(factors.shape[1]) < 0.6, rng.normal(size=factors.shape[1]), 0)
        value = factors @ loading.astype(np.float32) + rng.uniform(0.1, 1) * noise * rng.normal(size=len(out))
        value += busy * (rng.random() < busy_share)
        value = (value - value.mean()) / (value.std() + 1e-6)
        match rng.choice(6, p=shares):
            case 0:
                value = np.exp(value * rng.uniform(0.3, 1.5)) * 10 ** rng.uniform(0, 3)
            case 1:
                value = rng.poisson(
                    np.exp(np.minimum(value * rng.uniform(0.5, 1.5) + rng.uniform(-2, 2), 12))
                )
            case 2:
                value = 1 / (1 + np.exp(-value.clip(-9, 9) * rng.uniform(0.5, 3) - rng.normal()))
                value = value.round(rng.integers(1, 4))
            case 3:
                value = np.clip(np.rint(value + rng.uniform(2, 5)), 1, 5)
            case 4:
                value = value > rng.uniform(-0.5, 1.8)
        out[:, column] = value
    return out


def vectors(people: Population, width: int | None, rng: np.random.Generator) -> Features:
    """Dense vectors of low rank plus noise, like text embeddings."""
    width = width or int(np.exp(rng.uniform(np.log(4), np.log(160))))
    factors = _factors(people, int(rng.integers(4, 24)), rng)
    out = factors @ rng.normal(size=(factors.shape[1], width)).astype(np.float32)
    out += rng.standard_normal(out.shape, np.float32) * out.std() * np.exp(rng.uniform(-2, 1.5))
    return out * rng.lognormal(0, max(rng.uniform(-0.2, 0.3), 0), (len(out), 1)).astype(np.float32)


def words(people: Population, width: int | None, rng: np.random.Generator) -> Features:
    """A sparse bag of words with topics: flags, counts, or rows scaled to a fixed length."""
    width = width or int(np.exp(rng.uniform(np.log(200), np.log(12000))))
    nodes = len(people.community)
    lengths = np.exp(
        rng.uniform(2, 4) + rng.uniform(0.2, 1) * rng.standard_t(rng.uniform(3, 12), nodes).clip(-6, 6)
    )
    lengths *= people.activity ** rng.uniform(0, 0.4)
    row = np.repeat(np.arange(nodes), np.clip(lengths, 1, width).astype(int))
    frequency = (np.arange(width) + 5.0) ** -rng.uniform(0.7, 1.2)
    word = rng.choice(width, len(row), p=frequency / frequency.sum())
    # A topic is the common frequency list, started at another word. Nodes have a private interest too.
    topics = rng.integers(width, size=people.community[-1] + 21)
    interest = rng.integers(len(topics), size=nodes)
    source = rng.choice(3, len(row), p=rng.dirichlet([3, 1.5, 1.5]))
    word += np.choose(source, [0, topics[people.community[row]], topics[interest[row]]])
    own_words = rng.beta(0.5, rng.uniform(1, 20), nodes)  # some writers use words that few others do
    word += rng.integers(width, size=len(row)) * (rng.random(len(row)) < own_words[row])
    counts = sp.csr_matrix((np.ones(len(row), np.float32), (row, word % width)), shape=(nodes, width))
    if rng.random() < 0.6:
        counts.data[:] = 1
    return fixed_length(counts, rng) if rng.random() < 0.5 else counts


def fixed_length(counts: sp.csr_matrix, rng: np.random.Generator) -> sp.csr_matrix:
    """Rows scaled to sum 1 or to length 1, as bags of words often are."""
    power = rng.choice([1, 2])
    return sp.diags(np.maximum(np.ravel(abs(counts).power(power).sum(1)), 1e-12) ** (-1 / power)) @ counts


def _factors(people: Population, count: int, rng: np.random.Generator) -> np.ndarray:
    centres = rng.normal(size=(people.community[-1] + 1, count)) * rng.uniform(0.2, 1.8)
    return centres.astype(np.float32)[people.community] + rng.standard_normal(
        (len(people.community), count), np.float32
    )


FEATURES: dict[str, Callable[[Population, int | None, np.random.Generator], Features]] = {
    kind.__name__: kind for kind in (table, vectors, words)
}

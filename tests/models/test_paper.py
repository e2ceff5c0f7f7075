"""The paper preset against its equations, written out in float64."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax

from owleye import OwlEye, synthetic
from owleye.statistics.alignment import Aligner, project, reference_norm
from owleye.training.pairs import loss


def by_hand(network, rows, dictionaries):
    """Each channel's embeddings and reconstructions."""
    weights = {name: value.double().numpy() for name, value in network.state_dict().items()}
    config = network.config

    def encode(rows, channel):
        rows = rows.double().numpy()
        hops = (rows[:, :320] if channel == "attributes" else rows[:, 320:]).reshape(len(rows), 5, -1)
        hidden = hops @ weights[f"{channel}.encoder.0.weight"].T + weights[f"{channel}.encoder.0.bias"]
        hidden = np.where(hidden > 0, hidden, np.expm1(hidden)) @ weights[f"{channel}.encoder.2.weight"].T
        return (hidden[:, 1:] - hidden[:, :1]).reshape(len(rows), -1)

    out = []
    for channel in "attributes", "structure":
        embedded, rebuilt = encode(rows, channel), 0
        for dictionary in dictionaries:
            mixed = encode(rows, "structure") @ weights["structure.bilinear.weight"].T
            similarity = softmax(mixed @ encode(dictionary.rows, "structure").T, axis=1).max(1, keepdims=True)
            patterns = encode(dictionary.rows, channel)
            logits = (
                embedded
                @ weights[f"{channel}.query.weight"].T
                @ weights[f"{channel}.key.weight"]
                @ patterns.T
            )
            logits /= np.sqrt(embedded.shape[1])
            cut = np.sort(logits, axis=1)[:, [int(config.truncation * len(patterns))]]
            attention = softmax(np.where(logits < cut, -np.inf, logits / config.temperature), axis=1)
            rebuilt = rebuilt + similarity * (attention @ patterns) / len(dictionaries)
        out.append((embedded, rebuilt))
    return out


@pytest.fixture(scope="module")
def analysis(planted):
    # So few patterns that the reconstruction is not lost beside the embedding.
    detector = OwlEye("paper", width=6, patterns=4, truncation=0.3, temperature=0.01, beta=0.5, steps=1)
    return detector.fit([planted.graph]).analyse(planted.graph)


def test_scores_follow_equations_5_to_14(analysis):
    (scorer,) = analysis.scorers
    channels = by_hand(analysis.model.network, scorer.table.rows(slice(None)), scorer.zero_shot.dictionaries)
    attributes, structure = (np.square(embedded - rebuilt).sum(1) for embedded, rebuilt in channels)
    # Two logits within rounding of each other may fall on either side of the cut.
    assert np.isclose(analysis.scores, attributes + 0.5 * structure, rtol=1e-3, atol=0).mean() > 0.99


def test_the_loss_follows_equation_13(analysis):
    (scorer,), network, nodes = analysis.scorers, analysis.model.network, np.arange(20)
    (h, h_hat), (r, r_hat) = by_hand(network, scorer.table.rows(nodes), scorer.zero_shot.dictionaries)
    cosine = (h * h_hat).sum(1) / np.linalg.norm(h, axis=1) / np.linalg.norm(h_hat, axis=1)
    expected = cosine[:10].mean() - cosine[10:].mean()
    for weight, own, rebuilt in (1, h, h_hat), (0.5, r, r_hat):
        gap = np.square(rebuilt - own)[:10].sum(1) - np.square(rebuilt[:10] - rebuilt[10:]).sum(1)
        expected += weight * np.maximum(gap + 0.2, 0).mean()
    lookups = scorer.zero_shot.score(scorer.table.rows(nodes)).lookups
    with torch.no_grad():
        found = loss(lookups, [lookup.reconstruct(network.config, "auto") for lookup in lookups], network)
    assert found.item() == pytest.approx(expected, rel=2e-3)


def test_alignment_follows_equations_2_to_4():
    graphs = [synthetic.background(200, features=kind, seed=1) for kind in synthetic.FEATURES]
    projected = [project(graph, "pca", 0) for graph in graphs]
    plain, normalised = np.array(
        [[cdist(rows, rows).mean() for rows in (each.rows * each.norm, each.rows)] for each in projected]
    ).T
    factors = np.sqrt(np.median(plain) * normalised / (plain * np.median(normalised)))
    reference = reference_norm(projected, "median", 0)
    assert factors.max() > 1.2
    for each, factor in zip(projected, factors, strict=True):
        lengths = np.linalg.norm(Aligner("pca", True, 1.0, reference).align(each), axis=1)
        assert lengths.mean() == pytest.approx(max(factor, 1), rel=0.01)

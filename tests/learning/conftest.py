from dataclasses import replace

import numpy as np
import pytest

from owleye import synthetic


@pytest.fixture(scope="session")
def subtle():
    """Anomalies that no zero-shot model could know: moderately high values in one column."""
    graph = synthetic.background(3000, features="vectors", width=10, seed=2)
    signal = graph.features[:, 0]
    labels = (signal > np.quantile(signal, 0.87)) & (signal < np.quantile(signal, 0.97))
    return replace(graph, labels=labels, columns=tuple("abcdefghij"))

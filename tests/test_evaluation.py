import numpy as np
import pytest

from owleye.evaluation import Metrics, evaluate, measure


def test_metrics_by_hand():
    found = measure(np.array([1, 0, -1, 1, 0]), np.array([0.9, 0.8, 0.85, 0.7, 0.1]))
    assert vars(found) == pytest.approx(vars(Metrics(auroc=3 / 4, auprc=(1 + 2 / 3) / 2, recall_at_k=1 / 2)))


def test_equal_scores_find_nothing():
    assert measure(np.array([1, 1, 0, 0]), np.ones(4)) == Metrics(0.5, 0.5, 0.0)


def test_the_shots_are_balanced_and_left_out_of_the_metrics(planted):
    class Parrot:
        def decision_function(self, graph, known, seed):
            self.known = known
            return np.array([known.get(node, 0.5) for node in range(graph.num_nodes)])

    parrot = Parrot()
    assert evaluate(parrot, planted.graph, shots=10).auroc == 0.5
    assert sorted(parrot.known.values()) == [0] * 5 + [1] * 5
    assert all(planted.graph.labels[node] == label for node, label in parrot.known.items())


@pytest.mark.parametrize(("shots", "cause"), [(3, "even"), (72, "has 36 anomalous")])
def test_impossible_shots_are_refused(frozen, planted, shots, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate(frozen, planted.graph, shots=shots)

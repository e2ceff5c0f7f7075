import numpy as np
import pytest
import torch

from owleye.arrays import products


@pytest.mark.parametrize("count", [3, products.MANY_ROWS])
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (1, 5), (18, 6)])
def test_linear_is_the_matrix_product(count, inputs, outputs):
    rng = np.random.default_rng(0)
    rows, weight, bias = (rng.normal(size=size) for size in ((count, inputs), (outputs, inputs), outputs))
    bias[0] = np.inf
    with torch.no_grad():
        found = products.linear(*(torch.tensor(each, dtype=torch.float32) for each in (rows, weight, bias)))
    np.testing.assert_allclose(found, rows @ weight.T + bias, atol=1e-5)

"""The demo's DGL binary: the accounts of an imaginary shop, linked by what they share."""

from dataclasses import replace

import numpy as np

from owleye.synthetic import Planted, background, plant

ACCOUNTS = 3000
# Each column's median, the spread of its logarithm, and its decimals.
COLUMNS = {
    "account_age_days": (400, 0.5, 0),
    "orders": (12, 0.6, 0),
    "basket_value": (45, 0.4, 2),
    "items_per_order": (3, 0.3, 1),
    "refund_percent": (4, 0.5, 1),
    "discount_percent": (8, 0.4, 1),
    "night_order_percent": (10, 0.4, 1),
    "logins_per_week": (3, 0.5, 1),
    "minutes_per_visit": (9, 0.4, 1),
    "pages_per_visit": (14, 0.4, 0),
    "delivery_km": (20, 0.6, 0),
    "reviews": (5, 0.6, 0),
}


def shop(seed: int) -> Planted:
    """Always the same shop; the seed picks the anomalies."""
    graph = background(ACCOUNTS, layout="friends", features="vectors", degree=12, width=len(COLUMNS), seed=0)
    scores = (graph.features - graph.features.mean(axis=0)) / graph.features.std(axis=0)
    columns = [
        (median * np.exp(spread * scores[:, at])).round(decimals)
        for at, (median, spread, decimals) in enumerate(COLUMNS.values())
    ]
    ids = np.array([f"account-{number:04d}" for number in range(ACCOUNTS)], dtype=object)
    graph = replace(graph, features=np.column_stack(columns), columns=tuple(COLUMNS), ids=ids, name="shop")
    return plant(
        graph, ["clique", "swapped", "ring", "inflated", "spammer", "lockstep"], rate=0.03, seed=seed
    )

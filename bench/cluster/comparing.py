"""`python -m bench.cluster.comparing ONE OTHER` compares two Parquet tables of the same nodes' scores."""

import sys

import pandas as pd
from scipy.stats import spearmanr

TOP_GROUPS = 20

if __name__ == "__main__":
    one, other = map(pd.read_parquet, sys.argv[1:])
    if not one["node"].equals(other["node"]):
        sys.exit("the tables list different nodes")
    ours, theirs = ([*table.groupby("group")["node"].agg(frozenset)] for table in (one, other))
    print(f"{spearmanr(one['score'], other['score'])[0]:.6f}")
    print(f"{(one['score'] - other['score']).abs().max():.1g}")
    print(f"{len({*ours[:TOP_GROUPS]} & {*theirs})}/{len(ours[:TOP_GROUPS])}")

"""The rival on a log: `python script.py LOG.parquet SCORES.csv`."""

import sys

import pandas as pd
from sklearn.ensemble import IsolationForest

log, columns = pd.read_parquet(sys.argv[1]), []
for own, other in ("payer", "payee"), ("payee", "payer"):
    events = log.groupby(own)
    columns += [events.size(), events[other].nunique(), events.time.max() - events.time.min()]
    columns += [events.amount.agg(["sum", "mean", "max", "min", "std"])]
accounts = pd.concat(columns, axis=1).fillna(0)
rows = accounts.to_numpy()
scores = -IsolationForest(random_state=0).fit(rows).score_samples(rows)
pd.DataFrame({"node": accounts.index, "score": scores}).to_csv(sys.argv[2], index=False)

"""`python -m bench.cluster.logs EVENTS HUB PATH` writes a log like those of `bench.scale`.

Account 0 has HUB more events, each with another account, and half of them in each direction.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from bench.scale.cases import Case, generate

if __name__ == "__main__":
    events, hub, path = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    generate(Case(events // 10, events, 0, log=True), path)
    if hub:
        log, others = pd.read_parquet(path), 1 + np.arange(hub, dtype=np.int32)
        more, pays = log.sample(hub, replace=True, random_state=0), others % 2 == 0
        more = more.assign(payer=np.where(pays, 0, others), payee=np.where(pays, others, 0))
        pd.concat([log, more]).sort_values("time").to_parquet(path, index=False)

"""The parts of the `node,label` table that the page saves."""

from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.data.checks import UNLABELLED
from owleye.io.scores import guard


def saved_rows(analysis: Analysis, listed: np.ndarray) -> dict[str, Any]:
    """The first cell for each listed node, and finished rows for the known nodes that are not listed."""
    ids = analysis.graph.node_ids()
    others = np.setdiff1d(np.flatnonzero(analysis.known != UNLABELLED), listed)
    # The labels of nodes that are absent from this graph may be needed for the next.
    names = [*ids[others].tolist(), *analysis.absent]
    labels = [*analysis.known[others].tolist(), *analysis.absent.values()]
    return {
        "cells": [_cell(name) for name in ids[listed].tolist()],
        "otherRows": "".join(map("{},{}\n".format, map(_cell, names), labels)),
        "otherCounts": [labels.count(0), labels.count(1)],
    }


def _cell(name: object) -> str:
    return str(name) if isinstance(name, int) else '"' + guard(str(name)).replace('"', '""') + '"'

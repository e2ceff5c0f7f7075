"""The model without one of its parts."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from owleye import OwlEye
from owleye.training import episodes, pools, recipe

STEPS = 2000  # of the runs that leave something out of training


def _with_constants(**changed: Any) -> Callable[[OwlEye], OwlEye]:
    def change(detector: OwlEye) -> OwlEye:
        detector = copy.deepcopy(detector)
        detector.model.network.constants = replace(detector.model.network.constants, **changed)
        return detector

    return change


def _without_real_sets(detector: OwlEye) -> OwlEye:
    detector = copy.copy(detector)
    for dictionary in detector.dictionaries:
        if dictionary.anomalous and not dictionary.kind:
            detector.remove_patterns(dictionary.name)
    return detector


def _without_pool(name: str) -> AbstractContextManager[Any]:
    whole = recipe.planted_pools
    return patch.object(
        recipe, "planted_pools", lambda *given: [it for it in whole(*given) if it.patterns.name != name]
    )


IN_SCORING = {
    "no real channels": _without_real_sets,
    "no floors": _with_constants(floors=()),
    "no discount": _with_constants(max_discount=0.0),
    "one pattern of the graph's own": _with_constants(own_patterns=1),
}
IN_TRAINING: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "shorter training": nullcontext,
    "shorter, no real normal nodes": lambda: patch.object(episodes, "REAL_NODES", 0),
    "shorter, no natural extremes": lambda: _without_pool(pools.FAR_OUT),
}

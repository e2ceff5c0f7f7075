"""What a node has in common with the anomalies of a real log."""

import numpy as np

from owleye.models.constants import Constants
from owleye.models.dictionary import REAL_EVENTS, Dictionary
from owleye.statistics.profile import Profiles
from owleye.statistics.views import VIEWS, Z_SCORE

MIN_Z_SCORE = 0.25  # of a statistic that is named, in the node and in the mean of the cases


def shared_traits(
    cases: Dictionary, constants: Constants, profiles: Profiles, row: int
) -> list[tuple[str, float]]:
    """The node's z-scores where it departs from its type as the cases do from theirs, strongest first."""
    names = next(each.statistics for each in constants.channels if each.name == REAL_EVENTS)
    z_scores = cases.rows.unflatten(1, (VIEWS, -1))[:, Z_SCORE][cases.labels == 1]
    theirs = z_scores[:, [*map(constants.statistics.index, names)]].nan_to_num().mean(dim=0).numpy()
    own = np.array([profiles.z_score(name, row) for name in names])
    agreement = np.where(np.minimum(np.abs(own), np.abs(theirs)) > MIN_Z_SCORE, own * theirs, 0)
    return [(names[at], float(own[at])) for at in np.argsort(-agreement) if agreement[at] > 0]

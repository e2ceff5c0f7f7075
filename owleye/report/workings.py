"""What the page says about the model's attention for one node."""

from typing import Any

import numpy as np

from owleye.explain import Explanation
from owleye.report.heat import attention_strips
from owleye.report.names import shown

SHADES = 99
NAMED_DICTIONARIES = 5


def workings(explanation: Explanation) -> dict[str, Any]:
    """A cell's shade is the square root of its share, against the node's `strongest` cell."""
    maps = attention_strips(explanation)
    strongest = float(max(strip.cells.max() for strips in maps.values() for strip in strips)) or 1.0
    attention = [
        {
            "title": title,
            "rows": [
                {
                    "name": shown(strip.name),
                    "patterns": strip.patterns,
                    "share": round(strip.share, 4),
                    "shades": np.rint(SHADES * np.sqrt(strip.cells / strongest)).astype(int).tolist(),
                }
                for strip in strips
            ],
        }
        for title, strips in maps.items()
    ]
    shifts = sorted(explanation.shifts.items(), key=lambda pair: -abs(pair[1]))
    return {
        "shares": {channel: round(share, 3) for channel, share in explanation.shares.items()},
        "shifts": [(shown(name), round(shift, 2)) for name, shift in shifts[:NAMED_DICTIONARIES]],
        "resembles": [
            {
                "node": shown(it.node),
                "dictionary": shown(it.dictionary),
                "label": it.label,
                "weight": round(it.weight, 3),
            }
            for it in explanation.resembles
        ],
        "strongest": round(strongest, 4),
        "attention": attention,
    }

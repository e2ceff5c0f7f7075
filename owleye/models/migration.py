"""Brings the contents of an older model file to the current format."""

import json

import torch

# Format 1 named none of this. It is written out in full so that it stays when the defaults change.
_ATTRIBUTES = [
    *("filled_columns", "filled_share", "summed_rarity", "mean_rarity", "mean_size", "high_values"),
    *("row_length", "top_rarity", "top_size", "copies"),
    *("explained", "isolation", "size_isolation", "direction_isolation", "odd_combination"),
    *("gap", "gap_isolation", "far_gap", "coherence", "cosine", "far_cosine", "near_far_cosine"),
    *("affinity", "relative_affinity", "best_cosine", "worst_cosine"),
]
_STRUCTURE = [
    *("degree", "neighbour_degree", "relative_degree", "degree_spread", "return_chance"),
    *("squares", "shared_neighbours"),
    *("triangles", "triangles_per_edge", "clustering", "top_support", "loose_edges", "overlap"),
    *("dissimilar_edges", "bridging_edges", "loose_dissimilar_edges"),
    *("dissimilar_triangles", "dissimilar_overlap", "bridging_overlap", "unlikely_per_edge"),
    *("core", "dissimilar_core", "bridging_core", "unlikely_core"),
]
_CONTEXT = [
    *("filled_share", "affinity", "dissimilar_edges", "bridging_edges"),
    *("degree", "clustering", "loose_edges", "overlap", "core"),
]
_CONSTANTS = {
    "statistics": _ATTRIBUTES + _STRUCTURE,
    "channels": [
        {"name": name, "needs": needs, "statistics": statistics, "context": _CONTEXT, "usual_decile": decile}
        for name, needs, statistics, decile in (
            ("attributes", "features", _ATTRIBUTES, -0.3),
            ("structure", "edges", _STRUCTURE, -2.5),
        )
    ],
    "floors": [],
    "embedding": 16,
    "max_discount": 2.5,
    "own_patterns": 1024,
    "own_share": 0.9,
    "profile": {"per_type": False, "sample_size": 4096},
    "cases": {},  # its learner is gone, so its cases go to today's
}


def from_format_1(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> None:
    """In place."""
    entries = json.loads(metadata["dictionaries"])
    for entry in entries:
        planted = entry["kind"] is not None or entry["name"] == "planted: normal"
        entry |= {"log": None, "type": None, "has_ids": not planted}
    metadata["dictionaries"] = json.dumps(entries)
    if json.loads(metadata["config"])["preset"] == "paper":
        metadata["constants"] = json.dumps(None)
        return
    metadata["constants"] = json.dumps(_CONSTANTS)
    for at in range(len(entries)):
        # It had numbers for the attributes of a graph without features, and a channel for normal patterns.
        rows = tensors[f"dictionary.{at}.rows"].unflatten(1, (4, -1))
        rows[rows[:, 3, _ATTRIBUTES.index("filled_columns")] == 0, :, : len(_ATTRIBUTES)] = torch.nan
        if (channels := tensors.get(f"dictionary.{at}.channels")) is not None:
            channels[tensors[f"dictionary.{at}.labels"] != 1] = -1
        if (rarity := tensors.get(f"dictionary.{at}.values")) is not None:
            # Its cases' columns were rarities, not Gaussian ranks, and had no means over neighbours.
            ranks = -torch.special.ndtri((-rarity.double().abs()).exp() / 2) * rarity.sign()
            tensors[f"dictionary.{at}.values"] = ranks[:, None].half()

"""One row per node: all that the later steps see of a graph."""

from dataclasses import dataclass, field

import numpy as np
import torch


@dataclass(frozen=True, eq=False)
class NodeTable:
    values: np.ndarray  # [nodes, width]
    sample: np.ndarray  # some nodes in random order; any prefix is a fair sample
    shared: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))  # the end of every row

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, nodes: np.ndarray | slice) -> torch.Tensor:
        """[nodes, row width] in float32."""
        own = torch.from_numpy(self.values[nodes]).float()
        return torch.cat([own, torch.from_numpy(self.shared).expand(len(own), -1)], dim=1)

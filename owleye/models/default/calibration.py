"""Puts the channels' evidence about the nodes of one table on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from owleye.models.constants import Channel, Constants
from owleye.statistics.views import Z_SCORE

TIE_BREAK = 0.01  # A group's members share a floor, and a tie across the flagging line is not flagged.


@dataclass(frozen=True, eq=False)
class Calibration:
    constants: Constants
    channels: Sequence[Channel]
    sampled: torch.Tensor | None  # [nodes, channels] the evidence of the table's sample, once it is known

    def __call__(self, rows: torch.Tensor, evidence: torch.Tensor) -> torch.Tensor:
        levelled = torch.stack([self._levelled(at, each) for at, each in enumerate(evidence.T)], dim=1)
        return torch.maximum(levelled, self.floors(rows) + TIE_BREAK * evidence)

    def floors(self, rows: torch.Tensor) -> torch.Tensor:
        """[nodes, channels]. An encoder may not rise with a statistic beyond its training. A floor does."""
        floors, names = rows.new_full((len(rows), len(self.channels)), -torch.inf), self.constants.statistics
        for floor in self.constants.floors:
            statistic = rows[:, Z_SCORE * len(names) + names.index(floor.statistic)].sinh()
            least = torch.where(statistic > 0, floor.slope * (statistic - floor.start), -torch.inf)
            for at in (at for at, channel in enumerate(self.channels) if channel.name in floor.channels):
                floors[:, at] = torch.maximum(floors[:, at], least)
        return floors

    def _levelled(self, at: int, evidence: torch.Tensor) -> torch.Tensor:
        channel, constants = self.channels[at], self.constants
        if self.sampled is None:
            return torch.full_like(evidence, -torch.inf) if channel.real else evidence
        median, spread, decile = self._summary[:, at]
        if channel.real:
            # Real fraud tells the order of the nodes, but is never sure: it must stay under what is plain.
            return channel.gain * ((evidence - median) / spread).asinh() - channel.discount
        # What a tenth of a graph's nodes do is normal there, and counts for less.
        return evidence - (decile - channel.usual_decile).clamp(0, constants.max_discount)

    @cached_property
    def _summary(self) -> torch.Tensor:
        """[median, spread and top decile, channels] of the sample."""
        assert self.sampled is not None
        median = self.sampled.median(dim=0).values
        spread = 1.25 * (self.sampled - median).abs().mean(dim=0) + 0.01
        return torch.stack([median, spread, self.sampled.quantile(0.9, dim=0)])

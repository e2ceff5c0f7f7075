"""A trained model: a network and its dictionaries."""

from dataclasses import dataclass

from owleye.config import Config
from owleye.model.contrast import ContrastNetwork
from owleye.model.dictionary import Dictionary
from owleye.model.network import Network
from owleye.model.residual import ResidualNetwork


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    dictionaries: tuple[Dictionary, ...]
    seed: int
    losses: tuple[float, ...]  # of the last training run, one a step


def new_network(config: Config) -> Network:
    return ResidualNetwork(config) if config.preset == "paper" else ContrastNetwork(config)

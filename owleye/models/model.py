"""A trained model: a network and its dictionaries."""

from dataclasses import dataclass

from owleye.models.config import Config
from owleye.models.constants import Constants
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import Dictionary
from owleye.models.network import Network
from owleye.models.paper.network import ResidualNetwork


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    dictionaries: tuple[Dictionary, ...]
    seed: int
    losses: tuple[float, ...]  # of the last training run, one a step


def new_network(config: Config, constants: Constants | None = None) -> Network:
    return ResidualNetwork(config) if config.preset == "paper" else ContrastNetwork(config, constants)

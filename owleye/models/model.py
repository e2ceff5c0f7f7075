"""A trained model: a network and its dictionaries."""

from dataclasses import dataclass

from owleye.models.config import Config
from owleye.models.constants import Constants
from owleye.models.default.network import ContrastNetwork
from owleye.models.dictionary import Dictionary
from owleye.models.network import Network
from owleye.models.paper.network import ResidualNetwork


@dataclass(frozen=True)
class Source:
    """The file that a model was read from, as it was then."""

    path: str
    checksum: str


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    dictionaries: tuple[Dictionary, ...]
    seed: int
    losses: tuple[float, ...]  # of the last training run, one a step
    source: Source | None = None


def new_network(config: Config, constants: Constants | None = None) -> Network:
    return ResidualNetwork(config) if config.preset == "paper" else ContrastNetwork(config, constants)

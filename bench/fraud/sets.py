"""The labelled sets, their families and the three folds. docs/model-card.md says where each comes from."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from owleye import Graph, read_graph

FOLDS = 3
BACKGROUNDS = tuple(
    f"graphs/unlabelled/{name}.mat" for name in ("actor", "amazon_photo", "coauthor_cs", "squirrel", "uai")
)


@dataclass(frozen=True)
class Set:
    path: str
    fold: int  # the one that leaves it out of training, with the rest of its family
    cases: str | None = None  # what its dictionary is called. A set without one is never trained on.

    @property
    def name(self) -> str:
        return Path(self.path).name.removesuffix(".mat")


# Reddit is of Wikipedia's family. The other graphs of the paper have none, and go with it.
PAPER = [
    Set(f"graphs/test/{name}.mat", 2)
    for name in ("cora", "flickr", "blogcatalog", "facebook", "reddit", "amazon")
]
SUITE = [
    *PAPER[3:],
    Set("graphs/train/yelpchi.mat", 0, "filtered reviews (YelpChi)"),
    Set("graphs/train/tolokers.mat", 2, "banned workers (Tolokers)"),
    Set("real/graphs/fdcompcn.mat", 0, "falsified statements (FDCompCN)"),
    Set("real/graphs/sichuan_telecom.mat", 1, "phone fraud (Sichuan)"),
    Set("real/logs/amlsim", 0, "laundering accounts (AMLSim)"),
    Set("real/logs/bitcoin_otc", 1, "fraudulent traders (Bitcoin OTC)"),
    Set("real/logs/cards_may", 2, "misused cards (simulated)"),
    Set("real/logs/ethereum_phishing", 0, "phishing accounts (Ethereum)"),
    Set("real/logs/weibo_hashtags", 1, "burst posters (Weibo)"),
    Set("real/logs/wikipedia", 2, "banned editors (Wikipedia)"),
    Set("real/logs/yelp_chi", 0, "filtered reviewers (Yelp)"),
]


def tables(data: Path) -> list[Set]:
    """Each is a family of its own, but for the Ethereum accounts, which go with the phishing log."""
    names = sorted(path.stem for path in (data / "real" / "tables").glob("*.mat"))
    if not names:
        raise ValueError(f"{data}: has no real/tables/*.mat")
    return [
        Set(f"real/tables/{name}.mat", 0 if name == "ethereum_accounts" else at % FOLDS, f"outliers ({name})")
        for at, name in enumerate(names)
    ]


def training_sets(data: Path, fold: int | None) -> list[Graph]:
    chosen = (each for each in (*SUITE, *tables(data)) if each.cases and each.fold != fold)
    return [replace(read(data / each.path), name=each.cases) for each in chosen]


def backgrounds(data: Path) -> list[Graph]:
    return [read(data / path) for path in BACKGROUNDS]


read = cache(read_graph)

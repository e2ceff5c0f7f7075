"""What a column's name says about its role."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import product

from owleye.io.errors import listing, quote

# The names that mean nothing else come first: `from` and `to` may be dates beside `payer` and `payee`.
_ENDS = (
    ("source src", "target dst dest destination tgt trg"),
    ("payer sender debtor originator", "payee receiver recipient creditor beneficiary"),
    ("caller", "callee receiver"),
    ("buyer", "seller"),
    ("follower", "followee followed"),
    ("citing", "cited"),
    ("from", "to"),
    ("origin orig", "destination dest"),
    ("head", "tail"),
    ("u", "v"),
    ("start", "end"),
    ("1", "2"),
    ("a", "b"),
)
_THINGS = "node vertex account acct user customer client member entity tx address"
# Nouns for what a column of ids may name. Those on one line may well be the same things.
_ACTORS = (
    "customer cust client user member account acct holder cardholder person player reviewer editor author"
)
_VENUES = "merchant terminal shop store business product item movie page article hashtag app atm restaurant"
_ENTITIES = (_ACTORS, *_VENUES.split(), "card cc pan", "device", "ip", "email", "phone", "address", "session")
_ROLES = {"counterparty", "counterpart", "counter", "friend", "peer", "partner", "other", "contact", "whom"}
_ID_WORDS = {"id", "ids", "no", "nr", "num", "number", "key", "name", "code", "hash", "idx", "index"}
_FILLERS = f"id {_THINGS} number no key name".split()
_GLUED = re.compile(
    rf"^({'|'.join(_THINGS.split())}|source|src|target|dst|from|to|payer|payee|sender|receiver|txn|trans"
    r"|transaction|order|device|card|row|record|edge|merchant|session|invoice|product|item|terminal|movie|page|shop|store|business)(id)$"
    r"|^(is)(fraud|anomaly|anomalous|outlier|spam|bot)$"
)
_NODE_IDS = ("node id", "node", "id", *(f"{thing} id" for thing in _THINGS.split()), *_THINGS.split(), "name")
_VERDICTS = {
    *("fraud", "fraudulent", "fraudster", "anomaly", "anomalous", "outlier", "illicit", "laundering", "sar"),
    *("spam", "spammer", "bot", "banned", "suspicious", "malicious", "scam", "mule", "fake", "abuse", "bad"),
}
_QUANTITIES = {
    *("amount", "amt", "value", "weight", "count", "age", "balance", "total", "price", "score", "sum"),
    *("volume", "income", "salary", "revenue", "cents", "limit", "bytes", "size", "duration"),
}
_EVENT_WORDS = ("tx", "txn", "trans", "transaction", "event", "edge")
_DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_OUTCOMES = {"chargeback", "chargebacks", "dispute", "disputed", "attack", "loss", "recovered"}
_ALWAYS_LABELS = {"label", "labels", "fraud", "anomaly", "outlier", "truth", "gnd"}


@lru_cache(maxsize=4096)
def words(name: str) -> list[str]:
    """`SourceNodeID`, `source_node_id` and `Source node id` all give source, node, id."""
    found = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    glued = ((word, _GLUED.match(word)) for word in found)
    return [part for word, match in glued for part in (filter(None, match.groups()) if match else [word])]


def find(names: Iterable[str], wanted: str) -> str | None:
    """The column that the user means by `wanted`: as spelled, else in another case or spacing."""
    names = list(names)
    if wanted in names:
        return wanted
    loose = re.sub(r"[\s_-]", "", wanted).casefold()
    alike = [name for name in names if re.sub(r"[\s_-]", "", name).casefold() == loose]
    return alike[0] if len(alike) == 1 else None


def require(names: Sequence[str], wanted: str, option: str) -> str:
    if (name := find(names, wanted)) is None:
        raise ValueError(f"no column {quote(wanted)} for {option}; the columns are {listing(names)}")
    return name


def edge_ends(names: Sequence[str], source: str | None, target: str | None) -> tuple[str, str] | None:
    """The source and target columns. One that the user did not name goes by its usual names."""
    given = [wanted and find(names, wanted) for wanted in (source, target)]
    if (source and not given[0]) or (target and not given[1]):
        return None
    free = [name for name in names if name not in given]
    found = []
    for rank, sides in enumerate(_ENDS):
        choices = (
            [(name, [])] if name else _ends(free, side) for name, side in zip(given, sides, strict=True)
        )
        for (one, fillers), (other, others) in product(*choices):
            # Two names of one pattern go together, and an id beats a name.
            found.append((fillers != others, rank, fillers, others, one, other))
    if found:
        return min(found)[-2:]
    # Else one column of people and one of the places where they act, as in user_id and item_id.
    actors, venues = (
        [name] if name else [each for each in free if thing(each) in nouns.split()]
        for name, nouns in zip(given, (_ACTORS, _VENUES), strict=True)
    )
    return (actors[0], venues[0]) if len(actors) == len(venues) == 1 else None


def thing(name: str) -> str:
    """What a column of ids names: customer, for `CUSTOMER_ID`."""
    parts = [word for word in words(name) if word not in _ID_WORDS and not word.isdigit()]
    return "_".join([word for word in parts if word not in ("from", "to", "src", "dst")] or parts)


def name_one_type(one: str, other: str) -> bool | None:
    """Whether two end columns name the same type of thing, or None if their names do not say."""
    things = [set(thing(name).split("_")) for name in (one, other)]
    if any(
        any(_ends([first], source)) and any(_ends([second], target))
        for first, second in ((one, other), (other, one))
        for source, target in _ENDS
    ):
        return True
    nouns = [{at for at, line in enumerate(_ENTITIES) if each & set(line.split())} for each in things]
    if all(nouns) and nouns[0] != nouns[1]:
        return False
    stems = [{re.sub(r"(er|or|ee|ed|ing)$", "", word) for word in each} for each in things]
    return True if stems[0] & stems[1] or _ROLES & (things[0] | things[1]) else None


def _ends(names: Sequence[str], side: str) -> Iterator[tuple[str, list[int]]]:
    """The columns that stand for this side of an edge, with the ranks of the fillers in their names."""
    for name in names:
        parts = words(name)
        core = [word for word in parts if word not in _FILLERS]
        fillers = sorted(_FILLERS.index(word) for word in parts if word in _FILLERS)
        if len(core) == 1 and core[0] in side.split() and (fillers or core[0] not in "12ab"):
            yield name, fillers


def node_id(names: Sequence[str], wanted: str | None) -> str | None:
    if wanted is not None:
        return find(names, wanted)
    spelled = {" ".join(words(name)): name for name in reversed(names)}
    return next((spelled[usual] for usual in _NODE_IDS if usual in spelled), None)


def label_candidates(names: Iterable[str]) -> list[str]:
    """The columns whose name says that they hold the anomaly labels, likeliest first."""
    ranked = []
    for name in names:
        parts = words(name)
        core = " ".join(
            word for word in parts if word not in ("is", "flag", "label", "labels", "node", *_EVENT_WORDS)
        )
        if core in _VERDICTS or (not core and {"label", "labels"} & set(parts)):
            ranked.append((1 if core else 0, name))
        elif core in ("y", "class", "target", "gnd", "ground truth"):
            ranked.append((2, name))
    return [name for _, name in sorted(ranked, key=lambda entry: entry[0])]


def is_label(name: str, few_values: bool) -> bool:
    """Whether a column gives the answer away. `spam` with two values does; a count of `spam_reports` not."""
    parts = words(name)
    if _ALWAYS_LABELS & set(parts) or parts in (["class"], ["target"]):
        return True
    return few_values and (
        parts == ["y"] or bool({"flagged", "mask", "split", "fold", *_VERDICTS} & set(parts))
    )


def unnamed(position: int) -> str:
    """The name of a column that has none, such as the index that pandas writes."""
    return f"(column {position + 1})"


def is_unnamed(name: str) -> bool:
    return name.startswith(("(column ", "Unnamed: "))


def is_id(name: str, few_values: bool = False) -> bool:
    """Whether a column names things. `card` may; not with a few values, such as visa and amex."""
    parts = [word for word in words(name) if not word.isdigit()]
    if is_unnamed(name) or not parts or parts[0] in ("is", "has", "n", "num", "distinct", "unique"):
        return is_unnamed(name)
    things = {"order", "invoice", "card", "cc", "trans", "transaction", "row", "line", *_THINGS.split()}
    return (
        bool({"id", "ids", "uid", "uuid", "guid", "idx", "ssn", "iban", "hash"} & set(parts))
        or parts[-1] in ("no", "nr", "number", "key", "ref", "reference", "phone")
        or (not few_values and set(parts) <= {"index", "seq", "serial", "num", *things})
    )


def is_free_text(name: str) -> bool:
    prose = (
        "name surname username note notes comment comments description memo text email url remark remarks bio"
    )
    parts = words(name)
    return bool(parts) and parts[-1] in prose.split() and not {"country", "type", "category"} & set(parts)


def is_code(name: str) -> bool:
    """Whether numbers under this name stand for categories."""
    return words(name)[-1:] in (["code"], ["zip"], ["zipcode"], ["postcode"], ["mcc"], ["type"], ["category"])


def is_time(name: str) -> bool:
    parts = words(name)
    moments = {"timestamp", "timestamps", "datetime", "date", "ts", "epoch", "created", "updated", "unix"}
    return bool(moments & set(parts)) or parts[-1:] == ["at"] or is_event_time(name)


def is_event_time(name: str) -> bool:
    """Whether a name speaks of a time and of nothing else: `TX_TIME_SECONDS`, and not `signup_date`."""
    parts = {word for word in words(name) if word not in _EVENT_WORDS}
    moments = "time times timestamp timestamps datetime date ts epoch unix step timestep created t when dt"
    times = {*moments.split(), *_DATE_PARTS, "week"}
    details = {
        "seconds",
        "secs",
        "s",
        "ms",
        "minutes",
        "hours",
        "days",
        "utc",
        "local",
        "start",
        "stamp",
        "at",
    }
    return bool(parts & times) and parts <= times | details


def date_part(name: str) -> str | None:
    core = " ".join(word for word in words(name) if word not in _EVENT_WORDS)
    return core if core in _DATE_PARTS else None


def is_other_date(name: str) -> bool:
    """Whether a date is about a person or an account, or about what came of an event."""
    about = "dob birth birthday birthdate born expiry expires expiration opened signup registered joined"
    return bool({*about.split(), *_OUTCOMES} & set(words(name)))


def is_outcome(name: str) -> bool:
    """Whether a column of the events is known only once they have been judged."""
    return bool(_OUTCOMES & set(words(name)))


def names_things(name: str) -> bool:
    nouns = " ".join([*_ENTITIES, "bank branch zip zipcode"]).split()
    return bool(thing(name)) and set(thing(name).split("_")) <= {
        *nouns,
        "sender",
        "receiver",
        "source",
        "target",
        "ori",
        "orig",
        "dest",
    }


def is_relation(name: str) -> bool:
    core = " ".join(word for word in words(name) if word not in (*_EVENT_WORDS, "payment", "relation"))
    return core in ("type", "etype", "rel", "kind", "action") or words(name) == ["relation"]


def is_amount(name: str) -> bool:
    parts = [word for word in words(name) if word not in _EVENT_WORDS]
    usual = {"amount", "amt", "value", "weight", "rating", "usd", "eur", "gbp"}
    return bool(usual & set(parts)) or parts in (["price"], ["total"], ["sum"])


def is_quantity(name: str) -> bool:
    return bool(_QUANTITIES & set(words(name)))

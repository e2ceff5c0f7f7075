"""What a column's name says about its role."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache
from itertools import product

INDEX = "(index)"  # of a DataFrame, if it has no name
SURE, VAGUE, BY_NOUNS = range(3)  # how the names of two columns say that they are the ends

_ENDS = (
    ("source src", "target dst dest destination tgt trg"),
    ("payer sender debtor originator", "payee receiver recipient creditor beneficiary"),
    *(("caller", "callee receiver"), ("buyer", "seller"), ("follower", "followee followed")),
    *(("citing", "cited"), ("origin orig", "destination dest bene")),
)
# With no noun beside them, these may as well be dates or places.
_VAGUE_ENDS = ("from", "to"), ("head", "tail"), ("u", "v"), ("start", "end"), ("1", "2"), ("a", "b")
_THINGS = "node vertex account acct user customer client member entity tx address"
_FILLERS = f"id {_THINGS} number no key name"
_VAGUE_FILLERS = "wallet ip iban phone msisdn email card subreddit"
_NODE_IDS = ("node id", "node", "id", *(f"{it} id" for it in _THINGS.split()), *_THINGS.split(), "name")
# Nouns for what a column of ids may name. Those in one entry of _ENTITIES may well be the same things.
_ACTORS = "customer cust client user member account acct holder cardholder person reviewer editor author"
_VENUES = "merchant terminal shop store business product item movie page article hashtag app atm restaurant"
_ENTITIES = (_ACTORS, *_VENUES.split(), "card cc pan", "device", "ip", "email", "phone", "address", "session")
_NOUNS = f"{' '.join(_ENTITIES)} {_THINGS} order invoice trans transaction txn row line record edge"
_PEERS = "counterparty counterpart counter friend peer partner other contact whom"
_SIDES = "source src target dst from to payer payee sender receiver ori orig dest"
_IDS = "id ids uid uuid guid idx no nr number key hash"
_EVENTS = "tx txn trans transaction event edge"
_VERDICTS = (
    "fraud fraudulent fraudster anomaly anomalous outlier illicit laundering sar spam spammer bot banned "
    "suspicious malicious scam mule fake abuse bad phishing"
)
_DATE_PARTS = "year month day hour minute second"
_MOMENTS = "timestamp timestamps datetime date ts epoch created unix"
_PROSE = "name surname username note notes comment comments description memo text email url remarks bio"
_AMOUNTS = "amount amt value weight rating usd eur gbp"
_GLUED = re.compile(f"({_NOUNS} {_SIDES})(id)|(is)({_VERDICTS})|(fraud)(score flag type)".replace(" ", "|"))


@lru_cache(maxsize=1 << 16)
def words(name: str) -> list[str]:
    """`SourceNodeID`, `source_node_id` and `Source node id` all give source, node, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])| \(column \d+\)$|(?<=\D)\.\d$", " ", name)
    glued = ((word, _GLUED.fullmatch(word)) for word in re.findall(r"[^\W\d_]+|\d+", spaced.lower()))
    return [part for word, match in glued for part in (filter(None, match.groups()) if match else [word])]


def has(name: str, some: str) -> bool:
    return any(f" {word} " in f" {some} " for word in words(name))


def core(name: str, without: str = "") -> str:
    return " ".join(word for word in words(name) if f" {word} " not in f" {without} ")


def _rule(anywhere: str = "", last: str = "", only: str = "", beside: str = "") -> Callable[[str], bool]:
    """A name fits if it has a word `anywhere`, has one `last`, or has `only` some words `beside` others.

    The last word of `lines_of_code`, `calls_by_phone` or `has_id` does not say what the column holds.
    """
    return lambda name: (
        has(name, anywhere)
        or (has("".join(words(name)[-1:]), last) and not has(name, "of by per is has n unique distinct"))
        or (has(name, only) and not core(name, f"{only} {beside}"))
    )


is_amount = _rule(_AMOUNTS, only="price total sum", beside=_EVENTS)
is_money = _rule(
    "amount amt price paid payment cost usd eur gbp betrag montant importe", only="value sum total"
)
is_surely_amount = _rule(last="amount amt value", only="amount amt", beside="paid received orig")
is_currency = _rule("currency ccy curr", only="token asset coin unit", beside="address symbol")
is_quantity = _rule(
    f"{_AMOUNTS} {_MOMENTS} time at count age balance total price score sum volume income salary revenue "
    "cents limit bytes size duration"
)
is_code = _rule(last="code zip zipcode postcode mcc type category")  # so its numbers are categories
is_place = _rule(only=f"{_NOUNS} bank branch zip zipcode", beside=f"{_SIDES} {_IDS} code")
is_relation = _rule(only="type etype rel relation kind action", beside=f"{_EVENTS} payment")
is_free_text = _rule(last=_PROSE)
is_surely_id = _rule(last="id uid uuid guid idx")
is_judgement = _rule(last="score type class label scenario reason code rank amount")
is_about_other = _rule(  # than the event: an account's dates, or what came of it
    "dob birth birthday birthdate born expiry expires expiration opened signup registered joined "
    "chargeback chargebacks dispute disputed attack loss recovered"
)
is_event_time = _rule(  # `TX_TIME_SECONDS`, and not `signup_date`
    only=f"{_MOMENTS} {_DATE_PARTS} time times step timestep t when dt week start",
    beside=f"{_EVENTS} seconds secs s ms minutes hours days utc local stamp at",
)
_is_moment = _rule(f"{_MOMENTS} updated", last="at")
_is_peer = _rule(only=_PEERS, beside=f"party {_ACTORS} {_IDS} num name")
_ends_in_id = _rule(last=f"{_IDS} ref reference phone ssn iban")
_is_noun = _rule(only=f"index seq serial {_NOUNS}", beside="num")


def is_time(name: str) -> bool:
    return _is_moment(name) or is_event_time(name)


def date_part(name: str) -> str | None:
    return part if (part := core(name, _EVENTS)) in _DATE_PARTS.split() else None


def is_unnamed(name: str) -> bool:
    return name.startswith(("(column ", "Unnamed: ", INDEX))


def is_id(name: str, few_values: bool = False) -> bool:
    """Whether a column names things. `card` may; not with a few values, such as visa and amex."""
    bare = re.sub(r"\d+", " ", name)
    leading = words(bare)[:1] == ["id"] and len(words(bare)) == 2 and not is_count(bare)
    named = _ends_in_id(bare) or leading or (_is_noun(bare) and not few_values)
    return is_unnamed(name) or (named and words(bare)[0] != "num")


def is_count(name: str) -> bool:
    plural = any(re.fullmatch(r"(?!label|mask|serie).{2,}[^isua]s", word) for word in words(name))
    return plural or has(name, "count cnt n num total")


def label_rank(name: str) -> int:
    """2 if the name says that the column holds anomaly labels, 1 if it may, else 0."""
    rest = core(
        re.sub(r"(?i)\((y(es)?/no?|0/1|1/0)\)", "", name), f"is flag label labels node state {_EVENTS}"
    )
    if rest in _VERDICTS.split() or (not rest and has(name, "label labels")):
        return 2
    return int(rest in ("y", "class", "target", "gnd", "ground truth"))


def gives_label_away(name: str, few_values: bool) -> bool:
    """`spam` with two values does, and `spam_ratio` with many does not."""
    if has(name, "label labels fraud anomaly outlier truth gnd") or core(name, "true pred") in (
        "class",
        "target",
    ):
        return True
    return few_values and (
        core(name, "true pred") == "y" or has(name, f"flagged alert mask split fold {_VERDICTS}")
    )


def find(names: Collection[str], wanted: str) -> str | None:
    """The column that the user means by `wanted`: as spelled, else in another case or spacing."""
    if wanted in names:
        return wanted
    loose = re.sub(r"[\s_-]", "", wanted).casefold()
    alike = [name for name in names if re.sub(r"[\s_-]", "", name).casefold() == loose]
    return alike[0] if len(alike) == 1 else None


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is empty or repeated gets its position."""
    counts = Counter(names := [" ".join(name.split()) for name in names])
    return [it if it and counts[it] == 1 else f"{it} (column {at})".strip() for at, it in enumerate(names, 1)]


def node_ids(names: Iterable[str]) -> list[str]:
    """The columns with a usual name for the ids of nodes, likeliest first."""
    return sorted((it for it in names if core(it) in _NODE_IDS), key=lambda it: _NODE_IDS.index(core(it)))


def end_pairs(names: Sequence[str], source: str = "", target: str = "") -> list[tuple[int, str, str]]:
    """The pairs whose names fit the ends of an edge, best first, each after how sure that is."""
    cores, found = {name: core(name, f"{_FILLERS} {_VAGUE_FILLERS}") for name in names}, []
    for rank, sides in enumerate(_ENDS + _VAGUE_ENDS):
        ones, others = ([it for it in names if cores[it] in side.split()] for side in sides)
        for pair in product([source] if source else ones, [target] if target else others):
            # Two names of one pattern go together, and an id beats a name.
            fillers = [[at for at, word in enumerate(_FILLERS.split()) if has(it, word)] for it in pair]
            if sides[0] not in "1a" or all(fillers):
                vague = (sides in _VAGUE_ENDS and not any(fillers)) or has(pair[0], _VAGUE_FILLERS)
                tier = VAGUE if vague else SURE
                found.append((fillers[0] != fillers[1], tier, rank, fillers, *pair))
    pairs = [(tier, one, other) for _, tier, _, _, one, other in sorted(found)]
    # One column of people, and one of their peers or of the places where they act.
    ones = [it for it in names if thing(it) in _ACTORS.split()] or [
        it for it in names if thing(it) in ("card", "cc")
    ]
    others = [name for name in names if thing(name) in _VENUES.split() or _is_peer(name)]
    if len(ones) == 2 and words(ones[0]) == words(ones[1]):
        others = [ones.pop()]
    ones, others = [source] if source else ones, [target] if target else others
    return pairs + ([(BY_NOUNS, ones[0], others[0])] if len(ones) == len(others) == 1 else [])


def thing(name: str) -> str:
    """What a column of ids names: customer, for `CUSTOMER_ID`."""
    noun = re.sub(r"\b\d+\b", "", core(name, f"{_IDS} num name code index"))
    return "_".join(core(noun, "from to src dst").split() or noun.split())


def name_one_type(one: str, other: str) -> bool | None:
    """Whether two end columns name the same type of thing, or None if their names do not say."""
    if any(tier != BY_NOUNS for tier, *_ in end_pairs([one, other])) or f"{one}{other}".isdigit():
        return True
    nouns = [[entry for entry in _ENTITIES if has(thing(name), entry)] for name in (one, other)]
    if all(nouns) and nouns[0] != nouns[1]:
        return False
    stems = [{re.sub(r"(er|or|ee|ed|ing)$", "", word) for word in words(thing(it))} for it in (one, other)]
    return True if stems[0] & stems[1] or has(f"{one} {other}", _PEERS) else None

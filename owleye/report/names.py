"""Users' names for things, made fit to look at."""

import re

# Control characters, halves of characters, and marks that would reverse the text after them.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def shown(name: object, most: int = 72) -> str:
    r"""Long names lose their middle, because ids often differ only at one end.

    >>> shown("two\nlines"), shown("customer-000000017", 11)
    ('two\\nlines', 'custo…00017')
    """
    text, half = str(name), (most - 1) // 2
    if len(text) > most:
        text = f"{text[:half]}…{text[-half:]}"
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], text)


def named(node: object) -> dict[str, str]:
    """Its `id` as text, and the `name` to show if that is another."""
    return {"id": str(node)} | ({} if shown(node) == str(node) else {"name": shown(node)})


def score_text(score: float) -> str:
    return f"{score:,.2f}" if 0.01 <= abs(score) < 1e5 else f"{score:.3g}"

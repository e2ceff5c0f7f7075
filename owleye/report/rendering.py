"""Fill the template, and put its style, scripts and data inside it."""

import base64
import gzip
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from owleye.arrays.operations import length
from owleye.data.checks import UNLABELLED
from owleye.explain.added import added_notes
from owleye.io.scores import FORMULA
from owleye.report import charts, heat
from owleye.report.cases import Cases
from owleye.report.names import shown
from owleye.wording import plural_of

PAGE = Path(__file__).with_name("page")
STYLES = "base.css", "queue.css", "case.css", "background.css", "print.css"
MAX_NOTE = 2000  # characters
MAX_RANKED = 10_000  # nodes whose ranks a saved page can look up
_EXPORT = re.compile(r"^export (?:const|function|class) (\w+)", re.MULTILINE)
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.-]+)";\n', re.MULTILINE)


def render(cases: Cases, source: dict[str, Any]) -> str:
    """`source` holds either the `saved` cases, or what the page needs to know if it is `served`."""
    analysis, graph, terms = cases.analysis, cases.graph, _terms(cases)
    whole, threshold = analysis.whole, analysis.threshold(cases.contamination)
    listed = length(whole.scores)
    unknown = whole.known[:listed] == UNLABELLED
    style = "\n".join((PAGE / name).read_text("utf-8") for name in STYLES)
    script = "\n".join(_modules("start.js", {}).values())
    templates = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(shown=shown, count="{:,}".format, percent="{:.1%}".format)
    return templates.get_template("page.html").render(
        graph=whole.graph,
        terms=terms,
        served="served" in source,
        max_note=MAX_NOTE,
        ranked=MAX_RANKED,
        preset=analysis.model.network.config.preset,
        seed=analysis.seed,
        contamination=cases.contamination,
        flagged=cases.flagged,
        known=int((~unknown).sum()),
        added=added_notes(whole, shown),
        distribution=charts.distribution(whole.scores[unknown], threshold),
        quality=charts.quality(
            None if graph.labels is None else graph.labels[:listed], analysis.scores, unknown
        ),
        similarity=heat.similarity_table(whole.similarity()),
        data=_packed({"terms": terms, "formula": FORMULA.pattern.replace(r"\Z", "$"), **source}),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )


def _terms(cases: Cases) -> dict[str, Any]:
    """What this graph's nodes and events are called, and how its times are written."""
    words, listed = cases.explainer.event_words, len(cases.analysis.scores)
    node, event = cases.explainer.words.noun(np.arange(listed)), words.noun if words else "link"
    return {
        "node": node,
        "nodes": plural_of(node),
        "event": event,
        "events": plural_of(event),
        "sent": "paid" if words and words.pays else "sent",
        "listed": len(cases.analysis.whole.scores),
        "previous": shown(Path(previous.name).name) if (previous := cases.analysis.previous) else None,
        "seconds": words.log.seconds if words else None,
        "byDay": bool(words and words.log.is_by_day),
    }


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module after those that it imports. They are joined, since a saved page can import nothing."""
    source = (PAGE / name).read_text("utf-8")
    for other in _IMPORT.findall(source):
        if other not in found:
            _modules(other, found)
    exported, body = ", ".join(_EXPORT.findall(source)), re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))
    found[name] = f"const {{ {exported} }} = await (async () => {{\n{body}return {{ {exported} }};\n}})();"
    return found


def _packed(data: object) -> str:
    """Base64 holds nothing that HTML could take for markup, and gzip makes room for many cases."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()

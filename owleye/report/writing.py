"""Fill the template, and put its style, scripts and data inside it."""

import base64
import gzip
import hashlib
import json
import os
from numbers import Integral
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from owleye.analysis import Analysis
from owleye.atomic import check_output, replacing
from owleye.data.checks import UNLABELLED
from owleye.explain.added import added_notes
from owleye.report import charts, heat, marks, nodes
from owleye.report.names import shown

PAGE = Path(__file__).with_name("page")
SCRIPTS = ("elements.js", "neighbourhood.js", "detail.js", "marks.js", "table.js", "start.js")


def write_report(
    analysis: Analysis, path: str | os.PathLike[str], *, contamination: float = 0.05, top: int = 100
) -> None:
    """Write a page that explains the `top` nodes which the user has not labelled yet."""
    if not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a whole number, 1 or more, not {top!r}")
    check_output(path)
    threshold = analysis.threshold(contamination)
    graph, count = analysis.graph, len(analysis.scores)
    unknown = analysis.known[:count] == UNLABELLED
    listed = nodes.listed(analysis, top)
    details = nodes.details(analysis, listed, threshold)
    style = (PAGE / "report.css").read_text("utf-8")
    script = "\n".join((PAGE / name).read_text("utf-8") for name in SCRIPTS)
    templates = Environment(
        loader=FileSystemLoader(PAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(shown=shown, count="{:,}".format, percent="{:.1%}".format)
    page = templates.get_template("report.html").render(
        graph=graph,
        preset=analysis.model.network.config.preset,
        seed=analysis.seed,
        contamination=contamination,
        flagged=int((analysis.scores > threshold).sum()),
        known=int((~unknown).sum()),
        added=added_notes(analysis, shown),
        nodes=details,
        distribution=charts.distribution(analysis.scores[unknown], threshold),
        quality=charts.quality(
            None if graph.labels is None else graph.labels[:count], analysis.scores, unknown
        ),
        similarity=heat.similarity_table(analysis.similarity()),
        data=_packed({"nodes": details, "marks": marks.saved_rows(analysis, listed)}),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )
    with replacing(path) as temporary:
        temporary.write_bytes(page.encode())


def _packed(data: object) -> str:
    """Base64 holds nothing that HTML could take for markup, and gzip makes room for many known nodes."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()

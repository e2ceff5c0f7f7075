"""The command that serves the page."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from owleye.cli.options import Contamination, GraphPaths, ModelPath, Reading, Running, grouped, summary
from owleye.cli.previous import PreviousPath, previous_summary, read_previous
from owleye.cli.scoring import labels_summary
from owleye.cli.terminal import say


@grouped
def review(
    paths: GraphPaths,
    reading: Reading,
    running: Running,
    known: Annotated[
        Path | None,
        Option(help="The CSV file that marks are read from and written to. Default: known-GRAPH.csv."),
    ] = None,
    previous: PreviousPath = None,
    model: ModelPath = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    contamination: Contamination = 0.05,
    top: Annotated[
        int | None, Option(min=1, help="How many nodes to list at first. Default: the flagged ones.")
    ] = None,
) -> None:
    """Work through the groups and nodes in a browser. Each mark is saved, and improves the ranking."""
    reading.check_outputs([known], [*paths, model, previous])
    from owleye import ranking
    from owleye.io.known_file import KnownFile
    from owleye.review import Session, listen, serve

    ranking.flagged_count(1, contamination)
    with listen(port) as listening:
        earlier = read_previous(previous)
        detector, graph = running.load(model), reading.read(paths)
        known = known or Path("known-" + re.sub(r"[^\w.-]+", "-", graph.name) + ".csv")
        reading.check_outputs([known], [*paths, model, previous])
        file = KnownFile(known, graph)
        session = Session(detector.analyse(graph, previous=earlier), file, contamination, top)
        absent = int((graph.find(file.read().marks) < 0).sum())
        analysis = session.cases.analysis
        say(*summary(graph), *labels_summary(analysis), *previous_summary(analysis, contamination))
        if absent:
            say(f"  {absent:,} marks are of nodes that are not in the graph; they stay in the file")
        say(f"Marks go to {known}. Open this address, and stop with Ctrl+C:")
        serve(session, listening, lambda address: print(address, flush=True))

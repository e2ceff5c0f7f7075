"""The commands that make graph files."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from owleye.cli.options import GraphPath, Reading, Running, grouped, summary
from owleye.cli.scoring import print_top
from owleye.cli.terminal import say


@grouped
def demo(
    running: Running,
    folder: Annotated[Path, Option("--output", "-o", help="The folder to write to.")] = Path("owleye-demo"),
) -> None:
    """Generate a log of transfers with planted cases, score it and write a report."""
    from owleye import io
    from owleye.report import write_report
    from owleye.synthetic.bank import bank, write_transfers
    from owleye.synthetic.shop import shop

    detector = running.load(None)
    folder.mkdir(parents=True, exist_ok=True)
    planted, log = bank(detector.seed), folder / "transfers.csv"
    write_transfers(planted.graph, log)
    io.write_graph(shop(detector.seed).graph, folder / "shop.bin")
    graph = io.read_graph(log)
    say(*summary(graph))
    analysis = detector.analyse(graph)
    io.write_scores(analysis.columns(), folder / "scores.csv")
    write_report(analysis, folder / "report.html")
    print_top(analysis, 10)
    guilty = graph.locate(planted.graph.node_ids()[planted.families != ""])
    flagged, in_groups = analysis.flags()[guilty].sum(), (analysis.group_numbers()[guilty] > 0).sum()
    print(f"\n{len(planted.groups)} cases were planted, with {len(guilty)} accounts.")
    print(f"Of those, {flagged} are flagged and {in_groups} are in a group.")
    say(f"Wrote transfers.csv, its scores.csv and report.html, and the graph shop.bin to {folder}")
    say(f"Open the report, or run: owleye review {shlex.quote(str(log))}")


@grouped
def convert(path: GraphPath, output: Annotated[Path, Argument(metavar="OUT")], reading: Reading) -> None:
    """Write any readable graph as a DGL binary."""
    reading.check_outputs([output], [path])
    if output.suffix.lower() in (".csv", ".tsv", ".parquet", ".mat", ".npz", ".gz"):
        raise ValueError(f"{output}: convert writes a DGL binary; name it .bin")
    from owleye.io import write_graph

    graph = reading.read(path)
    write_graph(graph, output)
    say(*summary(graph))
    say(f"Wrote {output}")


def fetch(
    names: Annotated[list[str], Argument(metavar="NAME...", help="For example cora, amazon or weibo.")],
    folder: Annotated[
        Path | None, Option("--output", "-o", help="The folder to keep it in. Default: the cache.")
    ] = None,
) -> None:
    """Download public benchmark graphs, verify them and print their paths."""
    from owleye.io import fetch as public

    for name in names:
        print(public.fetch(name, folder))

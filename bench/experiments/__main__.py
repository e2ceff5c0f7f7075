"""`python -m bench.experiments GRAPHS [NAME...]`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.experiments.catalogue import EXPERIMENTS, run
from bench.experiments.graphs import Folder, MissingGraphs, checksum
from bench.experiments.models import Shipped
from bench.experiments.setting import TEST, Setting
from bench.experiments.store import Store
from owleye.atomic import replacing
from owleye.models.config import configure
from owleye.models.files import SHIPPED

LEGEND = "A cell is the mean ± standard deviation over seeds. Figures in brackets are quoted from the paper."

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    graphs: Annotated[Path, typer.Argument(help="A folder with cora.mat and so on, at any depth.")],
    names: Annotated[
        list[str] | None, typer.Argument(help=f"All by default: {', '.join(EXPERIMENTS)}.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Keeps runs, models and tables.")] = Path("build/experiments"),
    seeds: Annotated[int | None, typer.Option(min=1, help="Replaces each experiment's own count.")] = None,
    width: Annotated[int, typer.Option(help="The paper's is 512.")] = 64,
    patterns: Annotated[int, typer.Option(help="The paper's is 2000.")] = 200,
    steps: Annotated[int | None, typer.Option(help="Of training and of fine-tuning.")] = None,
    model: Annotated[Path | None, typer.Option(help="A model file in place of the shipped one.")] = None,
) -> None:
    """Run the paper's experiments and print their tables. A second call resumes the first."""
    try:
        if unknown := [name for name in names or () if name not in EXPERIMENTS]:
            raise ValueError(f"no experiment is named {unknown[0]!r}; there are {', '.join(EXPERIMENTS)}")
        config = configure("paper", width=width, patterns=patterns, steps=steps)
        setting = Setting(Folder(graphs), config, Shipped(model or SHIPPED, checksum(model or SHIPPED)))
        _run_all(setting, names or [], seeds, out)
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(2) from error


def _run_all(setting: Setting, names: list[str], seeds: int | None, out: Path) -> None:
    planned = {}
    for name in names or EXPERIMENTS:
        try:
            planned[name] = EXPERIMENTS[name].tables(setting)
        except MissingGraphs as error:
            if names:
                raise ValueError(f"{name} cannot run: {error}") from error
            print(f"{name} is skipped: {error}", file=sys.stderr)
    if not planned:
        raise ValueError("no experiment can run on these graphs")
    if absent := [name for name in TEST if name not in setting.folder]:
        print(f"Not in the folder, so in no mean: {', '.join(absent)}", file=sys.stderr)
    store, config = Store(out), setting.config
    for name, tables in planned.items():
        count = seeds or EXPERIMENTS[name].seeds
        size = f"width {config.width}, {config.patterns} patterns, {config.steps} steps"
        heading = f"## {name}\n\nSeeds: {count}. Unless a row says otherwise: {size}. {LEGEND}"
        page = f"{heading}\n\n{run(name, tables, count, store)}\n"
        with replacing(out / f"{name}.md") as temporary:
            temporary.write_text(page, encoding="utf-8")
        print(page, flush=True)


if __name__ == "__main__":
    app()

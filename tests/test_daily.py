"""docs/daily.md runs as written."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import psutil
import pytest

from tests.frozen import FROZEN

ROOT = Path(__file__).parents[1]
COMMAND = f"""#!{sys.executable}
import sys
sys.path.insert(0, {str(ROOT)!r})
from owleye import cli
from owleye.models import files
files.SHIPPED = {str(FROZEN)!r}
cli.main()
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "daily.md").read_text(), re.S)


def ask(address, name, **arguments):
    parts = urlsplit(address)
    headers = {
        "Authorization": f"token {parse_qs(parts.query)['token'][0]}",
        "Content-Type": "application/json",
    }
    request = Request(f"http://{parts.netloc}/api/{name}", json.dumps(arguments).encode(), headers)
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def run_recipe(folder, review):
    """Call `review` with each address that is printed, and then stop that server."""
    (folder / "owleye").write_text(COMMAND)
    (folder / "owleye").chmod(0o755)
    path = {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    script = ["bash", "-ec", "".join(blocks("sh"))]
    with psutil.Popen(script, cwd=folder, env=os.environ | path, stdout=subprocess.PIPE, text=True) as shell:
        for line in shell.stdout:
            if line.startswith("http://"):
                try:
                    review(line.strip())
                finally:
                    shell.children()[0].send_signal(signal.SIGTERM)
    assert shell.returncode == 0


@pytest.mark.slow
def test_labels_and_scores_carry_from_day_to_day(tmp_path, monkeypatch):
    marked, offered = [], []

    def review(address):
        offered.append([row["id"] for row in ask(address, "queue", top=1000, only_new=True)["nodes"]])
        marked.append(ask(address, "queue", top=1)["nodes"][0]["id"])
        changes = [{"id": marked[-1], "label": 1}] + [{"id": "idle", "label": 0, "absent": True}] * (
            len(marked) == 1
        )
        ask(address, "change", changes=changes)

    run_recipe(tmp_path, review)
    monkeypatch.chdir(tmp_path / "daily")
    assert pd.read_csv("known.csv")["node"].tolist() == [marked[0], "idle", marked[1]]

    first, second, latest = (
        pd.read_csv(f"{it}.csv", index_col="node") for it in ("scores-02-07", "scores-02-08", "latest")
    )
    assert second.loc[marked[0], ["rank", "previous_rank", "new"]].tolist() == [1, 1, 0]
    assert second["previous_rank"].dropna().to_dict() == first["rank"].filter(second.index).to_dict()
    new = set(second.query("flagged == 1").index) - set(first.query("flagged == 1").index)
    assert set(second.query("new == 1").index) == set(offered[1]) == new != set()
    assert latest["new"].equals(latest["flagged"]) and Path("latest.html").exists()

    exec(*blocks("python"), names := {})
    assert names["analysis"].to_frame().set_index("node").loc[marked[0], "previous_rank"] == 1

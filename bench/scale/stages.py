"""Runs `owleye` with a clock around each stage, and prints their seconds as JSON."""

import json
import time
from collections import Counter
from functools import wraps
from typing import Any

from owleye import cli

STAGES = ("read", "profile", "attention", "groups", "reasons", "write")


def main() -> None:
    cli.process.tune()  # before the imports, as in the command
    from owleye import analysis, detector, io, scored

    seconds: Counter[str] = Counter()

    def clock(owner: Any, name: str, stage: str) -> None:
        function = getattr(owner, name)

        @wraps(function)
        def timed(*arguments: Any, **options: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments, **options)
            seconds[stage] += time.perf_counter() - began
            return result

        setattr(owner, name, timed)

    clock(io, "read_graph", "read")
    clock(analysis, "checked_tables", "profile")
    clock(detector, "analyse", "attention")
    clock(scored, "find_groups", "groups")
    clock(analysis.Analysis, "columns", "reasons")
    clock(io, "write_scores", "write")
    cli.app(standalone_mode=False)
    seconds["attention"] -= seconds["profile"]
    seconds["reasons"] -= seconds["groups"]
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()

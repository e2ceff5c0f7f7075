# Every `int` but the counts is the address of an array.
_Lists = tuple[int, int, int, int]
_Step = tuple[float, float, int]

def window_ends(nodes: int, lists: _Lists, window: float, out: int, /) -> None: ...
def window_counts(nodes: int, lists: _Lists, window: float, out: int, scratch: int, /) -> None: ...
def like_events(nodes: int, lists: _Lists, step: _Step, out: int, /) -> None: ...
def passed_on(nodes: int, received: _Lists, sent: _Lists, window: float, left: int, out: int, /) -> None: ...
def following(nodes: int, received: _Lists, sent: _Lists, step: _Step, out: int, /) -> None: ...
def cycles(
    nodes: int,
    part: tuple[int, int],
    received: _Lists,
    sent: _Lists,
    following: int,
    step: _Step,
    longest: int,
    budget: int,
    out: int,
    /,
) -> None: ...
def parallel_paths(
    nodes: int, pairs: _Lists, following: int, sent: _Lists, step: _Step, out: int, scratch: int, /
) -> None: ...
def lockstep(
    nodes: int, pairs: _Lists, places: int, received: _Lists, step: _Step, out: int, scratch: int, /
) -> None: ...

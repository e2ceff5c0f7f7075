"""Workers that run each task at once in this process. They check what a real cluster relies on."""

import pickle

import cloudpickle

from owleye.cluster import analysis, forms, previous  # noqa: F401
from owleye.cluster.tasks import run
from owleye.cluster.workers import Workers


class Done:
    def __init__(self, value):
        self.pickled = pickle.dumps(value)

    def __reduce__(self):
        raise TypeError("a task's function holds a future")


def resolved(argument):
    if isinstance(argument, Done):
        return pickle.loads(argument.pickled)
    return type(argument)(map(resolved, argument)) if type(argument) in (list, tuple) else argument


class InlineWorkers(Workers):
    """`largest` is the most bytes that any task took and gave."""

    def __init__(self, partitions, partition_size=10**7):
        self.partitions, self.partition_size, self.count = partitions, partition_size, 1
        self.address, self.tasks, self.largest = "inline", 0, 0

    def partitions_for(self, events):
        return self.partitions

    def map(self, function, *columns, homes=None):
        pickled, done = cloudpickle.dumps(function), []
        for row in zip(*columns, strict=True):
            arguments = resolved(row)
            before = pickle.dumps(arguments)
            done.append(Done(run(pickled, *arguments)))
            assert len(after := pickle.dumps(arguments)) != len(before) or after == before, (
                "a task changed its input"
            )
            self.tasks, self.largest = self.tasks + 1, max(self.largest, len(before) + len(done[-1].pickled))
        return done

    def gather(self, futures):
        return resolved(futures)

"""One page about a scored graph. It is saved as a single file here, and served by `owleye.review`."""

from owleye.report.writing import write_report

__all__ = ["write_report"]

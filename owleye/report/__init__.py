"""One self-contained HTML page about a scored graph."""

from owleye.report.writing import write_report

__all__ = ["write_report"]

"""The page, served on this machine. Each mark goes to the known-labels file, and ranks the queue again."""

from owleye.review.server import create_app, listen, serve
from owleye.review.session import Session

__all__ = ["Session", "create_app", "listen", "serve"]

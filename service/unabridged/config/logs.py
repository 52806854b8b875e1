"""Log lines, as text or as JSON. No line holds a document's text, a question or a secret."""

import contextlib
import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure(*, as_json: bool = False, level: str = "info") -> None:
    """Send the project's logs to standard error."""
    handler = _StandardError()
    handler.setFormatter(JsonFormatter() if as_json else TextFormatter())
    for package in ("unabridged", "unabridged_client", "unabridged_export", "unabridged_model"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level.upper())


class _StandardError(logging.Handler):
    """Finds standard error anew for each line, because a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError, ValueError):  # nobody reads it any more
            sys.stderr.write(f"{self.format(record)}\n")
            sys.stderr.flush()


class TextFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:  # noqa: N802
        """The stack and the type. An unexpected error's message may quote what it choked on."""
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__])


class JsonFormatter(TextFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})

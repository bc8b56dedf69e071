"""Structured logs on standard error. A record's `extra` values are its fields."""

import json
import logging
from collections import Counter
from datetime import UTC, datetime
from typing import Literal

LogFormat = Literal["text", "json"]
LogLevel = Literal["debug", "info", "warning", "error"]

_NOT_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message"}
MAX_REPEATS = 100
_REPEATS_WITHIN_S = 60.0


def configure_logs(log_format: LogFormat, level: LogLevel) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if log_format == "json" else _TextFormatter())
    handler.addFilter(_FloodFilter())
    # Libraries stay at warnings: below that, uvicorn and websockets log query strings and tokens.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mien").setLevel(level.upper())


class _FloodFilter(logging.Filter):
    """Thins out complaints, which anyone who can connect can cause. The next says how many it missed."""

    def __init__(self) -> None:
        super().__init__()
        self._since_s = 0.0
        self._counts = Counter[tuple[str, int]]()
        self._left_out = Counter[tuple[str, int]]()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING and getattr(record, "status", 0) < 400:
            return True
        if abs(record.created - self._since_s) > _REPEATS_WITHIN_S:
            self._since_s = record.created
            self._counts.clear()
        origin = record.pathname, record.lineno
        self._counts[origin] += 1
        if self._counts[origin] > MAX_REPEATS:
            self._left_out[origin] += 1
            return False
        record.left_out = self._left_out.pop(origin, None)
        return True


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {key: value for key, value in vars(record).items() if key not in _NOT_FIELDS and value is not None}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **_fields(record),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # repr keeps control characters in a user's text from reaching the terminal.
        fields = "".join(f" {key}={value!r}" for key, value in _fields(record).items())
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:7} {record.getMessage()}{fields}"
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line

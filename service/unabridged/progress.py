"""Telling whoever waits how far a long command has come."""

import logging
import time
from dataclasses import dataclass, field
from datetime import timedelta

_EVERY = 10  # seconds

logger = logging.getLogger(__name__)


@dataclass
class Log:
    started: float = field(default_factory=time.monotonic)
    told: float = field(default_factory=time.monotonic)

    def __call__(self, share: float) -> None:
        now = time.monotonic()
        if now - self.told >= _EVERY and 0 < share < 1:
            self.told = now
            left = timedelta(seconds=round((now - self.started) * (1 - share) / share))
            logger.info("%.0f%% done, about %s left", 100 * share, left)

"""Whose work this is. Tasks and threads inherit it, so nothing has to pass it on."""

from contextvars import ContextVar

SERVICE = ""  # the service's own housekeeping

current_tenant: ContextVar[str] = ContextVar("tenant", default=SERVICE)

"""Every failure as RFC 9457 problem details. This is the one place where errors become statuses."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from unabridged_client.errors import (
    InputError,
    ServiceError,
    TemporaryError,
    UnabridgedError,
    UnauthorizedError,
    cause_of,
)
from unabridged_client.schema.common import describe
from unabridged_client.schema.service import Problem

MEDIA_TYPE = "application/problem+json"

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status, meaning in (
        ("4XX", "The request is at fault."),
        ("5XX", "The service is at fault."),
    )
}

_TITLES = {status.value: status.phrase for status in HTTPStatus} | {460: "Checksum Mismatch"}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # json.dumps escapes the lone surrogates that a detail may quote.
    body = json.dumps(dict(Problem(title=_TITLES[status], status=status, detail=""), detail=detail))
    return Response(body, status, headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            detail = f"{request.method} {request.url.path}: {error.detail}. See /docs."
            return problem(error.status_code, detail, error.headers)
        return respond(error)

    for kind in (UnabridgedError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, handle)


def respond(error: Exception) -> Response:
    match error:
        case InputError():
            return problem(422, str(error))
        case TemporaryError():
            return problem(error.status, str(error), {"Retry-After": "1"})
        case UnauthorizedError():
            return problem(error.status, str(error), {"WWW-Authenticate": "Bearer"})
        case ServiceError():
            return problem(error.status, str(error))
        case RequestValidationError():
            return problem(422, describe(error.errors()))
        case ClientDisconnect():
            return problem(400, "The connection closed before the body ended.")
    return problem(500, cause_of(error))

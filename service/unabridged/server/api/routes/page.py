"""The web page and its files. It calls the same routes as any client."""

from importlib.resources import files

from fastapi import APIRouter, Response

from unabridged_client.errors import NotFoundError
from unabridged_client.schema.yes_or_no import YES_OR_NO

router = APIRouter(include_in_schema=False)

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {
    file.name: file.read_bytes()
    for file in (files("unabridged") / "page").iterdir()
    if file.name.rpartition(".")[2] in _TYPES
}
_PATTERN = YES_OR_NO.pattern.replace(r"\W", r"[^\p{L}\p{N}_]")  # JavaScript's \W is of ASCII
_FILES["yes_or_no.js"] = f"export const YES_OR_NO = /{_PATTERN}/isu;".encode()
_HEADERS = {
    # Even if a document's markup got into the page, it could run and fetch nothing.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def get_page() -> Response:
    return await get_file("index.html")


@router.get("/page/{name}")
async def get_file(name: str) -> Response:
    if name not in _FILES:
        raise NotFoundError("The page has no such file.")
    return Response(_FILES[name], headers=_HEADERS, media_type=_TYPES[name.rpartition(".")[2]])

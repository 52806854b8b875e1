"""Who is asking: bearer keys, and the tenants that they stand for."""

import hashlib
import hmac
import re
from collections.abc import Iterable

from pydantic import SecretStr

from unabridged_client.errors import UnauthorizedError

ANONYMOUS = "anonymous"  # the one tenant of a service without keys

_ENTRY = re.compile(r"(?:(?P<name>[\w.@-]+):)?(?P<key>[!-+\--9;-~]+)", re.ASCII)


def parse_key(entry: str) -> tuple[bytes, str]:
    """The digest of the key in `KEY` or `NAME:KEY`, and its tenant."""
    if not (match := _ENTRY.fullmatch(entry)):
        raise ValueError("write KEY or NAME:KEY, in ASCII, with no space, comma or colon in KEY")
    digest = hashlib.sha256(match["key"].encode()).digest()
    return digest, f"name:{match['name']}" if match["name"] else f"key:{digest.hex()[:32]}"


class Keys:
    def __init__(self, entries: Iterable[SecretStr]) -> None:
        self._tenants = dict(parse_key(entry.get_secret_value()) for entry in entries)

    @property
    def tenants(self) -> set[str]:
        return set(self._tenants.values()) or {ANONYMOUS}

    def tenant(self, authorization: str | None) -> str:
        """The tenant behind an Authorization header."""
        if not self._tenants:
            return ANONYMOUS
        scheme, _, key = (authorization or "").partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthorizedError("This service needs a key. Send `Authorization: Bearer KEY`.")
        given = hashlib.sha256(key.strip().encode()).digest()
        found = [name for known, name in self._tenants.items() if hmac.compare_digest(known, given)]
        if not found:
            raise UnauthorizedError("The key is not one of this service's.")
        return found[0]

"""What a row holds: JSON with a format version."""

import hashlib
import json
import re
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from unabridged.store.base import Row
from unabridged_client.errors import DamagedError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    newest: ClassVar[int] = 1  # the last format that it opens, if that is not the one it writes
    format: int = 1
    version: int = Field(default=0, exclude=True)  # of the row that it came from

    @classmethod
    def load(cls, row: Row) -> Self:
        try:
            fields = json.loads(row.value, object_hook=lambda each: each)  # lets other threads run
            if fields["format"] > max(cls.model_fields["format"].default, cls.newest):
                raise DamagedError(
                    f"A record has format {fields['format']}. Upgrade Unabridged to open it."
                )
            return cls.model_validate(fields | {"version": row.version})
        except (ValueError, KeyError, TypeError) as error:
            kind = re.sub(r"Record|\[.*", "", cls.__name__).lower()
            raise DamagedError(f"A stored {kind} is damaged. Upload the document again.") from error

    def dump(self) -> bytes:
        return self.model_dump_json().encode()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

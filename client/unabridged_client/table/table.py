"""A review's table."""

import json
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from unabridged_client.schema.fields import Field
from unabridged_client.schema.reviews import ReviewStatus, Row
from unabridged_client.table.formats import Format, as_csv, format_of, seal


def _even_if_later(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A table may have a field of a kind that only a later version knows."""
    try:
        return validate(given)
    except ValidationError:
        if not isinstance(given, dict):
            raise
        return Field.model_construct(**given)


class Table(BaseModel):
    fields: dict[str, Annotated[Field, WrapValidator(_even_if_later)]]
    rows: list[Row]

    def save(self, path: str | PathLike[str]) -> None:
        """As XLSX, CSV or JSON Lines, by the end of the file's name."""
        Path(path).expanduser().write_bytes(self.render(format_of(Path(path))))

    def render(self, format: Format) -> bytes:
        if format == "xlsx":
            from unabridged_client.table.workbook import workbook  # slow to import

            return workbook(self.fields, self.rows)
        if format == "csv":
            return as_csv(self.fields, self.rows)
        lines = (json.dumps(x.model_dump(mode="json") | {"seal": seal(x)}) for x in self.rows)
        return "".join(f"{line}\n" for line in lines).encode()


class ReviewReply(Table, ReviewStatus):
    """A review with its table so far."""

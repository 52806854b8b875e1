"""What a review looks for, as a YAML file or a request defines it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
import yaml
from pydantic import AfterValidator, BeforeValidator, model_validator

from unabridged_client.errors import InputError
from unabridged_client.schema.common import Name, Strict, describe
from unabridged_client.schema.tag import MAX_WORDINGS, Wording
from unabridged_client.schema.yes_or_no import asks_yes_or_no
from unabridged_client.text.checks import check_text
from unabridged_client.text.files import read_text

BUILT_IN = "contracts"
MAX_FIELDS = 100
OWN_COLUMNS = "file", "error", "warnings"

Kind = Literal["question", "clause", "label", "entity", "classifier", "rule", "statement", "choice"]
ValueType = Annotated[
    Literal["date", "amount", "duration", "list", "parties", "text"],
    BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given),
]

_MAX_NAME = 100
_ODD_SPACE = re.compile(r"[\xa0\u2000-\u200a\u202f\u3000]")  # as copied from a web page
_LOST_END = re.compile(r" #(?:\S|.*[.?] *[\r\n\0])")  # "clause #4", "the # of days?"


def _readable(text: str) -> str:
    """As a ValueError, the complaint is given the field's name."""
    try:
        check_text(text)
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return text


_Text = Annotated[str, pydantic.Field(max_length=4000), AfterValidator(_readable)]
_Texts = Annotated[
    list[_Text],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    pydantic.Field(max_length=MAX_WORDINGS),
]


class Field(Strict):
    """One column. A `question` beside a clause or a label is asked of its quote alone."""

    question: _Text | None = None
    clause: _Text | None = pydantic.Field(default=None, description="What such a clause does.")
    examples: _Texts = pydantic.Field(default=[], description="Wordings of the clause.")
    counterexamples: _Texts = pydantic.Field(default=[], description="Wordings that are not it.")
    label: Name | None = pydantic.Field(default=None, description="One that `model` was taught.")
    entity: Name | None = pydantic.Field(default=None, description="Such as PER or ORG.")
    classifier: Name | None = pydantic.Field(default=None, description="A model's name.")
    statement: _Text | None = pydantic.Field(default=None, description="Its cell is yes or no.")
    choice: _Text | None = pydantic.Field(default=None, description="A statement, with `{}`.")
    options: _Texts = pydantic.Field(default=[], description="What may stand in a choice's `{}`.")
    model: Name | None = pydantic.Field(default=None, description="The one that fills it.")
    rule: Name | None = pydantic.Field(
        default=None, description="The built-in rule that scores it and reads its value."
    )
    type: ValueType | None = None
    within: int | None = pydantic.Field(
        default=None, ge=1, le=100_000, description="Ask only this many of the first characters."
    )
    threshold: float | None = pydantic.Field(
        default=None, gt=0, le=1, description="The least score of a cell that is found."
    )

    @property
    def kind(self) -> Kind:
        return self._kinds[0] if self._kinds else "rule" if self.rule else "question"

    @property
    def is_plain_clause(self) -> bool:
        """Whether its value is the quote itself."""
        return self.kind in ("clause", "label") and not (self.question or self.type)

    @property
    def wording(self) -> Wording:
        """Of a clause."""
        return Wording(
            description=self.clause, examples=self.examples, counterexamples=self.counterexamples
        )

    @property
    def statements(self) -> list[str]:
        """Of a statement or a choice."""
        form = self.choice if "{}" in (self.choice or "") else f"{self.choice} {{}}."
        return (
            [self.statement]
            if self.statement
            else [str(form).replace("{}", x) for x in self.options]
        )

    @property
    def _kinds(self) -> list[Kind]:
        given: dict[Kind, object] = {
            "clause": self.clause or self.examples,
            "label": self.label,
            "entity": self.entity,
            "classifier": self.classifier,
            "statement": self.statement,
            "choice": self.choice,
        }
        return [kind for kind in given if given[kind]]

    @model_validator(mode="before")
    @classmethod
    def _take_a_question(cls, given: Any) -> Any:
        return {"question": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self._kinds) > 1 or not (self._kinds or self.question or self.rule):
            raise ValueError(
                "give one of `question`, `clause`, `statement`, `choice`, `label`, `entity` and "
                "`classifier`"
            )
        if self.choice and not 2 <= len(set(self.options)) == len(self.options):
            raise ValueError("a `choice` needs two or more different `options`")
        own = {
            "question": {"question", "model", "type", "within"},
            "clause": {
                "clause",
                "examples",
                "counterexamples",
                "model",
                "rule" if self.rule else "question",
                "type",
            },
            "label": {"label", "model", "rule" if self.rule else "question", "type"},
            "entity": {"entity", "model", "type"},
            "classifier": {"classifier"},
            "statement": {"statement", "model"},
            "choice": {"choice", "options", "model"},
            "rule": {"rule", "type"},
        }[self.kind]
        given = self.model_dump(include={*Field.model_fields}, exclude_defaults=True)
        if stray := sorted(given.keys() - own - {"threshold"}):
            beside = "rule" if self.rule and stray[0] == "question" else self.kind
            raise ValueError(f"`{stray[0]}` does not go with `{beside}`")
        return self


def _by_name(given: Any) -> Any:
    if isinstance(given, str):
        if given != BUILT_IN:
            raise ValueError(f"give the fields themselves, or {BUILT_IN!r} for the built-in ones")
        given = _parse((files(__package__) / f"{BUILT_IN}.yaml").read_text("utf-8"), BUILT_IN)
    if isinstance(given, Mapping) and list(given) == ["fields"]:
        given = given["fields"]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple):
        pairs = [_named(each) for each in given]
    else:
        raise ValueError("give each field's name and its definition")
    if not 1 <= len(pairs) <= MAX_FIELDS:
        raise ValueError(f"give from 1 to {MAX_FIELDS} fields, not {len(pairs):,}")
    seen = set(OWN_COLUMNS)
    for name, _ in pairs:
        if not isinstance(name, str) or ":" in name or len(name) > _MAX_NAME:
            raise ValueError(
                f"a field needs a `name` of up to {_MAX_NAME} characters, with no colon"
            )
        check_text(name, "name of a field")
        if (folded := " ".join(name.casefold().split())) in seen:
            raise ValueError(f"two columns would be called {name!r}. Rename the field")
        seen.add(folded)
    if [name for name, _ in pairs] == ["fields"]:
        raise ValueError("`fields` is given twice over")
    return dict(pairs)


def _named(entry: Any) -> tuple[Any, Any]:
    if isinstance(entry, Mapping):
        return entry.get("name"), {key: entry[key] for key in entry if key != "name"}
    return entry, entry  # a question, which heads its own column


def _answerable(fields: dict[str, Field]) -> dict[str, Field]:
    """Only of a new review. A stored one may have such a question, whose cells are unsure."""
    for name, field in fields.items():
        if asks_yes_or_no(field.question or ""):
            raise ValueError(
                f"the field {name!r} asks for yes or no, which a quote cannot answer. Give it a "
                "`statement` to judge instead, such as `statement: The Customer may assign it.`"
            )
    return fields


Fields = Annotated[
    dict[str, Field],
    BeforeValidator(_by_name, json_schema_input_type=Literal["contracts"] | dict[str, Field | str]),
    AfterValidator(_answerable),
]
FieldsSource = str | PathLike[str] | Mapping[str, Any] | Sequence[Any]


def load_fields(source: FieldsSource) -> dict[str, Field]:
    """From "contracts", from a YAML file's path, or from what such a file would hold."""
    place, given = "Bad fields", source
    if source != BUILT_IN and isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        place, given = str(path), _parse(read_text(path), str(path))
        if isinstance(given, str):
            raise InputError(f"{path} holds no fields. Write `NAME: QUESTION` on each line.")
    try:
        return pydantic.TypeAdapter(Fields).validate_python(given)
    except pydantic.ValidationError as error:
        cause = describe(error.errors()).replace("The request: ", "")
    except InputError as error:
        cause = str(error)
    raise InputError(f"{place}: {cause}")


def join_fields(sources: Sequence[FieldsSource]) -> dict[str, Field]:
    """A later definition of a field replaces an earlier one."""
    return load_fields({k: v for source in sources for k, v in load_fields(source).items()})


class _Loader(yaml.BaseLoader):
    """Every scalar is a text, so that a label such as `NO` stays one. No key may be repeated."""

    def construct_scalar(self, node: Any) -> Any:
        end, is_open = node.end_mark, " " in node.value and node.value[-1] not in ".?!"
        if is_open and not node.style and _LOST_END.match(end.buffer, end.pointer):
            raise yaml.MarkedYAMLError(problem="a # would cut this text short", problem_mark=end)
        return super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        counts = Counter[str]()
        for key, _ in node.value:
            counts[key.value] += 1
            if counts[key.value] > 1:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return mapping


def _parse(text: str, name: str) -> Any:
    try:
        return yaml.load(_ODD_SPACE.sub(" ", text), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{name}{line}: this is not valid YAML ({error.problem}). Indent with spaces, and put "
            "quotation marks round a text that holds a colon, a comma, a # or a question mark."
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{name} is not YAML. Save it as plain UTF-8 text.") from None

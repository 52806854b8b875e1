"""Where the command line has its texts read: in this process, or by a service."""

from dataclasses import dataclass, field
from typing import Protocol

import httpx

from unabridged.catalog import Catalog, Model
from unabridged.replies import ClassifyReply, Problem, QAReply
from unabridged.requests import Options, QAOptions
from unabridged.results import reply_to
from unabridged.settings import DEFAULT_MODELS, Settings
from unabridged_export.cache import resolve
from unabridged_model.errors import InputError, UnabridgedError
from unabridged_model.reading.reader import Reader
from unabridged_model.reading.runtime import open_runner


class Backend(Protocol):
    def ask(self, text: str, options: Options) -> ClassifyReply | QAReply: ...


@dataclass
class InProcess:
    source: str | None
    settings: Settings
    _loaded: tuple[Catalog, Reader] | None = field(default=None, init=False)

    def ask(self, text: str, options: Options) -> ClassifyReply | QAReply:
        if not self._loaded:
            default = "qa" if isinstance(options, QAOptions) else "sentiment"
            bundle = resolve(self.source or DEFAULT_MODELS[default], self.settings.precision)
            model = Model.of(self.source or default, bundle, self.settings)
            runner = open_runner(bundle, model.runtime, self.settings.threads)
            self._loaded = Catalog([model], self.settings), Reader(bundle, runner)
        catalog, reader = self._loaded
        plan = catalog.plan(options)
        return reply_to(plan, [reader.read(text, task) for task in plan.tasks])


@dataclass(frozen=True)
class Remote:
    url: str

    def ask(self, text: str, options: Options) -> ClassifyReply | QAReply:
        is_qa = isinstance(options, QAOptions)
        route = f"{self.url.rstrip('/')}/v1/{'qa' if is_qa else 'classify'}"
        try:
            body = options.model_dump() | {"text": text}
            response = httpx.post(route, json=body, timeout=httpx.Timeout(None, connect=10))
            if response.is_success:
                return (QAReply if is_qa else ClassifyReply).model_validate_json(response.content)
            detail = Problem.model_validate_json(response.content).detail
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise UnabridgedError(f"Cannot reach {self.url}: {error}.") from None
        except ValueError:
            raise UnabridgedError(f"{self.url} did not answer as Unabridged does.") from None
        raise (InputError if response.status_code in (413, 422) else UnabridgedError)(detail)

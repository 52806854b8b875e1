"""The locust user. swarm.py runs it in a process of its own, because locust patches the runtime."""

import functools
import itertools
import os
import random
import time
from pathlib import Path
from typing import Any

from locust import HttpUser, events, task

from loadtests.visits import RefusedError, Visitor, WrongError
from loadtests.workload import MIX, Request, Visit, Workload

_FOLDER = Path(os.environ["LOADTEST_FOLDER"])
_WORKLOAD = Workload.model_validate_json((_FOLDER / "workload.json").read_bytes())
_TIMEOUT = 600
_seeds, _turns = itertools.count(), itertools.count()
_first_turn = functools.cache(time.monotonic)


def _note(name: str, record: Request | Visit) -> None:
    with (_FOLDER / f"{name}.jsonl").open("a", encoding="utf-8") as file:
        file.write(f"{record.model_dump_json()}\n")


@events.request.add_listener  # type: ignore[untyped-decorator]
def _note_request(
    request_type: str, name: str, response_time: float, response: Any, **_: Any
) -> None:
    status, seconds = response.status_code, response_time / 1000
    record = Request(
        ended=time.time(), seconds=seconds, method=request_type, route=name, status=status
    )
    _note("requests", record)


class User(HttpUser):
    def on_start(self) -> None:
        if key := os.environ.get("LOADTEST_API_KEY"):
            self.client.headers["Authorization"] = f"Bearer {key}"
        self._draw = random.Random(next(_seeds))
        self._visitor = Visitor(self._request, _WORKLOAD, self._draw)

    @task
    def visit(self) -> None:
        _wait_for_turn()
        [case] = self._draw.choices(_WORKLOAD.cases, [MIX[each.kind] for each in _WORKLOAD.cases])
        started, result = time.time(), dict[str, Any]()
        try:
            self._visitor.visit(case)
            num_windows = sum(ask.expected["usage"]["windows_read"] for ask in case.asks)
            result = {"outcome": "right", "num_windows": num_windows}
        except RefusedError:
            result = {"outcome": "refused"}
        except WrongError as error:
            result = {"outcome": "wrong", "detail": str(error)}
        except Exception as error:
            result = {"outcome": "failed", "detail": f"{type(error).__name__}: {error}"}
            time.sleep(1)  # or a dead service would be called in a tight loop
        except BaseException:
            result = {"outcome": "failed", "detail": "It had not ended when locust did."}
            raise
        finally:
            ended = time.time()
            _note("visits", Visit(ended=ended, seconds=ended - started, kind=case.kind, **result))

    def _request(self, *arguments: str, **options: Any) -> Any:
        return self.client.request(*arguments, timeout=_TIMEOUT, **options)  # type: ignore[arg-type]


def _wait_for_turn() -> None:
    """All users share one timetable, so slow replies do not lower the rate while users are free."""
    if _WORKLOAD.rate:
        time.sleep(max(_first_turn() + next(_turns) / _WORKLOAD.rate - time.monotonic(), 0))

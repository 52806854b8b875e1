from dataclasses import dataclass, field

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unabridged_model.runtime.batch import BATCH_TOKENS, run_by_length
from unabridged_model.runtime.passes import Output, Pass


@dataclass
class Recorder:
    batch_tokens: int = 0
    batches: list = field(default_factory=list)

    def run(self, passes):
        self.batches.append([len(each.ids) for each in passes])
        return [Output({"ids": each.ids}, ()) for each in passes]


def run(lengths, batch_tokens=0):
    runner, none = Recorder(batch_tokens), np.empty(0, np.int64)
    ids = [np.full(length, number) for number, length in enumerate(lengths)]
    outputs = run_by_length(runner, [Pass(each, each, slice(0), (), none) for each in ids])
    assert all(output.heads["ids"] is each for output, each in zip(outputs, ids, strict=True))
    return sorted(runner.batches)


@given(st.lists(st.integers(1, 1200), max_size=40))
def test_each_pass_runs_once_in_a_bounded_batch_and_keeps_its_place(lengths):
    batches = run(lengths)
    assert sorted(length for batch in batches for length in batch) == sorted(lengths)
    assert all(len(each) == 1 or len(each) * max(each) <= BATCH_TOKENS for each in batches)


def test_a_cpu_pads_little_and_a_gpu_runs_few_batches():
    lengths = [100, 20, 103, 22, 200, 101]
    assert run(lengths) == [[20, 22], [100, 101, 103], [200]]
    assert run(lengths, batch_tokens=8192) == [sorted(lengths)]

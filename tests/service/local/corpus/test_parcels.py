import random

import pytest

from unabridged.files.limits import Limits
from unabridged.local.corpus.inputs import Input, InputRow
from unabridged.local.corpus.parcels import KILLS, Dispatch, packed


@pytest.mark.parametrize("seed", range(20))
def test_each_item_gets_one_outcome_and_only_a_deadly_one_fails(seed):
    draw, rows = random.Random(seed), [InputRow("f", n, n, f"text {n}") for n in range(200)]
    deadly, lost_host = draw.choice(rows).text, draw.randrange(20)
    dispatch, out, outcomes = Dispatch(packed(rows, 7, Limits()), window=4), {}, []
    for turn in range(1000):
        out |= dispatch.to_send()
        assert len(out) <= 4
        if not out:
            break
        parcel = out.pop(ticket := draw.choice(list(out)))
        if deadly in parcel.sources or turn == lost_host:
            outcomes, out = outcomes + dispatch.lost(), {}
        if deadly not in parcel.sources:  # even if it has been given up for lost
            outcomes += dispatch.received(ticket, [text.upper() for text in parcel.sources])
    expected = [(row, KILLS if row.text == deadly else row.text.upper()) for row in rows]
    assert sorted(outcomes, key=lambda pair: pair[0].number) == expected


def test_a_file_travels_as_bytes_unless_it_is_too_large(tmp_path):
    (tmp_path / "small").write_text("fee")
    (tmp_path / "large").write_text("fee" * 9)
    files = [Input(str(tmp_path / name)) for name in ("small", "large", "missing")]
    [parcel] = packed(files, 9, Limits(size=10))
    small, large, missing = parcel.sources
    assert (small, "limit" in str(large), "No such file" in str(missing)) == (b"fee", True, True)

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from unabridged_model.text.tokens import Mark, Piece
from unabridged_model.text.windows import slide


def pieces_of(sizes):
    """Token n has id n and is character n."""
    start, pieces = Mark(), []
    for size in sizes:
        ids = np.arange(start.token, start.token + size)
        pieces.append(Piece(start, "x" * size, ids, np.stack([ids, ids + 1], 1)))
        start = pieces[-1].end
    return pieces


@given(
    sizes=st.lists(st.integers(0, 30), max_size=12),
    step=st.integers(1, 9),
    overlap=st.integers(0, 9),
)
@example(sizes=[1], step=6, overlap=4)
@example(sizes=[10], step=6, overlap=4)
@example(sizes=[11], step=6, overlap=4)
def test_windows_follow_the_rule_and_read_each_token_first_once(sizes, step, overlap):
    room, total, pieces = step + overlap, sum(sizes), pieces_of(sizes)
    expected = []
    while total and (not expected or expected[-1][-1] < total - 1):
        start = len(expected) * step
        expected.append(list(range(start, min(start + room, total))))

    windows = list(slide(pieces, room=room, overlap=overlap))
    assert [window.ids.tolist() for window in windows] == expected
    assert [n for window in windows for n in window.ids[-window.num_new :]] == list(range(total))

    open_ended = slide(pieces, room=room, overlap=overlap, is_complete=False)
    assert [w.ids.tolist() for w in open_ended] == [ids for ids in expected if len(ids) == room]

    for window in windows:
        if window.next_start:
            rest = [piece for piece in pieces if piece.start.token >= window.next_start.token]
            resumed = slide(rest, room=room, overlap=overlap, first=window.index + 1)
            assert [w.ids.tolist() for w in resumed] == expected[window.index + 1 :]

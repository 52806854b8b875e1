import re
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from unabridged.cluster import launch


@pytest.mark.timeout(1800)  # on a new machine it downloads and exports four models
def test_the_demo_finds_its_answers_as_the_end_arrives_and_ends_with_a_table():
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    with subprocess.Popen([sys.executable, demo], stdout=PIPE, stderr=PIPE, text=True) as running:
        try:
            said, errors = running.communicate()
        finally:
            running.send_signal(signal.SIGINT)  # a kill would leave its service running
    assert (running.returncode, errors) == (0, "")
    early, _, late = said.partition("100% uploaded")
    assert ("a private Redis" in early) == launch.has_redis()
    assert "no answer yet" in early
    assert "no answer yet" not in late
    assert "Rotterdam (LOC)" in late
    assert re.search(r"its memory takes [1-9]\d MB", late)
    remembering, forgetting = map(float, re.findall(r"Perplexity with.*?: (\d+\.\d+)", late))
    assert 1 < remembering < 0.9 * forgetting
    assert not re.search(r"NEGATIVE|\b1 windows", said)
    assert re.search(r"\n *agreement_date +unsure: .* 2021-09-02 +2023-03-14", late)
    assert re.search(r"\n *governing_law .*New South Wales.*New York.*England", late)

import re
import subprocess
import sys
from pathlib import Path

from unabridged.cluster import launch


def test_the_demo_finds_its_answers_as_the_end_arrives_and_ends_with_a_table():
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    done = subprocess.run([sys.executable, demo], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    early, _, late = done.stdout.partition("100% uploaded")
    assert ("a private Redis" in early) == launch.has_redis()
    assert "no answer yet" in early
    assert "no answer yet" not in late
    assert "Rotterdam (LOC)" in late
    assert not re.search(r"NEGATIVE|\b1 windows", done.stdout)
    assert re.search(r"\n *agreement_date +unsure: .* 2021-09-02 +2023-03-14", late)
    assert re.search(r"\n *governing_law .*New South Wales.*New York.*England", late)

import subprocess
import sys
from pathlib import Path

from unabridged.cluster import launch


def test_the_demo_finds_its_answers_as_the_end_arrives():
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    output = subprocess.check_output([sys.executable, demo], text=True)
    early, _, late = output.partition("100% uploaded")
    assert ("a private Redis" in early) == launch.has_redis()
    assert "no answer yet" in early
    assert "no answer yet" not in late
    assert "Tone: " in late
    assert "Rotterdam (LOC)" in late

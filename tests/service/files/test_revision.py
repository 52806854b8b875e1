import shutil
from pathlib import Path

from unabridged.files import revision


def test_the_digest_follows_the_readers_code(tmp_path, monkeypatch):
    digest, copy = revision.readers_digest.__wrapped__, tmp_path / "files"
    before = digest()
    shutil.copytree(Path(revision.__file__).parent, copy)
    monkeypatch.setattr(revision, "__file__", copy / "revision.py")
    assert digest() == before
    (copy / "pdf" / "hyphens.py").write_text("# mended")
    assert digest() != before

"""The real parser's process, which logs the pages that it reads and meets a fate on some."""

import json
import os
import signal
import sys
import time
from pathlib import Path


class Rig:
    """Each fate is a page's index, and `spin`, `hang`, `crash`, `wear`, `raise` or `gate`."""

    def __init__(self, monkeypatch, folder, fates):
        from unabridged.files import child

        self._folder = folder
        (folder / "log").write_text("")
        command = [sys.executable, "-P", __file__, str(folder), json.dumps(fates)]
        monkeypatch.setattr(child, "COMMAND", command)

    def open(self, index):
        (self._folder / f"gate {index}").touch()

    @property
    def begun(self):
        return list(map(int, (self._folder / "log").read_text().split()))


def main(folder, fates, *arguments):
    from unabridged.files import parsing
    from unabridged.files.pdf import reader

    read_page, begun = reader.read_page, []

    def rigged(pdf, index, figures):
        fate = json.loads(fates).get(str(index))
        begun.append(index)
        with Path(folder, "log").open("a") as log:
            print(index, file=log)
        if fate == "spin":
            signal.setitimer(signal.ITIMER_PROF, signal.getitimer(signal.ITIMER_PROF)[0] / 1000)
            sum(range(10**10))
        if fate == "hang":
            signal.pause()
        if fate == "crash":
            os.abort()
        if fate == "wear" and begun[1:]:
            raise MemoryError
        if fate == "raise":
            raise ValueError
        while fate == "gate" and not Path(folder, f"gate {index}").exists():
            time.sleep(0.02)
        return read_page(pdf, index, figures)

    reader.read_page = rigged
    parsing.main(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

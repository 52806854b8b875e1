"""The process that parses one file: its bytes come in, and a line of JSON and its text go out."""

import contextlib
import gzip
import io
import json
import math
import sys
import zlib
from dataclasses import asdict, replace

from unabridged.files.content import Content, decode
from unabridged.files.limits import Limits
from unabridged.files.sniffing import sniff
from unabridged_model.errors import InputError

_MAX_DEPTH = 2  # a .gz that was compressed again for the way


def parse(data: bytes, encoding: str | None, limits: Limits) -> Content:
    """Each parser is imported when it is needed, since this process starts anew for each file."""
    for _ in range(_MAX_DEPTH + 1):
        match sniff(data, is_complete=True):
            case "gzip":
                data = _unpack(data, limits)
            case "pdf":
                from unabridged.files.pdf import read_pdf

                return read_pdf(data, limits)
            case "docx":
                from unabridged.files.docx import read_docx

                return read_docx(data, limits)
            case "html":
                from unabridged.files.html import read_html

                if not (page := read_html(data, encoding)).text.strip():
                    raise InputError(
                        "The HTML page shows no text. If scripts fill it in, print it to a PDF."
                    )
                return page
            case "email":
                from unabridged.files.mail import read_mail

                return read_mail(data, encoding)
            case _:
                return decode(data, encoding)
    raise InputError("The file has been gzipped several times over. Unpack it first.")


def _unpack(data: bytes, limits: Limits) -> bytes:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            inner = file.read(limits.size + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged or cut short ({error}).") from None
    limits.check_size(len(inner))
    if inner[257:263] in (b"ustar\0", b"ustar "):
        raise InputError("The file is a tar archive. Unpack it, and send its files one by one.")
    return inner


def _confine(limits: Limits) -> None:
    """The limit on processor time ends this process even if its parent has died."""
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has them
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(limits.seconds) + 5,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory, limits.memory))


def main() -> None:
    encoding, limits = sys.argv[1] or None, Limits(**json.loads(sys.argv[2]))
    _confine(limits)
    text = b""
    try:
        content = parse(sys.stdin.buffer.read(), encoding, limits)
        encoded = content.text.encode(errors="replace")  # a mail header may hold lone surrogates
        limits.check_size(len(encoded))
        fields, text = asdict(replace(content, text="")), encoded
    except InputError as error:
        fields = {"error": str(error)}
    except MemoryError:
        limit = f"{limits.memory:,} bytes"
        fields = {"error": f"Reading the file takes more memory than the limit of {limit}."}
    except Exception as error:  # parsers meet damage in more ways than they document
        fields = {"error": f"The file is damaged ({type(error).__name__}: {str(error)[:200]})."}
    header = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
    sys.stdout.buffer.writelines([header, b"\n", text])


if __name__ == "__main__":
    main()

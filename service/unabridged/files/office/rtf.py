"""An RTF file with its looks marked, and its symbols and form values written out."""

import re
from dataclasses import dataclass, replace

from unabridged.files.caveats import Caveat, unread
from unabridged.files.symbols import TICKED, UNTICKED, shown, symbol_table
from unabridged.files.typography import END, Look

_CHARACTER = re.compile(r"\\u(-?\d+) ?(?:\\'..|\?)?|\\'([\da-fA-F]{2})|\\([\\{}])|([^\\\r\n])")
_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]++|\\'..|\\u-?\d+ ?|\\[\\{}~_-]|\\(?:e[nm]dash|[lr](?:dbl)?quote)\b ?)++)"
    r"|\\(?P<word>[a-zA-Z]+|\*)(?P<number>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*}|\s)++([^\\{};]+)")
_FIELD = re.compile(r"\\field(?![a-z])(?:(?!\\field\b|\\fldrslt).){0,8000}+\\fldrslt ?", re.DOTALL)
_SYMBOL = re.compile(r'SYMBOL\s+(\d{1,5})\s+\\\\f\s*"([^"]+)"')
_NOT_SHOWN = {"*", "fonttbl", "stylesheet", "pict", "info", "listtext", "pntext", "fldinst"}
_SHOWN = {"shptxt", "footnote"}
_APPENDED = re.compile("(header|footer)[lrf]?|annotation|dptxbxtext")  # anydoc passes these over
_SWITCHES = {
    "v": "is_hidden",
    "deleted": "is_deleted",
    "strike": "is_struck",
    "striked": "is_struck",
}
_SCRIPTS = {"super": Look.RAISED, "sub": Look.LOWERED, "nosupersub": Look.PLAIN}
_MIN_SHIFT = 5  # half points
_AS_DEFAULT = 25  # a form field's result


@dataclass
class _Format:
    is_shown: bool = True
    is_hidden: bool = False
    is_deleted: bool = False
    is_struck: bool = False
    is_copy: bool = False  # of a shape, for older programs
    script: Look = Look.PLAIN
    font: str | None = None

    @property
    def look(self) -> Look:
        if self.is_hidden or self.is_deleted:
            return Look.HIDDEN
        return Look.STRUCK if self.is_struck else self.script


def mark_rtf(data: bytes) -> tuple[bytes, list[Caveat]]:
    source = _FIELD.sub(_with_result, data.decode("latin-1"))
    table = re.search(r"\\fonttbl.*?}\s*}", source, re.DOTALL)
    fonts = {
        int(n): name for n, name in _FONT.findall(table[0] if table else "") if symbol_table(name)
    }
    stack, at = [_Format()], 0
    parts: list[str] = []
    appended: list[str] = []
    opened: list[tuple[int, int]] = []  # such a group's depth, and its first part
    while token := _TOKEN.match(source, at):
        text, word, format, at = token[0], token["word"], stack[-1], token.end()
        number = int(token["number"] or 1)
        if text == "{":
            stack.append(replace(format))
        elif text == "}" and stack[1:]:
            if opened and opened[-1][0] == len(stack):
                first = opened.pop()[1]
                appended.append(f"\\par\\pard\\plain{{{''.join(parts[first:])}}}")
                del parts[first:]
            stack.pop()
            text = text if stack[1:] else "".join(dict.fromkeys(appended)) + text
        elif token["text"] and format.is_shown and text.strip("\r\n"):
            text = _escaped(shown(_codes(text), format.font)) if format.font else text
            text = f"{_escaped(format.look)}{text}{_escaped(END)}" if format.look else text
        elif word == "shprslt":
            format.is_copy = True
        elif word and _APPENDED.fullmatch(word) and not format.is_copy:
            stack[-1] = _Format()
            opened.append((len(stack), len(parts) + 1))
        elif word == "bin":
            text, at = text + source[at : at + max(number, 0)], at + max(number, 0)
        elif word == "plain":
            stack[-1] = _Format(format.is_shown, is_copy=format.is_copy)
        elif word == "f":
            format.font = fonts.get(number)
        elif word in _SWITCHES:
            setattr(format, _SWITCHES[word], number != 0)
        elif word in _SCRIPTS:
            format.script = _SCRIPTS[word] if number else Look.PLAIN
        elif word in ("up", "dn"):
            is_shifted = int(token["number"] or 6) >= _MIN_SHIFT
            format.script = (
                _SCRIPTS["super" if word == "up" else "sub"] if is_shifted else Look.PLAIN
            )
        elif word in _NOT_SHOWN or word in _SHOWN:
            format.is_shown = word in _SHOWN
            text += "\\line " * (word == "shptxt")  # or a text box would run into its anchor
        parts.append(text)
    caveats = [unread("The RTF is cut short, so some of its text may be missing.")] * bool(
        stack[1:]
    )
    caveats += [unread("Parts of the RTF were not read: embedded objects.")] * (
        "\\objdata" in source
    )
    is_stateless = source.count("FORMCHECKBOX") > source.count("\\fftype1")
    caveats += [unread("The RTF has tick boxes that do not say if they are ticked.")] * is_stateless
    return "".join(parts).encode("latin-1"), caveats


def _with_result(field: re.Match[str]) -> str:
    """Word leaves the result of these fields empty, and works it out on the screen."""
    numbers = {name: int(n) for name, n in re.findall(r"\\ff(type|res|defres)(\d{1,4})", field[0])}
    chosen = numbers.get("res", _AS_DEFAULT)
    chosen = numbers.get("defres", 0) if chosen == _AS_DEFAULT else chosen
    result = ""
    if symbol := _SYMBOL.search(field[0]):
        rest = re.compile(r"(\\[a-z]+-?\d* ?|[\r\n])*+}").match(field.string, field.end())
        result = _escaped(shown(chr(int(symbol[1])), symbol[2])) if rest else ""
    elif numbers.get("type") == 1:
        result = _escaped(TICKED if chosen else UNTICKED)
    elif numbers.get("type") == 2:
        result = "".join(re.findall(r"\\ffl\b ?([^{}]*)", field[0])[chosen : chosen + 1])
    return field[0] + f"{{{result}}}" * bool(result)


def _codes(text: str) -> str:
    return "".join(
        chr(int(wide) % 0x10000) if wide else chr(int(byte, 16)) if byte else brace or plain
        for wide, byte, brace, plain in _CHARACTER.findall(text)
    )


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("h")
    return "{\\uc0" + "".join(f"\\u{unit} " for unit in units) + "}"

"""Marks the looks in an OpenDocument file's content, and writes out its equations and controls."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from unabridged.files.archive import attribute, local_name
from unabridged.files.caveats import Caveat, unread
from unabridged.files.formulas import mathml_formula
from unabridged.files.office.overlay import HIDDEN_CELLS
from unabridged.files.symbols import TICKED, UNTICKED, shown
from unabridged.files.typography import APART, Look, marked

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLED = {"span": "text", "p": "paragraph", "h": "paragraph", "table-cell": "table-cell"}


def mark_opendocument(content: Any, parsed: Callable[[str], Any]) -> list[Caveat]:
    """Returns caveats. `parsed` gives another part of the file."""
    roots = (parsed("styles.xml"), content)
    styles = {
        (attribute(style, "family"), attribute(style, "name")): style
        for root in roots
        for style in root.iter("{*}style")
    }
    fonts = {
        attribute(face, "name"): attribute(face, "font-family")
        for root in roots
        for face in root.iter("{*}font-face")
    }
    resolved: dict[tuple[str, str | None], dict[str, str]] = {}

    def properties(family: str, name: str | None) -> dict[str, str]:
        if (family, name) not in resolved:
            resolved[family, name] = {}  # for a style that is its own ancestor
            if (style := styles.get((family, name))) is not None:
                own = [
                    item for each in style.iterfind("{*}text-properties") for item in each.items()
                ]
                inherited = properties(family, attribute(style, "parent-style-name"))
                resolved[family, name] = inherited | {k.rpartition("}")[2]: v for k, v in own}
        return resolved[family, name]

    caveats = _append_margins(content, roots[0]) + _write_out(content, parsed)
    for table in list(content.iter("{*}table")):
        style = styles.get(("table", attribute(table, "style-name")), ())
        if any(attribute(each, "display") == "false" for each in style):
            table.getparent().remove(table)
        elif not _empty_hidden_columns(table):
            continue
        caveats.append(HIDDEN_CELLS)
    stack: list[tuple[Any, dict[str, str], bool]] = [(content, {}, False)]
    while stack:
        element, format, in_text = stack.pop()
        name = local_name(element)
        if name in ("note", "frame", "annotation"):
            format, in_text = {}, False
        if name in _STYLED:
            format = format | properties(_STYLED[name], attribute(element, "style-name"))
        in_text = in_text or name in ("p", "h")
        look = _look(format)
        font = fonts.get(format.get("font-name")) or format.get("font-family")
        if in_text and (look or font):
            element.text = marked(shown(element.text or "", font), look)
            for child in element:
                child.tail = marked(shown(child.tail or "", font), look)
        stack += [(child, format, in_text) for child in element if isinstance(child.tag, str)]
    return caveats


def _look(format: dict[str, str]) -> Look:
    if format.get("display") == "none":
        return Look.HIDDEN
    if (
        format.get("text-line-through-style") or format.get("text-line-through-type", "none")
    ) != "none":
        return Look.STRUCK
    position = format.get("text-position", "0%").partition(" ")[0]
    shift = {"super": 33, "sub": -33}.get(position) or float(position.rstrip("%"))
    return Look.RAISED if shift >= 20 else Look.LOWERED if shift <= -8 else Look.PLAIN


def _append_margins(content: Any, styles: Any) -> list[Caveat]:
    """anydoc passes over headers and footers, and runs a comment into the text that it is on."""
    comments = content.xpath(
        "//*[local-name()='annotation'][not(ancestor::*[local-name()='tracked-changes'])]"
    )
    margins = [
        each
        for each in styles.iterfind(".//{*}master-page/*")
        if local_name(each).startswith(("header", "footer"))
        and attribute(each, "display") != "false"
    ]
    blocks = [
        block
        for part in comments + margins
        for block in part.findall(f"{_TEXT}*") + part.findall("{*}table")
    ]
    for comment in comments:
        comment.clear(keep_tail=True)
    if (body := content.find("{*}body/{*}text")) is None:
        return [unread("Parts of the file were not read: comments.")] * bool(comments)
    body.extend(blocks)
    return []


def _empty_hidden_columns(table: Any) -> bool:
    """Whether it has any."""

    def spread(elements: Iterable[Any]) -> Iterator[tuple[Any, int, int]]:
        end = 0
        for each in elements:
            start, end = end, end + int(attribute(each, "number-columns-repeated") or 1)
            yield each, start, end

    hidden = [
        (start, end)
        for column, start, end in spread(table.iter("{*}table-column"))
        if attribute(column, "visibility") in ("collapse", "filter")
    ]
    for row in table.iter("{*}table-row") if hidden else ():
        for cell, start, end in spread(row):
            if any(first <= start and end <= last for first, last in hidden):
                kept = {key: value for key, value in cell.items() if "}number-" in key}
                cell.clear()
                cell.attrib.update(kept)
    return bool(hidden)


def _write_out(content: Any, parsed: Callable[[str], Any]) -> list[Caveat]:
    caveats = []
    for each in list(content.iter("{*}table-row", "{*}section")):
        if (
            attribute(each, "visibility") in ("collapse", "filter")
            or attribute(each, "display") == "none"
        ):
            caveats += [HIDDEN_CELLS] * (local_name(each) == "table-row")
            each.getparent().remove(each)
    for embedded in list(content.iter("{*}object", "{*}object-ole")):
        name = posixpath.normpath(f"{attribute(embedded, 'href')}/content.xml")
        root = embedded[0] if len(embedded) else parsed(name)
        frame = embedded.getparent()
        if local_name(root) == "math" and local_name(frame.getparent()) in ("p", "h", "span"):
            _replace(frame, f"{APART}{_formula(root)}{APART}")
        else:
            caveats.append(unread("Parts of the file were not read: charts or embedded objects."))
    controls = {attribute(each, "id"): each for form in content.iter("{*}form") for each in form}
    for each in list(content.iter("{*}control")):
        if (control := controls.get(attribute(each, "control"))) is not None:
            _replace(each, f" {_control(control)} ")
    for mark in list(content.iter("{*}fieldmark")):
        options = [(attribute(each, "name"), attribute(each, "value") or "") for each in mark]
        entries = [value for name, value in options if name == "Dropdown_ListEntry"]
        chosen = int(dict(options).get("Dropdown_Selected") or 0)
        box = TICKED if ("Checkbox_Checked", "true") in options else UNTICKED
        is_box = "CHECKBOX" in (attribute(mark, "type") or "")
        _replace(mark, box if is_box else "".join(entries[chosen : chosen + 1]))
    return caveats


def _control(control: Any) -> str:
    if local_name(control) in ("checkbox", "radio"):
        states = attribute(control, "current-state"), attribute(control, "current-selected")
        box = TICKED if {"checked", "true"} & set(states) else UNTICKED
        return f"{box} {attribute(control, 'label') or ''}".strip()
    chosen = [
        attribute(each, "label") or ""
        for each in control
        if attribute(each, "current-selected") == "true"
    ]
    return (
        ", ".join(chosen)
        or attribute(control, "current-value")
        or attribute(control, "label")
        or ""
    )


def _replace(element: Any, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = f"{_TEXT}span", text


def _formula(element: Any) -> str:
    children = [_formula(child) for child in element]
    return mathml_formula(local_name(element), children or [(element.text or "").strip()])

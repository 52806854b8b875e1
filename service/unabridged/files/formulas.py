"""Equations on one line, from Word's markup or from MathML: 1/3, x², √(a+b)."""

from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

from unabridged.files.archive import is_on, local_name, setting
from unabridged.files.typography import APART, Look, fraction, grouped, marked, resolve

WORD_STRUCTURES = {"f", "sSup", "sSub", "sSubSup", "sPre", "rad", "d", "nary", "func", "m", "mr"}
WORD_STRUCTURES |= {"eqArr", "limLow", "limUpp"}


def word_formula(element: Element, text_of: Callable[[Element], str]) -> str:
    name = local_name(element)
    options = element.find(f"{{*}}{name}Pr")

    def parts(child: str) -> list[str]:
        return [resolve(text_of(each)) for each in element.iterfind(f"{{*}}{child}")]

    def part(child: str) -> str:
        return "".join(parts(child))

    def option(child: str, default: str) -> str:
        return default if (value := setting(options, child)) is None else value

    scripts = _scripts(part("sub"), part("sup"))
    match name:
        case "f":
            return fraction(part("num"), part("den"))
        case "rad":
            is_square = options is not None and is_on(options.find("{*}degHide"))
            return _root(part("e"), "" if is_square else part("deg"))
        case "d":
            return (
                option("begChr", "(")
                + option("sepChr", "|").join(parts("e"))
                + option("endChr", ")")
            )
        case "nary":
            return f"{option('chr', '∫')}{scripts} {part('e')}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr" | "eqArr":
            return ", ".join(parts("e"))
        case "limLow" | "limUpp":
            return part("e") + marked(
                part("lim"), Look.LOWERED if name == "limLow" else Look.RAISED
            )
        case "sPre":
            return scripts + part("e")
    return part("e") + scripts


def mathml_formula(name: str, parts: Sequence[str]) -> str:
    """An element's text, from that of its children."""
    first, second, third = (resolve(part) for part in [*parts, "", "", ""][:3])
    match name:
        case "annotation" | "annotation-xml" | "mphantom":
            return ""
        case "mfrac":
            return fraction(first, second)
        case "msup" | "mover":
            return first + _scripts("", second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return first + _scripts(second, third)
        case "msqrt":
            return _root(resolve("".join(parts)), "")
        case "mroot":
            return _root(first, second)
        case "mfenced":
            return f"({', '.join(parts)})"
        case "mtable" | "mtr":
            return ("; " if name == "mtable" else ", ").join(parts)
        case "mspace":
            return APART
    return "".join(parts)


def _scripts(below: str, above: str) -> str:
    return marked(below, Look.LOWERED) + marked(above, Look.RAISED)


def _root(base: str, degree: str) -> str:
    return f"{marked(degree, Look.RAISED)}√{grouped(base)}{APART}"

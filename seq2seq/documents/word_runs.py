"""A Word paragraph as a text, and back.

Word cuts a paragraph into runs wherever the formatting changes, and in many other places. Here the commonest formatting
is the paragraph's own, and each stretch in another is a pair, as a link is.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import groupby
from typing import NamedTuple

from seq2seq.corpora.formats.xml_stream import XML_SPACE, Element, local_name
from seq2seq.documents.inline import Markup, Role, is_affix
from seq2seq.documents.xml_editing import for_xml
from seq2seq.text.items import Text

_CONTAINERS = ("hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "sdtContent", "dir", "bdo")
_PROPERTIES = ("pPr", "rPr", "sdtPr", "sdtEndPr", "smartTagPr", "customXmlPr")
_HINTS = ("proofErr", "lastRenderedPageBreak")  # Word works these out again
_CHARACTERS = {"noBreakHyphen": "\u2011", "softHyphen": ""}
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("br", "cr"), "newline"),
    **dict.fromkeys(("tab", "ptab", "oMathPara"), "break"),
    **dict.fromkeys(("sym", "oMath", "object", "fldSimple", "ruby", "sdt"), "free"),
}
_RANGE = re.compile("(.*)(Start|End)")  # of a bookmark, a comment or a permission
_CODE_STYLE = re.compile(r"(?i:\bcode|code\b|verbatim|preformatted|sourcetext)|Code")


class _Atom(NamedTuple):
    """A run's child or a paragraph's."""

    element: Element
    run: Element | None = None

    @property
    def name(self) -> str:
        return local_name(self.element)

    @property
    def prose(self) -> str | None:
        if self.run is None or (self.name != "t" and self.name not in _CHARACTERS):
            return None
        return _CHARACTERS.get(self.name, re.sub("[\t\r\n]", " ", self.element.text or ""))


class _Code(NamedTuple):
    """What an item stands for."""

    atoms: tuple[_Atom, ...] = ()
    run: Element | None = None  # an opening half: a run with the formatting of what follows
    container: Element | None = None  # and the element that holds it


def pieces_of(paragraph: Element) -> list[str | Markup]:
    if _is_code(paragraph, "{*}pPr/{*}pStyle"):
        return []
    pieces, asides = [], []
    for piece in _pieces(paragraph):
        # A tracked deletion or Word's own bookmark may cut a word in two, so it moves to the end.
        if (
            isinstance(piece, Markup)
            and piece.name == "unseen"
            and piece.data.atoms[0].element.getparent() is paragraph
        ):
            asides.append(piece._replace(role="break"))
        else:
            pieces.append(piece)
    return pieces + asides


def is_untranslated(setting: Element) -> bool:
    """Whether a setting belongs to code, to hidden text or to a tracked deletion."""
    run = next(setting.iterancestors("{*}r"), None)
    if run is not None and (run.find("{*}delText") is not None or _is_kept(run, "".join(run.itertext("{*}t")))):
        return True
    if (style := next(setting.iterancestors("{*}style"), None)) is not None:
        return bool(_CODE_STYLE.search(_value(style, "styleId")))
    paragraph = next(setting.iterancestors("{*}p"), None)
    return paragraph is not None and _is_code(paragraph, "{*}pPr/{*}pStyle")


def _value(element: Element, name: str) -> str:
    return str(element.get(element.tag.rpartition("}")[0] + "}" + name, ""))


def _is_code(element: Element, style_path: str) -> bool:
    style = element.find(style_path)
    return style is not None and bool(_CODE_STYLE.search(_value(style, "val")))


def _is_kept(run: Element, prose: str) -> bool:
    """Code, hidden text and raised endings are no words of their sentence."""
    hidden, shift = run.find("{*}rPr/{*}vanish"), run.find("{*}rPr/{*}vertAlign")
    is_hidden = hidden is not None and _value(hidden, "val") not in ("0", "false", "off")
    place = "baseline" if shift is None else _value(shift, "val")
    is_ending = place != "baseline" and is_affix(prose, place == "subscript")
    return is_hidden or is_ending or _is_code(run, "{*}rPr/{*}rStyle")


def _content(element: Element) -> list[Element]:
    return [child for child in element.iterchildren("*") if local_name(child) not in _PROPERTIES]


def _atoms(container: Element) -> Iterator[_Atom]:
    for child in _content(container):
        atoms = (
            [_Atom(each, child) for each in _content(child)] if child.tag == _tag(container, "r") else [_Atom(child)]
        )
        yield from (atom for atom in atoms if atom.name not in _HINTS and atom.prose != "")


def _tag(sibling: Element, name: str) -> str:
    return f"{sibling.tag.rpartition('}')[0]}}}{name}"


def _formatting(run: Element) -> str:
    """What a run looks like. Its language and its spelling marks cannot be seen."""
    settings = (each for properties in run.iterchildren("{*}rPr") for each in properties.iterdescendants("*"))
    return str([(each.tag, each.items()) for each in settings if local_name(each) not in ("lang", "noProof")])


def _usual_run(container: Element) -> Element | None:
    """The longest run with the formatting that most of the words have. Its language goes to the translation."""
    runs, lengths = dict[str, list[_Atom]](), Counter[str]()
    for atom in _atoms(container):
        if atom.prose and atom.run is not None and not _is_kept(atom.run, atom.prose):
            runs.setdefault(look := _formatting(atom.run), []).append(atom)
            lengths[look] += len(atom.prose)
    return (
        max(runs[max(lengths, key=lengths.__getitem__)], key=lambda atom: len(atom.prose or "")).run if runs else None
    )


def _pieces(container: Element) -> Iterator[str | Markup]:
    usual = _usual_run(container)
    usual_look = None if usual is None else _formatting(usual)
    for look, group in groupby(_with_fields(container), key=_look):
        members = list(group)
        if look is None:
            yield from (piece for member in members for piece in _markup(member))
            continue
        atoms = tuple(member for member in members if isinstance(member, _Atom))
        prose = "".join(atom.prose or "" for atom in atoms)
        if _is_kept(atoms[0].run, prose):
            yield Markup(prose, "free", _Code(atoms))
        elif look == usual_look or (prose.isspace() and not re.search(r"}(u|highlight|shd|strike)'", look)):
            yield prose
        else:
            yield from (Markup("", "open", _Code(run=atoms[0].run), "r"), prose, Markup("", "close", _Code(), "r"))


def _look(member: _Atom | Markup) -> str | None:
    return _formatting(member.run) if isinstance(member, _Atom) and member.prose else None


def _with_fields(container: Element) -> Iterator[_Atom | Markup]:
    """A field is its beginning, instructions, a separator, a result and an end. Word writes the result itself.

    So a field is one item, unless it is a link or runs on to another paragraph, as a table of contents does.
    """
    atoms = list(_atoms(container))
    separators, ends, unclosed = {}, {}, []
    for at, atom in enumerate(atoms):
        step = _value(atom.element, "fldCharType") if atom.name == "fldChar" else ""
        if step == "begin":
            unclosed.append(at)
        elif step == "separate" and unclosed:
            separators[unclosed[-1]] = at
        elif step == "end" and unclosed:
            ends[unclosed.pop()] = at

    at = 0
    while at < len(atoms):
        last = at
        if at in ends:
            instructions = "".join(atom.element.text or "" for atom in atoms[at : separators.get(at, at)])
            if instructions.lstrip().upper().startswith("HYPERLINK"):
                last = separators[at]
                yield Markup("", "open", _Code(tuple(atoms[at : last + 1])), "field")
            else:
                last = ends[at]
                field = tuple(atoms[at : last + 1])
                yield Markup("".join(atom.prose or "" for atom in field), "free", _Code(field))
        elif atoms[at].name in ("fldChar", "instrText"):
            role: Role = "close" if _value(atoms[at].element, "fldCharType") == "end" else "break"
            yield Markup("", role, _Code((atoms[at],)), "field")
        else:
            yield atoms[at]
        at = last + 1


def _markup(member: _Atom | Markup) -> Iterator[str | Markup]:
    if isinstance(member, Markup):
        yield member
        return
    element, name, code = member.element, member.name, _Code((member,))
    # A control that is bound to data or offers choices has a text of Word's making.
    is_filled = name == "sdt" and any(
        local_name(each) in ("dataBinding", "dropDownList", "comboBox", "date", "checkbox", "citation")
        for each in element.iterfind("{*}sdtPr/*")
    )
    if name in _CONTAINERS and not is_filled:
        yield Markup("", "open", _Code(run=_usual_run(element), container=element), name)
        yield from _pieces(element)
        yield Markup("", "close", _Code(container=element), name)
    elif name in ("del", "moveFrom") or _is_empty_range(element):
        yield Markup("", "aside", code, "unseen")
    elif limit := _RANGE.fullmatch(name):
        yield Markup("", "open" if limit[2] == "Start" else "close", code, limit[1] + _value(element, "id"))
    elif name == "br" and _value(element, "type") in ("page", "column"):
        yield Markup("", "break", code)
    else:
        role = _ROLES.get(name, "aside")
        yield Markup("".join(element.itertext("{*}t")) if role == "free" else "", role, code)


def _is_empty_range(element: Element) -> bool:
    if not local_name(element).startswith("bookmark"):
        return False
    other = element.getnext() if local_name(element).endswith("Start") else element.getprevious()
    return (
        other is not None and local_name(other).startswith("bookmark") and _value(other, "id") == _value(element, "id")
    )


def rebuild(paragraph: Element, translation: Text) -> None:
    """Replace the paragraph's content. Its items are moved, not copied: a text box holds paragraphs of its own."""
    levels = [(paragraph, _usual_run(paragraph))]  # where a run goes, and its formatting
    _empty(paragraph)
    for each in translation:
        parent, usual = levels[-1]
        if isinstance(each, str):
            _add_prose(_new_run(parent, usual), each)
            continue
        code: _Code = each.data
        for old_run, atoms in groupby(code.atoms, key=lambda atom: atom.run):
            (parent if old_run is None else _new_run(parent, old_run)).extend([atom.element for atom in atoms])
        if code.atoms:
            continue
        if code.container is not None and code.container is not parent:
            _empty(code.container)
            parent.append(code.container)
            levels.append((code.container, code.run))
        elif code.run is not None:
            levels.append((parent, code.run))
        else:
            levels.pop()


def _empty(container: Element) -> None:
    for child in _content(container):
        container.remove(child)


def _new_run(parent: Element, model: Element | None) -> Element:
    run = parent.makeelement(_tag(parent, "r"))
    parent.append(run)
    if model is not None:
        run.extend(map(deepcopy, model.iterchildren("{*}rPr")))
    return run


def _add_prose(run: Element, prose: str) -> None:
    for at, part in enumerate(for_xml(prose).split("\u2011")):
        if at:
            run.append(run.makeelement(_tag(run, "noBreakHyphen")))
        run.append(run.makeelement(_tag(run, "t"), {XML_SPACE: "preserve"}))
        run[-1].text = part

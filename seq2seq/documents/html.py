"""HTML, read as a browser reads it. turbohtml builds the tree and says where each tag stands; edits are in place."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from typing import NamedTuple

import turbohtml
import webencodings
from turbohtml import Element, Namespace, Node

from seq2seq.corpora.languages import Languages, likely_locale
from seq2seq.documents.document import Original
from seq2seq.documents.editing import MarkedUp, Spell, escaping
from seq2seq.documents.front_matter import add_front_matter
from seq2seq.documents.inline import Markup, has_words, is_affix
from seq2seq.documents.languages import is_other_language, relabelled
from seq2seq.errors import TooLarge
from seq2seq.text.items import Text, TranslatedText


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_CODE = _names("code kbd samp tt var")
INLINE = _CODE | _names(
    "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q s small span strike strong sub sup time u"
)
_DATA = _names("iframe noembed noframes plaintext script style textarea xmp")
_RAW = _DATA | {"title"}  # they hold no tags
_UNTRANSLATED = _CODE | _names("listing pre rp rt")
_VOID = _names("area base br col embed hr img input link meta source track wbr")
_ROLES = {"br": "newline", "img": "aside", "wbr": "aside", "svg": "aside", "math": "free"}
NODES_PER_TAG = 4
_KEPT_CLASS = re.compile("notranslate|material-(?:icons|symbols).*")  # that font draws a word as an icon
_ATTRIBUTES = _names("alt title placeholder aria-label aria-description aria-placeholder aria-roledescription")
_SHOWN_META = re.compile("keywords|(?:og:|twitter:)?(?:title|description|image:alt)")

# What makes no element: comments, declarations and stray tags. One that is never closed runs to the end.
_IGNORED = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z)) | </?[A-Za-z](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+>? | <[!?/][^>]*+>?""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE = r"\{\{[^{}]*+\}\}|\{%(?:[^{}%]|%(?!\}))*+%\}"  # its signs must not be escaped
_SERVER_CODE = re.compile(r"<\?(?:php\s|=).*?(?:\?>|\Z)|<%(?:[^<%]|<(?!%)|%(?!>))*+%>", re.DOTALL)
# In XHTML any element may close itself. HTML would take the rest of the page for the content of a <title/>.
_ONLY_XML = re.compile(rf"<(?!(?:{'|'.join(_VOID)})\b)\w[^<>]*+(?<=/)>|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
_NOT_PROSE = re.compile(rf"(?P<template>{_TEMPLATE})|(?<![ \t\f])[ \t\f]*+\n[ \t\f\n]*+")
_VALUE = re.compile(r"""=\s*+(["']?)""")
_CHARSET = re.compile(rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:-]+)""", re.IGNORECASE)


class _Token(NamedTuple):
    start: int
    end: int
    role: str  # "text", "block", or the role of its Markup
    name: str = ""


class Page(MarkedUp):
    """A whole page or a fragment of one. Nothing is added around it."""

    def __init__(self, source: str, original: Original | None = None, encoding: str = "utf-8") -> None:
        super().__init__(source, original)
        self._encoding = encoding
        body = add_front_matter(self, only_ascii=encoding != "utf-8")
        is_xml = self.original.name.lower().endswith(".xhtml") or source.lstrip().startswith("<?xml")
        add_html(self, body, _ONLY_XML.sub(_as_comment, source[body:]) if is_xml else source[body:])

    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        return self.original.encoded(self.written(translations), self._encoding, "xmlcharrefreplace")


def read_html(original: Original) -> Page:
    label = _CHARSET.search(original.data)
    found = label and webencodings.lookup(label[1].decode())
    declared = found.codec_info.name if found and not found.name.startswith(("utf-16", "replacement")) else None
    # A browser must guess the encoding of a page that names none, so one in ASCII stays in ASCII.
    unnamed = "ascii" if original.data.isascii() else "utf-8"
    return Page(original.decoded(declared), original, original.encoding or declared or unnamed)


def add_html(document: MarkedUp, offset: int, html: str) -> None:
    """Add the passages of `html`, which stands at `offset` in the document."""
    html = _SERVER_CODE.sub(_as_template, _with_line_feeds(html))
    html = re.sub(_TEMPLATE, _without_delimiters, html)
    block: list[_Token] = []
    for token in [*_tokens(document, offset, html), _Token(len(html), len(html), "block")]:
        if token.role != "block":
            block.append(token)
            continue
        for part in _sentences_or_links(block, html):
            pieces = [piece for each in part for piece in _pieces(document, offset, html, each)]
            document.add(offset + part[0].start, offset + part[-1].end, pieces, _write_text)
        block = []


def read_tag(document: MarkedUp, start: int, tag: str) -> tuple[Markup, bool]:
    """A tag that stands by itself, as in Markdown, and whether the content of its element is to be translated."""
    end, name = start + len(tag), re.split(r"[\s/>]", tag.lstrip("</"))[0].lower()
    if tag.startswith(("<!", "<?")):
        return document.markup(start, end, "aside"), True
    if tag.startswith("</"):
        return document.markup(start, end, "close", name), True
    tag = _with_line_feeds(tag)
    all_translated = True
    for node, translated, labelled in _walk(_parse(tag), document.original.languages):
        all_translated = all_translated and translated
        if labelled and isinstance(node, Element):
            all_translated = all_translated and not _sends_its_text(node)  # which is not at hand to make a value of
            _add_attributes(document, start, tag, node, translated)
    role = _ROLES.get(name, "free") if name in _VOID or tag.endswith("/>") else "open"
    return document.markup(start, end, role, name), all_translated


def _with_line_feeds(html: str) -> str:
    """The parser counts CRLF as one character. This has the same length, and reads the same."""
    return html.replace("\r\n", " \n").replace("\r", "\n")


def _as_template(code: re.Match[str]) -> str:
    """PHP or ERB as a template's tag of the same length. The parser would end it at its first `>`."""
    prints = re.match(r"<[?%]=|<\?php\s++echo\b", code[0])
    return ("{{" if prints else "{%") + "_" * (len(code[0]) - 4) + ("}}" if prints else "%}")


def _without_delimiters(template: re.Match[str]) -> str:
    """A template's own quotes and angle brackets would start or end a tag, or an attribute's value."""
    return re.sub("[\"'<>]", "_", template[0])


def _as_comment(markup: re.Match[str]) -> str:
    """Of the same length. Where a comment does not fit, a declaration does."""
    length = len(markup[0])
    return "<!--".ljust(length - 3) + "-->" if length >= len("<!---->") else "<!".ljust(length - 1) + ">"


def _parse(html: str) -> Node:
    return turbohtml.parse(html, source_locations=True, allow_declarative_shadow_roots=False)


def _setting(element: Element, *names: str) -> str:
    """The first of these attributes that has a value, in small letters."""
    return str(next(filter(None, map(element.attrs.get, names)), "")).strip().lower()


def _asked(element: Element, languages: Languages) -> bool | None:
    """Whether the author asks for an element to be translated. A whole page's language is often a template's."""
    setting = element.attrs.get("translate")
    if str(setting).lower() == "no" or any(map(_KEPT_CLASS.fullmatch, element.attrs.get("class") or ())):
        return False
    if str(setting).lower() in ("yes", ""):
        return True
    is_page, declared = element.tag in ("html", "body"), _setting(element, "lang", "xml:lang")
    return False if declared and not is_page and is_other_language(declared, languages) else None


def _sends_its_text(element: Element) -> bool:
    return element.tag == "option" and "value" not in element.attrs


def _is_affix(element: Element) -> bool:
    if element.tag not in ("sub", "sup") or len(element.children) != 1:
        return False
    return isinstance(text := element.children[0], turbohtml.Text) and is_affix(text.data, element.tag == "sub")


def _walk(root: Node, languages: Languages) -> Iterator[tuple[Node, bool, bool]]:
    """Each node, and whether its text is translated, and its attributes. The title of a piece of code is prose."""
    waiting = [(root, True)]
    while waiting:
        node, translated = waiting.pop()
        labelled = translated
        if isinstance(node, Element):
            asked = _asked(node, languages)
            labelled = translated if asked is None else asked
            is_data = node.namespace != Namespace.HTML or node.tag in _DATA
            if _sends_its_text(node) and re.search(_TEMPLATE, node.text):  # what it sends is not yet known
                is_data = True
            is_kept = node.tag in _UNTRANSLATED or _is_affix(node)
            translated = labelled and not is_data and (asked or not is_kept)
        yield node, translated, labelled
        waiting += [(child, translated) for child in reversed(node.children)]


def _tokens(document: MarkedUp, offset: int, html: str) -> list[_Token]:
    """The whole of `html`, in order. The texts in attributes are added to the document on the way."""
    tags, wholes, most_nodes = [], {}, NODES_PER_TAG * html.count("<") + 100_000
    languages = document.original.languages
    for count, (element, translated, labelled) in enumerate(_walk(_parse(html), languages)):
        if count > most_nodes:  # a browser opens a formatting tag again in each block, until it is closed
            raise TooLarge("the HTML leaves too many formatting tags, such as <b> or <font>, open. Close them")
        if not isinstance(element, Element) or not (place := element.source_location):
            continue
        if labelled:
            _add_attributes(document, offset, html, element, translated)
        name, start, end = element.tag, place.start_tag.start_offset, place.start_tag.end_offset
        is_raw = name in _RAW and element.namespace == Namespace.HTML
        role = "open" if name in INLINE else _ROLES.get(name, "block") if name in _VOID else "block"
        tags.append((_Token(start, end, role, name), is_raw))
        if last := place.end_tag:
            tags.append((_Token(last.start_offset, last.end_offset, role.replace("open", "close"), name), False))
            if not translated and (name in INLINE or name in _ROLES):
                wholes[start] = _Token(start, last.end_offset, _ROLES.get(name, "free"))

    tokens, done, in_raw = list[_Token](), 0, False
    for tag, is_raw in sorted([*tags, (_Token(len(html), len(html), "block"), False)]):
        if tag.start < done:  # the parser copies an element that is wrongly nested
            continue
        for ignored in () if in_raw else _IGNORED.finditer(html, done, tag.start):
            role = "aside" if ignored[0].startswith(("<!--", "<?")) and ignored[0].endswith("->") else "block"
            tokens += [_Token(done, ignored.start(), "text"), _Token(*ignored.span(), role)]
            done = ignored.end()
        tokens += [_Token(done, tag.start, "text"), tag]
        done, in_raw = tag.end, is_raw
    return _protected([token for token in tokens if token.start < token.end], wholes, html, languages)


def _protected(tokens: list[_Token], wholes: dict[int, _Token], html: str, languages: Languages) -> list[_Token]:
    """Set aside what is not translated: an inline element as one item, and other text as the end of a block."""
    # The tree does not say where its text came from, so a copy is parsed whose texts are their own numbers.
    numbers = {at for at, token in enumerate(tokens) if token.role == "text" and html[token.start : token.end].strip()}
    parts = [html[token.start : token.end] for token in tokens]
    for at in numbers:  # an option with a template's tag must still be seen to have one
        parts[at] = f" {at} " + ("{{}}" if re.search(_TEMPLATE, parts[at]) else "")
    copy = turbohtml.parse("".join(parts), positions=False, allow_declarative_shadow_roots=False)
    for node, translated, _ in _walk(copy, languages):
        if translated and isinstance(node, turbohtml.Text):
            numbers.difference_update(int(word) for word in node.data.split() if word.isdecimal())

    kept, whole_end = [], 0
    for at, token in enumerate(tokens):
        if token.start >= whole_end:
            kept.append(wholes.get(token.start) or (token._replace(role="block") if at in numbers else token))
            whole_end = kept[-1].end
    return kept


def _sentences_or_links(block: list[_Token], html: str) -> list[list[_Token]]:
    """A row of links with no word between them is a menu, and each link stands alone."""
    links, depth = list[list[_Token]](), 0
    for token in block:
        if token.name == "a" and token.role == "open":
            links.append([])
            depth = 1
        elif token.name == "a":
            depth = 0
        elif depth:
            links[-1].append(token)
        elif token.role == "text" and has_words([_unescaped(html[token.start : token.end])]):
            return [block]
    return [link for link in links if link]


def _pieces(document: MarkedUp, offset: int, html: str, token: _Token) -> Iterator[str | Markup]:
    if token.role != "text":
        yield document.markup(offset + token.start, offset + token.end, token.role, token.name)
        return
    done = token.start
    for found in _NOT_PROSE.finditer(html, token.start, token.end):
        role = "wrap" if not found["template"] else "free" if found[0].startswith("{{") else "break"
        yield _unescaped(html[done : found.start()])
        yield document.markup(offset + found.start(), offset + found.end(), role)
        done = found.end()
    yield _unescaped(html[done : token.end])


def _unescaped(written: str) -> str:
    return re.sub(r"[ \t\f]{2,}|[\t\f]", " ", turbohtml.unescape(written))


_write_text = escaping(lambda prose: escape(prose, quote=False))


def _add_attributes(document: MarkedUp, offset: int, html: str, element: Element, translated: bool) -> None:
    """Translate the attributes that readers see. If the content is `translated`, others must follow it."""
    if not (location := element.source_location) or element.tag in ("link", "style"):  # their title names styles
        return
    changed = _following_translation(element, document.original.languages) if translated else {}
    tag_end = location.start_tag.start_offset + len(f"<{element.tag}")
    for name, place in location.attrs.items():
        tag_end = max(tag_end, place.end_offset)
        if value := _VALUE.search(html, place.start_offset, place.end_offset):
            quote = value[1]
            start, end = value.end(), place.end_offset - len(quote)
            if name in changed:
                document.replace(offset + start, offset + end, changed[name])
            elif _is_shown(element, name):
                pieces = list(_pieces(document, offset, html, _Token(start, end, "text")))
                document.add(offset + start, offset + end, pieces, partial(_write_value, quote))
    if added := "".join(f' {name}="{escape(value)}"' for name, value in changed.items() if name not in element.attrs):
        document.replace(offset + tag_end, offset + tag_end, added)


def _is_shown(element: Element, attribute: str) -> bool:
    match element.tag, attribute:
        case "meta", "content":
            return bool(_SHOWN_META.fullmatch(_setting(element, "property", "name", "itemprop")))
        case "input", "value":  # a submit button with a name sends its value
            kind = _setting(element, "type")
            return kind in ("button", "reset") or (kind == "submit" and not _setting(element, "name"))
        case "option" | "optgroup" | "track", "label":
            return True
    return attribute in _ATTRIBUTES


def _following_translation(element: Element, languages: Languages) -> dict[str, str]:
    """The attributes that an element needs once its text is translated: its language, its direction, its value."""
    changed = {}
    for name in ("lang", "xml:lang"):
        if target := relabelled(declared := _setting(element, name), languages):
            changed[name] = target
            direction = likely_locale(target).direction
            if direction != likely_locale(declared).direction and _setting(element, "dir") != "auto":
                changed["dir"] = direction
    if element.tag == "meta" and (target := relabelled(_setting(element, "content"), languages)):
        if _setting(element, "http-equiv") == "content-language":
            changed["content"] = target
        elif _setting(element, "property", "name") == "og:locale":
            changed["content"] = likely_locale(target).with_region("_")
    if _sends_its_text(element) and has_words([element.text]):
        changed["value"] = re.sub(r"[ \t\n\f]+", " ", element.text).strip(" ")
    return changed


def _write_value(quote: str, text: Text, spell: Spell) -> str:
    """A value that had no quotes gains them."""
    mark = quote or '"'
    written = escaping(lambda prose: escape(prose, quote=False).replace(mark, escape(mark)))(text, spell)
    return written if quote else f'"{written}"'

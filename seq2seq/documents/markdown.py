"""CommonMark with GitHub's extensions. pyromark says where each piece stands; only the prose is replaced."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from html import escape
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import pyromark

from seq2seq.documents.anchors import anchors_of, slug
from seq2seq.documents.document import Original, Summary
from seq2seq.documents.editing import MarkedUp, Spell, escaping
from seq2seq.documents.front_matter import add_front_matter, end_of_front_matter
from seq2seq.documents.html import INLINE, add_html, read_tag
from seq2seq.documents.inline import Markup, is_affix
from seq2seq.documents.markdown_writing import INERT_COLON, OPTIONS, Unwritable, for_parser, structure, write_inline
from seq2seq.errors import Seq2SeqError
from seq2seq.text.items import Text, TranslatedText, written

MAX_DEPTH = 100
SPARE_CELLS = 10_000

_SPANS = ("Emphasis", "Strong", "Strikethrough", "Link", "Image")
_LEAVES = {"Code": "free", "InlineMath": "free", "DisplayMath": "break", "FootnoteReference": "aside"}
_INLINE = (*_SPANS, *_LEAVES, "Text", "InlineHtml", "SoftBreak", "HardBreak")
# Lines for site generators: admonitions, tabs, includes, attributes, a table of contents, and MDX's imports.
_DIRECTIVE = re.compile(r"""(?::::|!!!|\?\?\?|===\s|--8<--|\{[%:]|\{\{[<%]|\[TOC\]|import\s.*['"];?\s*?$).*""", re.M)
# MathJax's formulas, which to CommonMark are escaped brackets.
_FORMULA = re.compile(r"\\\((?:[^\\]|\\[^()])*+\\\)|\\\[\s(?:[^\\]|\\[^\[\]])*+\\\]")
_TITLE = re.compile(r"""\s(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')\s*+\)\Z""")


class _Node(NamedTuple):
    name: str
    start: int
    end: int
    value: Any
    children: list["_Node"]


class Markdown(MarkedUp):
    def __init__(self, original: Original) -> None:
        super().__init__(original.decoded(), original)
        self._body = add_front_matter(self)
        self._strict = False  # whether every sign is escaped
        self._unwritable = 0  # passages that stay as they were
        self._anchors_written = 0
        blocks = self._parse()
        self._anchors = _anchors(blocks, self.source)
        self._add_blocks(blocks)

    def _parse(self) -> list[_Node]:
        body = for_parser(self.source[self._body :])
        if _most_cells(body) > len(body) + SPARE_CELLS:
            raise Seq2SeqError(f"{self.original.name} has tables of more cells than the file has characters")
        events = list(pyromark.events_with_range(body, options=OPTIONS))
        # The parser counts bytes, and a string counts characters.
        data, offsets = body.encode(), sorted({0, *(span[side] for _, span in events for side in ("start", "end"))})
        lengths = (len(data[start:end].decode()) for start, end in pairwise(offsets))
        place = dict(zip(offsets, accumulate(lengths, initial=self._body), strict=True))

        levels: list[list[_Node]] = [[]]
        for event, span in events:
            kind, value = _named(event)
            if kind == "End":
                levels.pop()
                continue
            name, value = _named(value) if kind == "Start" else (kind, value)
            start, end = place[span["start"]], place[span["end"]]
            if name == "Text":
                value = value.replace(INERT_COLON, ":")
            elif name in ("Link", "Image") and value["link_type"] == "Collapsed" and self.source.startswith("[]", end):
                end += len("[]")  # which the parser leaves out
            levels[-1].append(_Node(name, start, end, value, []))
            if kind == "Start":
                levels.append(levels[-1][-1].children)
            if len(levels) > MAX_DEPTH:
                raise Seq2SeqError(f"{self.original.name} nests more than {MAX_DEPTH} deep, which is the limit")
        return levels[0]

    def _add_blocks(self, nodes: list[_Node]) -> None:
        inline: list[_Node] = []
        for node in nodes:
            if node.name in _INLINE:
                inline.append(node)
                continue
            self._add_inline(inline)
            inline = []
            if node.name == "HtmlBlock" and node.children:
                self._add_html(node.children)
            elif node.name == "Heading":
                self._add_inline(node.children, anchors=self._anchors.get(node.start, ()))
            elif node.name != "CodeBlock":
                self._add_blocks(node.children)
        self._add_inline(inline)

    def _add_html(self, lines: list[_Node]) -> None:
        """The marks of a quotation, between the lines, are read as spaces."""
        margins = [0, *(line.start - before.end for before, line in pairwise(lines))]
        html = (" " * margin + self.source[line.start : line.end] for margin, line in zip(margins, lines, strict=True))
        add_html(self, lines[0].start, "".join(html))

    def _add_inline(
        self, nodes: list[_Node], end: int | None = None, ending: str = "", anchors: Sequence[str] = ()
    ) -> None:
        """`ending` replaces what lies between the nodes and `end`. `anchors` are a heading's names in links."""
        if not nodes:
            return
        start, pieces = self._start_of(nodes[0]), list(self._pieces(nodes))
        source, number = self.source[start : nodes[-1].end], len(self.texts)

        def write(translation: Text, spell: Spell) -> str:
            try:
                inline = write_inline(self.texts[number], source, translation, spell, self._strict)
            except Unwritable:
                self._unwritable += 1
                return source + ending
            if anchors and slug(written(translation)) != slug(written(self.texts[number])):
                self._anchors_written += len(anchors)
                inline += "".join(f'<a id="{escape(name)}"></a>' for name in anchors)
            return inline + ending

        self.add(start, end or nodes[-1].end, pieces, write)

    def _start_of(self, node: _Node) -> int:
        """The parser leaves out the backslash of an escaped sign."""
        is_escaped = node.name == "Text" and self.source[node.start - 1 : node.start] == "\\"
        return node.start - 1 if is_escaped else node.start

    def _pieces(self, nodes: list[_Node]) -> Iterator[str | Markup]:
        tags = {at: read_tag(self, node.start, self.source[node.start : node.end]) for at, node in _tags(nodes)}
        closers = _closers(tags)
        texts = {node.start: at for at, node in enumerate(nodes) if node.name == "Text"}
        at, starts_line = 0, True
        while at < len(nodes):
            node, last = nodes[at], at
            following = self._start_of(nodes[at + 1]) if at + 1 < len(nodes) else node.end
            if starts_line and node.name == "Text" and _DIRECTIVE.match(self.source, node.start):
                while last + 1 < len(nodes) and not nodes[last].name.endswith("Break"):
                    last += 1
                end = self._start_of(nodes[last + 1]) if last + 1 < len(nodes) else nodes[last].end
                yield self.markup(self._start_of(node), end, "break")
            elif (formula := _FORMULA.match(self.source, self._start_of(node))) and formula.end() - 1 in texts:
                last = texts[formula.end() - 1]  # an escaped sign starts a node
                yield from (self.markup(*formula.span(), "free"), nodes[last].value[1:])
            elif node.name == "Text":
                yield node.value
            elif node.name == "SoftBreak":
                role = "break" if _DIRECTIVE.match(self.source, following) else "wrap"
                yield self.markup(node.start, following, role)
            elif node.name == "HardBreak":
                yield self.markup(node.start, following, "newline")
            elif at in tags:
                tag, translated = tags[at]
                if tag.name in ("sub", "sup") and closers.get(at) == at + 2:
                    shifted = self.source[node.end : nodes[at + 2].start]
                    translated = translated and not is_affix(shifted, tag.name == "sub")
                last = at if translated else closers.get(at, at)
                if tag.name == "option" and not translated and at not in closers:  # its end tag may be left out
                    last = next((other for other in range(at + 1, len(nodes)) if other in tags), len(nodes)) - 1
                is_word = last > at or (tag.role == "open" and at not in closers and tag.name not in INLINE)  # <name>
                yield self.markup(node.start, nodes[last].end, "free") if is_word else tag
            elif node.name in _LEAVES:
                yield self.markup(node.start, node.end, _LEAVES[node.name])
            else:
                yield from self._span(node)
            at, starts_line = last + 1, nodes[last].name.endswith("Break")

    def _span(self, node: _Node) -> Iterator[str | Markup]:
        """Emphasis, a link or an image."""
        link = node.value if node.name in ("Link", "Image") else {}
        kind, end = link.get("link_type"), node.end
        if kind == "Inline" and link["title"]:
            self._add_title(node)
        if not node.children or kind in ("Autolink", "Email"):
            yield self.markup(node.start, end, "aside" if node.name == "Image" else "free")
            return
        first, last = self._start_of(node.children[0]), node.children[-1].end
        label = ""
        if kind in ("Shortcut", "Collapsed"):  # its words are also its label, which must now be spelt out
            label = f"][{' '.join(link['id'].split())}"
        if node.name == "Image":
            self._add_inline(node.children, end - 1 if label else last, label)
            yield self.markup(node.start, end, "aside")
        else:
            yield self.markup(node.start, first, "open")
            yield from self._pieces(node.children)
            yield Markup(label + "]", "close") if label else self.markup(last, end, "close")

    def _add_title(self, link: _Node) -> None:
        found = _TITLE.search(self.source, link.children[-1].end if link.children else link.start, link.end)
        if found and found.lastindex:
            start, end = found.span(found.lastindex)
            escaped = partial(re.sub, rf"[\\|{self.source[end]}]|&(?=#?\w+;)", r"\\\g<0>")
            self.add(start, end, [" ".join(link.value["title"].split())], escaping(escaped))

    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        """A sign that is harmless in its paragraph may not be in the whole, so the whole is checked too."""
        wanted = structure(self.source[self._body :])
        for strict in (False, True):
            self._strict, self._unwritable, self._anchors_written = strict, 0, 0
            result = self.written(translations)
            anchor_tags = Counter(InlineHtml=2 * self._anchors_written)
            if structure(result[end_of_front_matter(result) if self._body else 0 :]) == wanted + anchor_tags:
                self.summary += Summary(drafted=-self._unwritable, left=self._unwritable)
                return self.original.encoded(result)
        raise Seq2SeqError(f"the translation of {self.original.name} would change its structure, so it was not written")


def _most_cells(markdown: str) -> int:
    """The parser fills a table's short rows with empty cells, so a small file could make millions."""
    cells = columns = 0
    for line in re.split(r"\r?\n", markdown):
        if not line.strip(" \t"):
            columns = 0
        elif not line.strip(" \t>|:-"):  # the rule under a table's head
            columns = max(columns, line.count("|"))
        cells += columns
    return cells


def _named(event: Any) -> tuple[str, Any]:
    """The parser gives a name, or a dictionary of one name and its value."""
    return (event, None) if isinstance(event, str) else next(iter(event.items()))


def _anchors(blocks: list[_Node], markdown: str) -> dict[int, list[str]]:
    """The names of each heading that has no `{#name}` of its own, by where it starts."""
    nodes = list(_descendants(blocks))
    headings = [node for node in nodes if node.name == "Heading" and not node.value["id"]]
    html = "".join(node.value for node in nodes if node.name in ("Html", "InlineHtml"))
    names = anchors_of([_words(heading.children) for heading in headings], markdown, html)
    return dict(zip((heading.start for heading in headings), names, strict=True))


def _descendants(nodes: list[_Node]) -> Iterator[_Node]:
    for node in nodes:
        yield node
        yield from _descendants(node.children)


def _words(nodes: list[_Node]) -> str:
    """The text that a reader sees."""
    shown = (node for node in nodes if node.name != "Image")
    return "".join(
        node.value if node.name in ("Text", "Code", "InlineMath") else _words(node.children) for node in shown
    )


def _tags(nodes: list[_Node]) -> Iterator[tuple[int, _Node]]:
    return ((at, node) for at, node in enumerate(nodes) if node.name == "InlineHtml")


def _closers(tags: dict[int, tuple[Markup, bool]]) -> dict[int, int]:
    """For the place of each tag that is closed, that of its end tag."""
    closers, unclosed = {}, dict[str, list[int]]()
    for at, (tag, _) in tags.items():
        if tag.role == "open":
            unclosed.setdefault(tag.name, []).append(at)
        elif tag.role == "close" and unclosed.get(tag.name):
            closers[unclosed[tag.name].pop()] = at
    return closers

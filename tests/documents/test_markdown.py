import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from seq2seq import Seq2SeqError
from tests.documents.support import parsed, saying, translated

REFERENCE = MarkdownIt().enable(["table", "strikethrough"])


def tokens(markdown):
    blocks = REFERENCE.parse(re.sub('<a id="[^"]*"></a>', "", markdown))
    spans = [span for block in blocks for span in block.children or ()]
    kept = [(each.type, each.attrs.get("href")) for each in spans if each.type not in ("text", "softbreak")]
    return [block.type for block in blocks], Counter(kept)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("---\ntitle: A\n---\n# Café {#id}\n", '---\ntitle: "«A»"\n---\n# «Café» {#id}\n'),
        ("+++\nt = 'A'\n+++\nA\n===\n", "+++\nt = 'A'\n+++\n«A»\n===\n"),
        ("---\n\nA\n\n---\n", "---\n\n«A»\n\n---\n"),
        ("```py\na b\n```\n\n    c d\n\n[a]: b\n", None),
        (
            "> - [x] One **b**\r\n>   two `c`  \r\n>   Three\r\n",
            "> - [x] «One **b**\r\n>   two `c`»  \r\n>   «Three»\r\n",
        ),
        ("| A \\| b | `c` |\n|--|--|\n| 1 | D |\n", "| «A \\| b» | `c` |\n|--|--|\n| 1 | «D» |\n"),
        (
            'See [a](b "C") ![D *e*](f) <http://g.h>',
            '«See [a](b "«C»") ![«D *e*»](f) <http://g.h>»',
        ),
        ("![a] ![a][]\n\n[a]: x", "![«a»][a] ![«a»][a]\n\n[a]: x"),
        ("See [a], [a][] and [b][a].\n\n[a]: x", "«See [a][a], [a][a] and [b][a].»\n\n[a]: x"),
        ("See **[a][]**\n\n# [a][]\n\n[a]: x", "«See **[a][a]**»\n\n# «[a][a]»\n\n[a]: x"),
        ("A\n\n:warning: B\n", "«A»\n\n«:warning: B»\n"),
        ("A[^1] $x y$ b\n\n[^1]: C", "«A[^1] $x y$ b»\n\n[^1]: «C»"),
        ("\\*A\\* a_b [c] &lt;d&gt; & e", "«\\*A\\* a_b [c] \\<d> & e»"),
        ("Press <kbd>Big key</kbd> or <b>a</b> <name>", "«Press <kbd>Big key</kbd> or <b>a</b> <name>»"),
        ('> <p title="A">B\n> c</p>\n', '> <p title="«A»">«B\n> c»</p>\n'),
        (":::note Mind\nA b\n:::\n\n{{< box a_b >}}\n", ":::note Mind\n«A b»\n:::\n\n{{< box a_b >}}\n"),
        ("One thing.\nProf.\nLee came.", "«One thing.»\n«Prof.\nLee came.»"),
        ("---\ra: b\r---\r```\rc\r```\rD\r", "---\ra: b\r---\r```\rc\r```\r«D»\r"),
        ("\n---\n\ntitle: A\n---\nB\n", '\n---\n\ntitle: "«A»"\n---\n«B»\n'),
        ("Term\n: Its sense\n", "«Term»\n: «Its sense»\n"),
        ("If \\(a_i + b\\) is \\[c\\]", "«If \\(a_i + b\\) is \\[c\\]»"),
        ("1<sup>st</sup>", None),
        ("1 <select><option>Keep</option><option>Keep</select>", None),
        ("> [!NOTE]\n> A\n", "> [!NOTE]\n> «A»\n"),
    ],
)
def test_only_prose_changes(source, expected):
    assert translated("markdown", source) == (expected or source)


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("A", ["# *a* `b` <i> [c](d) &amp; \\"]),
        ("A", ["1. a"]),
        ("# A", ["a #"]),
        ("A\nb", ["a", 0, "- b"]),
        ("A\nb", ["a", 0, "==="]),
        ("A\nb\nc", ["a", 0, 1, "b"]),
        ("A *b* c", ["a", 0, " b ", 1, "c"]),
        ("A _b_ c", ["l", 0, "a", 1, "s"]),
        ("A **b** c", ["a ", 0, "l'", 1, "homme"]),
        ("A [b](c)", ["a!", 0, "b", 1]),
        ("| A |\n|--|", ["a | b"]),
        ("A * b", ["*a* b"]),
    ],
)
def test_a_translation_stays_text(source, answer):
    written = translated("markdown", source, saying(*answer))
    assert tokens(written) == tokens(source) and written != source


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Getting started #", '# X<a id="getting-started"></a> #'),
        ("> What's new?\n> ---", '> X<a id="whats-new"></a>\n> ---'),
        ("# Use\n# Use", '# X<a id="use"></a>\n# X<a id="use-1"></a>'),
        ("# Café & tea\n[1](#cafe-tea)", '# X<a id="café--tea"></a><a id="cafe-tea"></a>\n[1](#cafe-tea)'),
        ("# Use {#own}", "# X {#own}"),
        ("<a name='use'></a>\n\n# Use", "<a name='use'></a>\n\n# X"),
        ("# Use\n`<a id=use>`", '# X<a id="use"></a>\n`<a id=use>`'),
        ("# x!", "# X"),
    ],
)
def test_a_heading_keeps_its_anchor(source, expected):
    assert translated("markdown", source, saying("X")) == expected


def test_an_anchor_is_made_of_what_a_reader_sees():
    written = translated("markdown", "# The `a_b` [*key*](c)", saying("X ", 0, " ", 1, 2, "y", 3, 4))
    assert written == '# X `a_b` [*y*](c)<a id="the-a_b-key"></a>'


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("title: C# at 9:30 # a note\nslug: a", 'title: "«C# at 9:30»" # a note\nslug: a'),
        ("title: 'It''s'\nlang: en-US", 'title: "«It\'s»"\nlang: fr'),
        ('title: "A \\"b\\""', 'title: "«A \\"b\\"»"'),
        ("description:\n  A\n  b\nc: d", 'description:\n  "«A b»"\nc: d'),
        ("description: >-\n  A\n  b\n\n  C\n\nd: e", 'description: "«A b»\\n«C»"\n\nd: e'),
        ("summary: |\n  A\n  B", 'summary: "«A»\\n«B»"'),
        ("title:\nlayout: a\nmenu:\n  title: B", None),
        ('title:\n  en: A\nsummary: false\nsubtitle: *a\ndescription: [a]\nlinkTitle: "a\\_b"', None),
        ("title: &name A\ndescription:\n  - A", None),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_front_matter_that_readers_see_is_translated(settings, expected, newline):
    before, after = (f"---\n{each}\n---\n".replace("\n", newline) for each in (settings, expected or settings))
    assert translated("markdown", before) == after


def test_front_matter_in_toml_is_translated_outside_its_tables():
    page = "+++\ntitle = {} # c\nsummary = '''B'''\n[menu]\ntitle = 'C'\n+++\n".format
    assert translated("markdown", page("'A'"), saying('a: "b"')) == page('"a: \\"b\\""')


PARTS = [
    "a",
    "b c",
    " ",
    "\n",
    "\n\n",
    "*",
    "**",
    "_",
    "`",
    "[",
    "](u)",
    "![",
    "\\",
    "> ",
    "- ",
    "# ",
    "<b>",
    "</b>",
    "&amp;",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PARTS)))
def test_any_document_keeps_its_tokens(parts):
    source = "".join(parts)
    assert translated("markdown", source, list) == source
    assert tokens(translated("markdown", source)) == tokens(source)


def test_tables_of_millions_of_empty_cells_are_refused():
    with pytest.raises(Seq2SeqError, match="more cells"):
        parsed("markdown", ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250 + "\n") * 8)


def test_deep_nesting_is_refused():
    with pytest.raises(Seq2SeqError, match="100 deep"):
        parsed("markdown", ">" * 5000 + "a")

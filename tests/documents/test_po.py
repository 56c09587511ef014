import re
import shutil
import subprocess
from functools import partial

import polib
import pytest

from seq2seq import Seq2SeqError, Translator
from seq2seq.documents.translating import read_document, translate_document
from seq2seq.text.items import TranslatedText
from seq2seq.text.memory import Memory
from tests.documents.support import parsed, saying, translated

HEADER = 'msgid ""\nmsgstr ""\n"Language: fr\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
PLURAL = 'msgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
NOTE = "# seq2seq: draft, confidence 0.50\n"

fill = partial(translated, "po")

ENTRIES = r"""
#: a.c:1   b.c:2
msgid   "Done"
msgstr "Fi"
  "ni"

#, fuzzy
msgid "Guessed"
msgstr "Deviné"

#. a note
#, c-format
msgctxt "menu"
msgid "Say \"%s\"\n"
"to C:\\dir \n"
msgstr ""

#| msgid "Old"
msgid "\033[1m new"
msgstr ""
""
#~ msgid "Gone"
#~ msgstr ""
"""


@pytest.mark.parametrize(("newline", "codec"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_po_changes_only_the_untranslated(newline, codec):
    expected = (
        ENTRIES.replace("#, c-format", "#, fuzzy, c-format")
        .replace("#. a note", NOTE + "#. a note")
        .replace('\\n"\nmsgstr ""', '\\n"\nmsgstr ""\n' + r'"«Say \"%s\"\n"' + "\n" + r'"to C:\\dir» \n"')
        .replace("#| msgid", NOTE + "#, fuzzy\n#| msgid")
        .replace('new"\nmsgstr ""\n""', 'new"\n' + r'msgstr "«\033[1m new»"')
    )
    before, after = ((HEADER + text).replace("\n", newline).encode(codec) for text in (ENTRIES, expected))
    assert fill(before) == after
    assert fill(after) == after


@pytest.mark.parametrize(
    ("language", "singular", "forms"),
    [
        ("fr", "One file", ["One file", "%d files"]),
        ("ja", "One file", ["%d files"]),
        ("ru", "%d file", ["%d file", "%d files", "%d files"]),
        ("ru", "One file", ["%d files"] * 3),
        ("ar", "One file", ["%d files", "One file", *["%d files"] * 4]),
    ],
)
def test_a_template_gets_the_plurals_of_its_language(language, singular, forms):
    header = (
        HEADER.replace("fr", "").replace("UTF-8", "CHARSET")
        + '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n'
    )
    catalogue = polib.pofile(fill(f"{header}\n{PLURAL.format(singular)}", target=language))
    assert list(catalogue[0].msgstr_plural.values()) == [f"«{form}»" for form in forms] and catalogue[0].fuzzy
    assert catalogue.metadata["Language"] == language and catalogue.metadata["Content-Type"].endswith("UTF-8")
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_po_without_a_header_and_with_half_a_plural():
    catalogue = polib.pofile(fill(PLURAL.format("A file").replace('[0] ""', '[0] "Un fichier"')))
    assert catalogue[0].msgstr_plural == {0: "Un fichier", 1: "«%d files»"} and catalogue.metadata["Language"] == "fr"


def test_po_keeps_its_encoding_while_it_can():
    latin = (HEADER.replace("UTF-8", "ISO-8859-1") + '\n# été\nmsgid "egg"\nmsgstr ""\n').encode("latin-1")
    assert '"«egg»"'.encode("latin-1") in fill(latin)
    assert re.search("(?s)charset=UTF-8.*été.*œuf", fill(latin, saying("œuf")).decode())


def test_an_empty_catalogue_of_the_source_language_is_a_template():
    english = HEADER.replace("fr", "en") + '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\nmsgid "A"\nmsgstr ""\n'
    header = polib.pofile(fill(english)).metadata
    assert (header["Language"], header["Plural-Forms"]) == ("fr", "nplurals=2; plural=(n > 1);")


def test_escapes_sticky_flags_and_joined_strings():
    (entry,) = polib.pofile(fill('msgid "Ten"\nmsgstr ""\n', saying('"\\')))
    assert entry.msgstr == '"\\'
    filled = fill(HEADER + '\n#= c-format\nmsgid "C:\\\\a " "\\033 %s"\nmsgstr ""\n', lambda text: ["5 % ", *text])
    assert filled.endswith('#= c-format\n#, fuzzy\nmsgid "C:\\\\a " "\\033 %s"\nmsgstr "5 %% C:\\\\a \\033 %s"\n')


def test_drafts_carry_their_confidence_and_weak_ones_are_left():
    verdicts = {"A": (0.9, []), "B": (0.6, ["it is short", "it loops"]), "C": (0.2, []), "D %s": (0.9, [])}
    content = HEADER + "".join(f'\n#, c-format\nmsgid "{source}"\nmsgstr ""\n' for source in verdicts)
    document = parsed("po", content, min_confidence=0.5)
    filled = document.write([TranslatedText(["x"], *verdicts[text[0]]) for text in document.texts]).decode()
    assert [(each.msgstr, each.tcomment) for each in polib.pofile(filled)] == [
        ("x", "seq2seq: draft, confidence 0.90"),
        ("x", "seq2seq: draft, confidence 0.60; doubtful: it is short; it loops"),
        ("", ""),
        ("", ""),  # it lost its placeholder
    ]
    assert str(document.summary) == "0 from the memory, 2 drafted, 1 doubtful, 2 left"
    assert fill(filled.replace('msgstr "x"', 'msgstr ""')).count("confidence 0.90") == 0


def test_the_memory_fills_by_context_and_plural(tmp_path):
    def entry(source, target="", before=""):
        return f'\n{before}msgid "{source}"\nmsgstr "{target}"\n'

    header = HEADER + '"Plural-Forms: nplurals=3; plural=n<2 ? 0 : n>99 ? 1 : 2;\\n"\n'
    verb, state, other = (f'msgctxt "{context}"\n' for context in ("verb", "state", "other"))
    plural = 'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"\n'
    first = [entry("Open", "Ouvrir", verb), entry("Open", "Ouvert", state), entry("&Go", "A&ller"), entry("Two", "2")]
    (tmp_path / "a.po").write_text(header + "".join(first) + entry("Draft", "X", "#, fuzzy\n") + plural.format(*"abc"))
    (tmp_path / "b.tsv").write_text("en\tfr\nTwo\tDeux\n&Go\tA&ller\nOf %s\tDe\n")
    memory = Memory.read([str(tmp_path / "a.po"), str(tmp_path / "b.tsv")], "en", "fr")
    wanted = [entry("Open", before=context) for context in (state, verb, other)]
    wanted += [
        entry("&Go"),
        entry("Two"),
        entry("Draft"),
        entry("Of %s", before="#, c-format\n"),
        plural.format("", "", ""),
    ]
    *filled, files = polib.pofile(fill(header + "".join(wanted), memory=memory))
    assert [(each.msgstr, each.fuzzy, "from the memory" in each.tcomment) for each in filled] == [
        ("Ouvert", False, True),
        ("Ouvrir", False, True),
        ("«Open»", True, False),
        ("A&ller", False, True),
        ("2", True, True),
        ("«Draft»", True, False),
        ("De", True, True),
    ]
    assert list(files.msgstr_plural.values()) == ["a", "b", "c"] and not files.fuzzy


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER.replace("fr", "de_DE"), "de_DE, but the model translates en to fr"),
        ("plain text", "cannot read"),
        (HEADER + '"Plural-Forms: nplurals=2; plural=n/0;\\n"\n' + PLURAL.format("A"), "faulty Plural-Forms"),
    ],
)
def test_a_bad_catalogue_is_refused(content, message):
    with pytest.raises(Seq2SeqError, match=message):
        fill(content)


FORMATS = {
    "c": ["We sold %d green hats for %-5.2f, or %s%%.\\n", "Use %2$.*1$s and %3$d now."],
    "python": ["<i>We sold %(n)d hats</i> on %(day)s."],
    "python-brace": ["Started on {when:%d} by {user}."],
    "java": ["It''s {0,number,#,##0.00} in August."],
    "ruby": ["You have %<count>d letters."],
    "csharp": ["The total is {0:N2} on {1:dd MMM yyyy}."],
}


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
def test_a_real_models_drafts_pass_msgfmt(tiny_model):
    entries = [f'\n#, {name}-format\nmsgid "{each}"\nmsgstr ""\n' for name in FORMATS for each in FORMATS[name]]
    translator = Translator(tiny_model, threads=1)
    document = read_document((HEADER + "".join(entries)).encode(), "fr.po", translator)
    filled = translate_document(document, translator)
    assert document.summary.drafted == len(entries) and b"vendu" in filled
    subprocess.run(["msgfmt", "--check-format", "--use-fuzzy", "-o", "-", "-"], input=filled, check=True)

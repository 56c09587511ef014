import gzip
import re
import shutil
import subprocess

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from seq2seq import Seq2SeqError, Translator
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.corpora.languages import Languages
from seq2seq.documents.accelerators import keeping_accelerators
from seq2seq.documents.catalogues import fill_catalogue
from seq2seq.documents.passages import Code, Passage, translate_passages
from seq2seq.documents.placeholders import with_codes

HEADER = 'msgid ""\nmsgstr ""\n"Language: fr\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
PLURAL = 'msgid "{}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
XLIFF_1 = "<?xml version='1.0'?>\n<xliff version='1.2'><file source-language='en' target-language='fr'><body>\n{}\n</body></file></xliff>"  # noqa: E501
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def quoting(lines):
    return [f"«{line}»" for line in lines]


def reversing(lines):
    return [" ".join(reversed(re.findall(r"</?c \d+/?>|\{c\d+\}|\w+", line))) for line in lines]


@pytest.fixture
def fill(tmp_path):
    def run(name, content, translate=quoting, target="fr"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        fill_catalogue(path, path, Languages("en", target), translate)
        return path.read_bytes() if isinstance(content, bytes) else path.read_bytes().decode()

    return run


def translated(message, translate=quoting, printf=False):
    return translate_passages([Passage(with_codes(message, printf))], translate)[0]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("\n  One.\r\n\n\tTwo: ", "\n  «One.»\r\n\n\t«Two:» "),
        ("-a    show all", "«-a»    «show all»"),
        ("<b> bold </b>", "<b> «bold» </b>"),
        ("%s", "%s"),
        ("One item.|{{ n }} items.", "«One item.»|«{{ n }} items.»"),
        ("{n, plural, =0 {none} other {# by {who}}}", "{n, plural, =0 {«none»} other {«# by {who}»}}"),
    ],
)
def test_layout_is_kept(message, expected):
    assert translated(message) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "We could not open %s\nbecause it is too\n  large.\nTry again.",
            "«We could not open %s\nbecause it is too\n  large.»\n«Try again.»",
        ),
        ("yes\nno\nnot sure", "«yes»\n«no»\n«not sure»"),
        ("y - keep this one\nn - drop it", "«y - keep this one»\n«n - drop it»"),
        ("add   Add a new file\nmv   Move it", "«add»   «Add a new file»\n«mv»   «Move it»"),
        ("Go to the big <a\nhref='x'>page</a>", "«Go to the big <a\nhref='x'>page</a>»"),
    ],
)
def test_a_wrapped_sentence_is_translated_whole(message, expected):
    assert translated(message) == expected


@pytest.mark.parametrize(
    ("translation", "wrapped"),
    [("un deux trois quatre", "un deux trois\nquatre"), ("一二三四。", "一二\n三四。"), ("Non", "Non")],
)
def test_a_translation_is_wrapped_like_its_source(translation, wrapped):
    assert translated("one two six ten\nand all the rest", lambda _: [translation]) == wrapped


@pytest.mark.parametrize(
    ("label", "seen", "translation", "expected"),
    [
        ("&File", "File", "Fichier", "&Fichier"),
        ("Save &As...", "Save As...", "Enregistrer sous...", "&Enregistrer sous..."),
        ("Page _Setup", "Page Setup", "Mise sur page", "Mise _sur page"),
        ("Pre_ferences", "Preferences", "Préférences", "Pré_férences"),
        ("E&xit", "Exit", "Éteindre", "É&teindre"),
        ("_Close %s", "Close {c0}", "{c0} fermé", "%s _fermé"),
        ("&Open…", "Open…", "打开…", "打开(&O)…"),
    ],
)
def test_an_accelerator_marks_a_letter_of_the_translation(fill, label, seen, translation, expected):
    filled = fill("fr.po", f'{HEADER}\nmsgid "{label}"\nmsgstr ""\n', lambda lines: [{seen: translation}[lines[0]]])
    assert polib.pofile(filled)[0].msgstr == expected


@pytest.mark.parametrize(
    "message", ["Our R&D", "Tom & Jo", "A && b", "Set max_size", "Be _very_ sure", "No '_id'", "_exit failed"]
)
def test_other_signs_are_no_accelerators(message):
    assert translated(message, keeping_accelerators(quoting)) == f"«{message}»"


@pytest.mark.parametrize(
    "codes", [["%d", "%%"], ["%#o"], ["%1$o"], ["%5.*f"], ["%name%"], ["%1"], ["%@", "%lld"], ["%#@n@"], ["%{n}"]]
)
def test_placeholders_are_found_whole(codes):
    assert [piece.markup for piece in with_codes("".join(codes))] == codes


def test_only_named_placeholders_move():
    assert translated("%-10s and %.*f", reversing, printf=True) == "%-10s and %.*f"
    assert translated("%<PRIu64> and % d", reversing, printf=True) == "%<PRIu64> and % d"
    assert translated("%(a)-5s and {b}", reversing) == "{b} and %(a)-5s"
    assert translated("a <b>b</b> c", reversing) == "c <b> b </b> a"


def test_a_model_that_drops_codes_gets_the_text_between_them():
    def dropping(lines):
        return quoting(re.sub(r"\{.*?\}", "", line) for line in lines)

    assert translated("Hello %(name)s, welcome", dropping) == "«Hello» %(name)s«, welcome»"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from([*"ab \n\t|%{}#\0<>", "a b a b\n", "%s", "<b>", "</b>", "{c0}", "<c 1>", "{n, plural, one {"])
    )
)
def test_a_model_that_copies_changes_nothing(parts):
    assert translated("".join(parts), list) == "".join(parts)


def test_a_real_model_keeps_every_code(tiny_model):
    message = "<i>We sold %d green hats</i> on {day} for %-5.2f.\n"
    output = translated(message, Translator(tiny_model, threads=1).translate)
    codes = [sorted(piece for piece in with_codes(text) if isinstance(piece, Code)) for text in (message, output)]
    assert codes[0] == codes[1] and "vendu" in output and output.endswith("\n")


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
def test_po_changes_only_the_untranslated(fill, newline, codec):
    expected = (
        ENTRIES.replace("#, c-format", "#, fuzzy, c-format")
        .replace('\\n"\nmsgstr ""', '\\n"\nmsgstr ""\n' + r'"«Say \"%s\"»\n"' + "\n" + r'"«to C:\\dir» \n"')
        .replace("#| msgid", "#, fuzzy\n#| msgid")
        .replace('new"\nmsgstr ""\n""', 'new"\n' + r'msgstr "«\033[1m new»"')
    )
    before, after = ((HEADER + text).replace("\n", newline).encode(codec) for text in (ENTRIES, expected))
    assert fill("fr.po", before) == after
    assert fill("fr.po", after) == after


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
def test_a_template_gets_the_plurals_of_its_language(fill, language, singular, forms):
    header = (
        HEADER.replace("fr", "").replace("UTF-8", "CHARSET")
        + '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n'
    )
    catalogue = polib.pofile(fill("app.pot", f"{header}\n{PLURAL.format(singular)}", target=language))
    assert list(catalogue[0].msgstr_plural.values()) == quoting(forms) and catalogue[0].fuzzy
    assert catalogue.metadata["Language"] == language and catalogue.metadata["Content-Type"].endswith("UTF-8")
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")


def test_po_without_a_header_and_with_half_a_plural(fill):
    catalogue = polib.pofile(fill("fr.po", PLURAL.format("A file").replace('[0] ""', '[0] "Un fichier"')))
    assert catalogue[0].msgstr_plural == {0: "Un fichier", 1: "«%d files»"} and catalogue.metadata["Language"] == "fr"


def test_po_keeps_its_encoding_while_it_can(fill):
    latin = (HEADER.replace("UTF-8", "ISO-8859-1") + '\n# été\nmsgid "egg"\nmsgstr ""\n').encode("latin-1")
    assert '"«egg»"'.encode("latin-1") in fill("fr.po", latin)
    assert re.search("(?s)charset=UTF-8.*été.*œuf", fill("fr.po", latin, lambda _: ["œuf"]).decode())


def test_a_format_string_gains_no_placeholder(fill):
    filled = fill("fr.po", HEADER + '\n#, c-format\nmsgid "Ten percent"\nmsgstr ""\n', lambda _: ["10 % de"])
    assert 'msgstr "10 %% de"' in filled


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("\n  <source>A &amp; b</source>", f"\n  <source>A &amp; b</source>\n  <target {REVIEW}>«A &amp; b»</target>"),
        ("<source>&amp;A</source><target/>", f"<source>&amp;A</source><target {REVIEW}>«&amp;A»</target>"),
        ("<source> A </source><target />", f"<source> A </source><target {REVIEW}> «A» </target>"),
        ("<source>A</source><target state='new'>A</target>", f"<source>A</source><target {REVIEW}>«A»</target>"),
        ("<source>A</source><target state='new'>&#233;</target><!-- é -->", None),
        ("<source>A</source><target state='final'/>", None),
        (
            "<source><![CDATA[a <b>b</b>]]></source><target></target>",
            f"<source><![CDATA[a <b>b</b>]]></source><target {REVIEW}>«a &lt;b&gt;b&lt;/b&gt;»</target>",
        ),
        (
            "<source>é <g id='1'>b<x e='>'/></g><ph>%s</ph></source><target/>",
            "<source>é <g id='1'>b<x e='>'/></g><ph>%s</ph></source>"
            f"<target {REVIEW}>«é <g id='1'>b<x e='>'/></g><ph>%s</ph>»</target>",
        ),
    ],
)
def test_xliff_1_changes_only_the_untranslated(fill, unit, expected):
    locked = "<trans-unit translate='no'><source>B</source></trans-unit>"
    before, after = (XLIFF_1.format(f"<trans-unit>{each}</trans-unit>{locked}") for each in (unit, expected or unit))
    assert fill("fr.xlf", before) == after
    assert fill("fr.xlf", after) == after
    assert fill("fr.xlf", before.replace("\n", "\r\n").encode("utf-16")) == after.replace("\n", "\r\n").encode("utf-16")


def test_xliff_1_follows_a_tools_segments(fill):
    marks = "<mrk mtype='seg' mid='1'>{}</mrk> <mrk mtype='seg' mid='2'>{}</mrk>"
    unit = f"<trans-unit><source>A. B.</source><seg-source>{marks.format('A.', 'B.')}</seg-source>{{}}</trans-unit>"
    assert marks.format("«A.»", "«B.»") in fill("fr.xlf", XLIFF_1.format(unit.format("")))
    half = unit.format(f"<target>{marks.format('Un.', '')}</target>")
    assert f"<target {REVIEW}>{marks.format('Un.', '«B.»')}" in fill("fr.xlf", XLIFF_1.format(half))


def test_xliff_2_is_marked_and_is_not_trained_on(fill, tmp_path):
    document = (
        '<?xml version="1.0" encoding="US-ASCII"?>'
        '<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{}>'
        "<x:file><x:unit><x:segment{}><x:source>A <x:pc id='1'>b</x:pc></x:source>{}</x:segment>"
        "</x:unit></x:file></x:xliff>"
    )
    assert fill("fr.xliff", document.format("", "", "")) == document.format(
        ' trgLang="fr"',
        ' state="initial" subState="seq2seq:needs-review"',
        "<x:target>&#171;A <x:pc id='1'>b</x:pc>&#187;</x:target>",
    )
    assert not list(read_pairs(Data(corpus=[str(tmp_path / "fr.xliff")])))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("de.po", HEADER.replace("fr", "de_DE"), "de_DE, but the model translates en to fr"),
        ("de.xlf", XLIFF_1.replace("'en'", "'de'").format("<trans-unit/>"), "de to fr, but"),
        ("fr.po", "plain text", "cannot read"),
        ("fr.po", HEADER + '"Plural-Forms: nplurals=2; plural=n/0;\\n"\n' + PLURAL.format("A"), "faulty Plural-Forms"),
        ("fr.xlf", "<xliff><file>", "not well-formed"),
        ("fr.xlf", "<tmx/>", "not XLIFF"),
    ],
)
def test_a_refused_file_is_left_alone(fill, tmp_path, name, content, message):
    with pytest.raises(Seq2SeqError, match=message):
        fill(name, content)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_finished_translations_in_the_output_are_not_overwritten(tmp_path):
    template, output = tmp_path / "app.pot", tmp_path / "fr.po.gz"
    template.write_text(HEADER + '\nmsgid "A"\nmsgstr ""\n')
    for _ in range(2):
        fill_catalogue(template, output, Languages(), quoting)
    output.write_bytes(gzip.compress(gzip.decompress(output.read_bytes()).replace(b"#, fuzzy\n", b"")))
    with pytest.raises(Seq2SeqError, match="would be lost"):
        fill_catalogue(template, output, Languages(), quoting)


def test_the_command_fills_a_catalogue(cli, tiny_model, tmp_path):
    path = tmp_path / "messages.PO"
    path.write_text(HEADER + '\nmsgid "We sold six green hats on January fourth."\nmsgstr ""\n')
    cli("translate", "--model", tiny_model, "--input", path, "--output", path, "--threads", 1)
    assert "vendu" in polib.pofile(str(path)).fuzzy_entries()[0].msgstr


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
def test_a_real_catalogue_passes_msgfmt(fill, real_data, tiny_model, tmp_path):
    catalogue = polib.pofile(str(real_data / "formats/wtforms.fr.po"))
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    filled = fill("fr.po", str(catalogue), Translator(tiny_model, threads=1).translate)
    assert len(polib.pofile(filled).fuzzy_entries()) == len(catalogue)
    subprocess.run(["msgfmt", "-c", "--use-fuzzy", "fr.po"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", ["symfony-validators.fr.xlf", "matecat-xliff2-segmented.xlf"])
def test_real_xliff_gains_only_targets(fill, real_data, tiny_model, name):
    def blanked(text):
        return re.sub(r'\s*<target.*</target>| state="initial" subState="[^"]*"', "", text)

    before = blanked((real_data / "formats" / name).read_bytes().decode())
    after = fill(name, before, Translator(tiny_model, threads=1).translate)
    sources, targets = (etree.fromstring(after.encode()).findall(f".//{{*}}{side}") for side in ("source", "target"))
    assert blanked(after) == before
    assert list(map(len, sources)) == list(map(len, targets))

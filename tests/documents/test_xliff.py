import re
from functools import partial

import pytest
from lxml import etree

from seq2seq import Seq2SeqError
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.text.memory import Memory
from tests.documents.support import parsed, translated

XLIFF_1 = "<?xml version='1.0'?>\n<xliff version='1.2'><file source-language='en' target-language='fr'><body>\n{}\n</body></file></xliff>"  # noqa: E501
REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
NOTE = "draft, confidence 0.50"

fill_with_notes = partial(translated, "xliff")


def fill(content, **options):
    filled = fill_with_notes(content, **options)
    codec = "utf-16" if isinstance(content, bytes) else None
    bare = re.sub(r'\s*<note from="seq2seq">.*?</note>', "", filled.decode(codec) if codec else filled)
    return bare.encode(codec) if codec else bare


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("\n  <source>A &amp; b</source>", f"\n  <source>A &amp; b</source>\n  <target {REVIEW}>«A &amp; b»</target>"),
        ("<source>&amp;A</source><target/>", f"<source>&amp;A</source><target {REVIEW}>«&amp;A»</target>"),
        ("<source> A </source><target />", f"<source> A </source><target {REVIEW}> «A» </target>"),
        ("<source>A</source><target state='new'>A</target>", f"<source>A</source><target {REVIEW}>«A»</target>"),
        ("<source>A</source><target state='new'>&#233;</target><!-- é -->", None),
        ("<source>A</source><target state='final'/>", None),
        ("<source>A</source><target state='translated'><x id='1'/></target>", None),
        (
            "<source>A<!-- b --> c</source><target><!-- ask --></target>",
            f"<source>A<!-- b --> c</source><target {REVIEW}><!-- ask -->«A c»</target>",
        ),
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
def test_xliff_1_changes_only_the_untranslated(unit, expected):
    locked = "<trans-unit translate='no'><source>B</source></trans-unit>"
    before, after = (XLIFF_1.format(f"<trans-unit>{each}</trans-unit>{locked}") for each in (unit, expected or unit))
    assert fill(before) == after
    assert fill(after) == after
    assert fill(before.replace("\n", "\r\n").encode("utf-16")) == after.replace("\n", "\r\n").encode("utf-16")


def test_a_control_character_in_a_translation_leaves_the_file_well_formed():
    filled = fill(XLIFF_1.format("<trans-unit><source>A</source></trans-unit>"), model=lambda _: ["U\x1bn"])
    assert etree.fromstring(filled).findtext(".//target") == "Un"


def test_xliff_1_follows_a_tools_segments():
    marks = "<mrk mtype='seg' mid='1'>{}</mrk> <mrk mtype='seg' mid='2'>{}</mrk>"
    unit = f"<trans-unit><source>A. B.</source><seg-source>{marks.format('A.', 'B.')}</seg-source>{{}}</trans-unit>"
    assert marks.format("«A.»", "«B.»") in fill(XLIFF_1.format(unit.format("")))
    half = unit.format(f"<target>{marks.format('Un.', '')}</target>")
    assert f"<target {REVIEW}>{marks.format('Un.', '«B.»')}" in fill(XLIFF_1.format(half))


def test_xliff_2_is_marked_and_is_not_trained_on(tmp_path):
    document = (
        '<?xml version="1.0" encoding="US-ASCII"?>'
        '<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" srcLang="en"{}>'
        "<x:file><x:unit>{}<x:segment{}><x:source>A <x:pc id='1'>b</x:pc></x:source>{}</x:segment>"
        "</x:unit></x:file></x:xliff>"
    )
    filled = fill(document.format("", "", "", ""))
    assert filled == document.format(
        ' trgLang="fr"',
        f'<x:notes><x:note category="seq2seq" appliesTo="target">{NOTE}</x:note></x:notes>',
        ' state="initial" subState="seq2seq:needs-review"',
        "<x:target>&#171;A <x:pc id='1'>b</x:pc>&#187;</x:target>",
    )
    (tmp_path / "fr.xliff").write_text(filled)
    assert not list(read_pairs(Data(corpus=[str(tmp_path / "fr.xliff")])))


def test_a_draft_has_a_note_and_a_weak_one_is_left():
    before = XLIFF_1.format("<trans-unit>\n <source>A</source>\n</trans-unit>")
    assert f'</target>\n <note from="seq2seq">{NOTE}</note>\n' in fill_with_notes(before)
    assert fill_with_notes(before, min_confidence=0.6) == before


def test_the_locks_and_states_of_cat_tools():
    marks = "<mrk mtype='seg' mid='1'>{}</mrk><mrk mtype='seg' mid='2'>{}</mrk>"
    deleted = "<mrk mtype='x-sdl-deleted'>old </mrk>"
    trados = (
        "<trans-unit xmlns:sdl='http://sdl.com/FileTypes/SdlXliff/1.0'><source>A B</source>"
        f"<seg-source>{marks.format('A', deleted + 'B')}</seg-source><target>{marks.format('', '')}</target>"
        "<sdl:seg-defs><sdl:seg id='1' locked='true'/><sdl:seg id='2'/></sdl:seg-defs></trans-unit>"
    )
    memoq = "<trans-unit xmlns:mq='MQXliff' mq:status='NotStarted' {}><source>C</source><target/></trans-unit>"
    filled = fill(XLIFF_1.format(trados + memoq.format("mq:locked='locked'") + memoq.format("")))
    assert marks.format("", "«B»") in filled and '<sdl:seg id=\'2\' conf="Draft" origin="mt"' in filled
    assert filled.count("«C»") == filled.count('mq:status="MachineTranslated"') == 1


def test_a_marked_stretch_is_not_translated_even_across_segments():
    segments = ["A <sm id='1' translate='no'/>b", "c<em startRef='1'/> d"]
    unit = "".join(f"<segment><source>{each}</source></segment>" for each in segments)
    document = parsed("xliff", f"<xliff srcLang='en'><file><unit>{unit}</unit></file></xliff>")
    assert [[each for each in text if isinstance(each, str)] for text in document.texts] == [["A "], [" d"]]


def test_angulars_tags_are_a_pair():
    source = "A <x id='START_BOLD_TEXT'/>b<x id='CLOSE_BOLD_TEXT'/> <x id='INTERPOLATION'/>"
    (text,) = parsed("xliff", XLIFF_1.format(f"<trans-unit><source>{source}</source></trans-unit>")).texts
    assert [each.kind for each in text if not isinstance(each, str)] == ["open", "close", "free"]


def test_a_match_is_marked_and_keeps_the_sources_codes():
    memory = Memory([("Hi {{ name }} & co", "{{ name }} & cie, salut"), ("Two", "2"), ("Two", "Deux")])
    code = "<x id='a' equiv-text='{{ name }}'/>"
    units = "".join(f"<trans-unit><source>{each}</source></trans-unit>" for each in (f"Hi {code} &amp; co", "Two"))
    filled = fill_with_notes(XLIFF_1.format(units), memory=memory)
    assert f'<target state="translated" state-qualifier="exact-match">{code} &amp; cie, salut</target>' in filled
    assert 'needs-review-translation" state-qualifier="exact-match">2</target>' in filled
    assert filled.count("from the memory") == 2 and filled.count("doubtful") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (XLIFF_1.replace("'en'", "'de'").format("<trans-unit/>"), "de to fr, but"),
        ("<xliff><file>", "not well-formed"),
        ("<tmx/>", "not XLIFF"),
    ],
)
def test_a_bad_file_is_refused(content, message):
    with pytest.raises(Seq2SeqError, match=message):
        fill(content)


@pytest.mark.parametrize("name", ["symfony-validators.fr.xlf", "matecat-xliff2-segmented.xlf"])
def test_real_xliff_gains_only_targets_and_notes(real_data, name):
    def blanked(text):
        added = r'\s*<target.*</target>| state="initial" subState="[^"]*"|<notes><note category="seq2seq".*</notes>\s*'
        return re.sub(added, "", text)

    before = blanked((real_data / "formats" / name).read_bytes().decode())
    after = fill(before)
    sources, targets = (etree.fromstring(after.encode()).findall(f".//{{*}}{side}") for side in ("source", "target"))
    assert blanked(after) == before
    assert list(map(len, sources)) == list(map(len, targets))


def test_a_note_numbers_a_segment_that_has_no_id():
    segments = "<segment><source>One.</source></segment><segment><source>Two.</source></segment>"
    filled = translated("xliff", f'<xliff version="2.0"><file><unit id="a">{segments}</unit></file></xliff>')
    assert "segment 1: draft" in filled and "segment 2: draft" in filled


def test_the_text_within_a_code_is_translated():
    kept = '<mrk mtype="protected"><ph id="2"><sub>Keep</sub></ph></mrk>'
    code = ('<ph id="1">&lt;img alt="<sub>{}</sub>"></ph>' + kept).format
    unit = f'<trans-unit id="a"><source>See {code("A dog")} here</source></trans-unit>'
    written = translated("xliff", f'<xliff version="1.2"><file source-language="en"><body>{unit}</body></file></xliff>')
    assert f">«See {code('«A dog»')} here»</target>" in written and unit.removesuffix("</trans-unit>") in written

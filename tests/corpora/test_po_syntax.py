import gettext
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seq2seq import Seq2SeqError
from seq2seq.corpora.formats.po_syntax import parse_catalogue, quoted

CATALOGUE = r"""# A title
msgid "" msgstr "Language: fr\n" "Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=n>1;\n"

#= c-format
#, no-wrap
msgid "The " "dog."
msgstr "Le chi\
en."

msgctxt "path"
msgid "C:\\033 \033[1m\x41\a"
msgstr "\303\251t\303\251 \"#~\""
msgid "A cat" msgid_plural "Cats"
msgstr [0] "Un chat"
msgstr[1] ""
  "Des chats"

#~| msgid "Older"
#~ msgid "Old"
#~ msgstr ""
#~ "Vieux"
# The end
"""


def test_messages_and_their_places():
    catalogue = parse_catalogue(CATALOGUE, "fr.po")
    dog, path, cat, old = catalogue.messages
    assert catalogue.languages.target == "fr"
    assert (dog.source, dog.translations, dog.flags) == ("The dog.", ["Le chien."], ["c-format", "no-wrap"])
    assert (path.context, path.source, path.translations) == ("path", "C:\\033 \033[1mA\a", ['été "#~"'])
    assert (old.obsolete, old.translations, cat.obsolete) == (True, ["Vieux"], False)
    assert CATALOGUE[dog.start : dog.body] == "#= c-format\n#, no-wrap\n"
    assert [CATALOGUE[start:end][-6:] for start, end in catalogue.fields(cat)] == [' chat"', 'chats"']


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
def test_it_agrees_with_gettext(tmp_path):
    subprocess.run(["msgfmt", "-o", tmp_path / "fr.mo", "-"], input=CATALOGUE.encode(), check=True)
    with (tmp_path / "fr.mo").open("rb") as file:
        theirs = gettext.GNUTranslations(file)
    dog, path, cat, _ = parse_catalogue(CATALOGUE, "fr.po").messages
    assert [theirs.gettext(dog.source)] == dog.translations
    assert [theirs.pgettext(path.context, path.source)] == path.translations
    assert [theirs.ngettext(cat.source, cat.plural, count) for count in (1, 2)] == cat.translations


@settings(derandomize=True, deadline=None)
@given(st.text('an0x7é"\\\n\r\t\0\033\x85\u2028#~'))
def test_quoting_is_the_inverse_of_reading(text):
    (message,) = parse_catalogue(f'msgid "a"\nmsgstr {quoted(text)}', "fr.po").messages
    assert message.translations == [text]


@pytest.mark.parametrize("entry", ['msgid "a"', 'msgid "a\nmsgstr ""', 'msgid "a"\nmsgstr[0] ""', "text"])
def test_a_faulty_entry_is_named(entry):
    with pytest.raises(Seq2SeqError, match="line 4"):
        parse_catalogue(f'msgid "b"\nmsgstr ""\n# note\n{entry}\n', "fr.po")

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seq2seq.documents.messages import Message
from seq2seq.text.items import written
from seq2seq.text.masked import Found, Masked
from seq2seq.text.protecting import with_safe_apostrophes
from tests.documents.support import quoting, saying


def drafted(source, model=quoting, flags=()):
    message = Message([source], flags)
    return written(message.restored(model(message.text)))


def kinds(source):
    return [each.kind for each in Message([source]).text if not isinstance(each, str)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("We could not open %s\nbecause it is too\n  large.\nTry again.", ["wrap", "wrap"]),
        ("yes\nno\nnot sure", []),
        ("y - keep this one\nn - drop it", []),
        ("add   Add a new file\nmv   Move it", []),
        ("Go to the big <a\nhref='x'>page</a>", []),
        ("One item.|{{ n }} items.", ["break"]),
        ("Use [on | off] or {{ a | b }} here", []),
        ("There {0,choice,0#are no files|1#is one file}.", []),
    ],
)
def test_wrapped_lines_and_plural_forms_are_found(source, expected):
    assert kinds(source) == expected


@pytest.mark.parametrize(
    ("label", "seen", "translation", "expected"),
    [
        ("&File", "File", "Fichier", "&Fichier"),
        ("Save &As...", "Save As...", "Enregistrer sous...", "&Enregistrer sous..."),
        ("Page _Setup", "Page Setup", "Mise sur page", "Mise _sur page"),
        ("Pre_ferences", "Preferences", "Préférences", "Pré_férences"),
        ("E&xit", "Exit", "Éteindre", "É&teindre"),
        ("_Save %s", "Save %s", "%s <s>{s}</s> enregistré", "%s <s>{s}</s> enregi_stré"),
        ("Save && &Quit", "Save && Quit", "Sauver && quitter", "Sauver && &quitter"),
        ("&Open…", "Open…", "打开…", "打开(&O)…"),
    ],
)
def test_an_accelerator_marks_a_letter_of_the_translation(label, seen, translation, expected):
    assert drafted(label, lambda text: [{seen: translation}[written(text)]]) == expected


@pytest.mark.parametrize(
    "source",
    [
        *("Our R&D", "Tom & Jo", "A && b", "A &amp; b", "Set max_size", "Be _very_ sure", "No '_id'", "_exit failed"),
        *("The _id is missing.", "Pass &value to it."),
    ],
)
def test_other_signs_are_no_accelerators(source):
    assert drafted(source) == f"«{source}»"


@pytest.mark.parametrize(
    ("flag", "source", "answer", "expected"),
    [
        ("c-format", "Ten percent of %s, %d%%", ["10 % de %s, %d%%"], "10 %% de %s, %d%%"),
        ("c-format", "Up % d", ["5 % de ", 0], "5 %% de % d"),
        ("java-format", "It''s {0}", ["C'est l'{0}"], "C''est l''{0}"),
        ("java-format", "A '{'brace", ["L'accolade ", 0], "L''accolade '{'"),
        ("java-format", "{0,choice,1#one|1<{0} trees}", ["{0,choice,1#l'un|1<d'{0}}"], "{0,choice,1#l’un|1<d’{0}}"),
        ("", "{n, plural, other {It''s of}}", ["{n, plural, other {C'est d'}}"], "{n, plural, other {C'est d’}}"),
        ("python-brace-format", "Of {y}", ["D'{y}"], "D'{y}"),
    ],
)
def test_the_models_own_signs_are_escaped(flag, source, answer, expected):
    assert drafted(source, saying(*answer), [flag]) == expected


@pytest.mark.parametrize(
    ("flag", "source", "good", "bad"),
    [
        ("c-format", "%s has %d", "%2$d à %1$s", "%d à %s"),
        ("python-format", "%(a)s 5%%", "5%% %(a)s", "5% %(a)s"),
        ("java-format", "Of {0}", "D''{0}", "D'{0}"),
        ("python-brace-format", "{a} {b}", "{b} {a}", "{b} {a} }"),
    ],
)
def test_placeholders_are_compared(flag, source, good, bad):
    assert Message([source], [flag]).fits(good) and not Message([source], [flag]).fits(bad)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*"ab \n\t|{}#<>", "a b a b\n", "%s", "% d", "''"])),
    st.sampled_from(["", "c-format", "java-format"]),
)
def test_a_model_that_copies_changes_no_sound_message(parts, flag):
    source = "".join(part for part in parts if flag != "java-format" or part not in "{}")
    assert drafted(source, list, [flag]) == source


def test_no_apostrophe_of_the_models_quotes_a_brace():
    masked = Masked("C'est l'{x} d'%s").hide([Found(8, 11), Found(14, 16)])
    assert with_safe_apostrophes(masked).source() == "C'est l’{x} d'%s"


@pytest.mark.parametrize(
    ("source", "match", "doubtful"),
    [
        ("Hello {name}", "Salut {nom}", True),
        ("Hello %s", "Salut %d", True),
        ("Hello %(name)s", "Salut", True),
        ("Hello\n", "Salut", True),
        ("%s of %d", "%2$d de %1$s", False),
        ("100% of it", "100 % du tout", False),
        ("{n, plural, one {dog} other {dogs}}", "{n, plural, one {chien} other {chiens}}", False),
    ],
)
def test_a_match_with_other_placeholders_is_doubtful_without_any_flag(source, match, doubtful):
    assert bool(Message([source]).doubts_on(match)) == doubtful

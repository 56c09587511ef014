import pytest

from seq2seq.documents.formats import recognise


@pytest.mark.parametrize(
    ("start", "what"),
    [
        ('["The dog", "A cat"]', "JSON"),
        ("{\n  // A note\n  title: 'A'", "JSON"),
        ("<!-- a > b -->\n<resources>", "XML"),
        ("<!DOCTYPE TS>\n<TS>", "XML"),
        ("<head><title>", "an HTML page"),
        ("<?php\nreturn [];", "a program"),
        ("---\ntitle: A\n---\n", "Markdown with front matter"),
        ("Run:\n\n```sh\nmake clean\n```\n", "Markdown with a block of code"),
        ("<p>Run:</p>\n<pre>\nmake clean\n</pre>", "HTML with a block of code"),
        ('["Quoted"](link) is prose', None),
        ("<header> is a tag", None),
        ("{name}: hello", None),
        ("--- Tom: hello", None),
    ],
)
def test_a_file_is_known_by_its_start(start, what):
    kind = recognise(start.encode())
    assert (kind and kind.what) == what

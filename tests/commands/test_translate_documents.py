import gzip
import os
import re
import shutil
import subprocess

import polib
import pytest

from tests.documents.test_word import docx, paragraph_of, run
from tests.support import COMMAND

SOLD = "We sold six green hats on January fourth."
HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
TEMPLATE = f'{HEADER}\nmsgid "{SOLD}"\nmsgstr ""\n\nmsgid "Phone"\nmsgstr ""\n'
MEMORY = "en\tfr\nPhone\tTéléphone\n"


@pytest.fixture
def translate(cli, tiny_model, tmp_path):
    def command(*options, **more):
        done = cli("translate", "--model", tiny_model, "--threads", 1, *options, cwd=tmp_path, **more)
        return done.stdout.decode(), done.stderr.decode()

    return command


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_catalogue_is_filled_in_place_from_the_memory_and_the_model(translate, tmp_path):
    save(tmp_path, {"app.PO": TEMPLATE, "memory.tsv": MEMORY})
    command = "--input", "app.PO", "--output", "app.PO", "--memory", "memory.tsv"
    _, summary = translate(*command, "--min-confidence", 1)
    assert "1 from the memory, 0 drafted, 0 doubtful, 1 left" in summary
    translate(*command)
    sold, phone = polib.pofile(str(tmp_path / "app.PO"))
    assert "vendu" in sold.msgstr and sold.fuzzy and "confidence" in sold.tcomment
    assert phone.msgstr == "Téléphone" and not phone.fuzzy


def test_a_document_may_come_on_stdin(translate, tmp_path):
    save(tmp_path, {"memory.tsv": MEMORY})
    page, summary = translate("--input-format", "html", "--memory", "memory.tsv", stdin=f"é<li>Phone<li>{SOLD}")
    assert "<li>Téléphone<li>" in page and "vendu" in page and "1 from the memory" in summary


@pytest.mark.parametrize(
    ("files", "options", "stdin", "message"),
    [
        ({"a.docx": docx(run("A"))}, "--input a.docx --output a.docx", "", "replace its original"),
        ({"a.txt": SOLD}, "--input a.txt --output ./a.txt", "", "replace its original"),
        ({"a.docx": docx(run("A"))}, "--input a.docx --output a.txt", "", "another ending"),
        ({"a.md": SOLD, "b.md": docx("")}, "--input a.md --output b.md", "", "zip archive"),
        ({"a.md": SOLD, "b.md": "Mine"}, "--input a.md --output b.md", "", "would be lost"),
        ({"in/a.txt": SOLD, "out/a.txt": "Mine"}, "--input in --output out", "", "would be lost"),
        ({"a.pot": HEADER, "b.pot": TEMPLATE}, "--input a.pot --output b.pot", "", "messages that a.pot lacks"),
        ({"a.md": TEMPLATE}, "--input a.md", "", "not Markdown"),
        ({"a.csv": "a,b"}, "--output a.csv", SOLD, "another ending"),
        ({"a.json": "{}"}, "--input a.json", "", "json2po"),
        ({"strings": '<?xml version="1.0"?>\n<resources/>'}, "--input strings --output out", "", "android2po"),
        ({"a.bin": bytes(range(256))}, "--input a.bin", "", "binary"),
        ({}, "", TEMPLATE, "--input-format po"),
        ({}, "", "A line\n".encode("utf-32"), "UTF-32"),
        ({"fr.po": TEMPLATE}, "--output fr.po", SOLD, "another ending"),
        ({"terms.tsv": MEMORY}, "--glossary terms.tsv --output terms.tsv", SOLD, "being read"),
        ({"tm/a.tsv": MEMORY}, "--memory tm --output tm/a.tsv", SOLD, "being read"),
        ({"fr.po": HEADER + '#, fuzzy\nmsgid "A"\nmsgstr "B"'}, "--input-format po --output fr.po", TEMPLATE, "lost"),
        ({"a.pot": TEMPLATE, "fr.po": "msgid oops"}, "--input a.pot --output fr.po", "", "not replaced"),
        ({"de.po": TEMPLATE}, "--input de.po --output de.po", "", "catalogue in de"),
        ({"a.md": SOLD}, "--input a.md --min-confidence 0.5", "", "PO and XLIFF"),
        ({"in/a.md": SOLD}, "--input in", "", "must name a folder"),
        ({"in/a.md": SOLD, "a.md": "Mine"}, "--input in --output .", "", "could be replaced"),
        ({"in/a.md": SOLD, "in/a.pot": TEMPLATE}, "--input in --output in", "", "only catalogues"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_refusal_names_the_cause_and_changes_nothing(translate, tmp_path, files, options, stdin, message):
    save(tmp_path, files)
    before = contents(tmp_path)
    printed, error = translate(*options.split(), stdin=stdin, status=1)
    assert message in error and not printed
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_a_log_is_appended_to_but_the_input_is_not(tiny_model, tmp_path):
    save(tmp_path, {"a.pot": TEMPLATE, "log": "Earlier work\n"})
    for options, status in (
        (["a.pot", "--output", "/dev/stdout"], 0),
        (["log"], 1),
        (["log", "--input-format", "html"], 1),
    ):
        with (tmp_path / "log").open("ab") as log:
            command = [*COMMAND, "translate", "--model", tiny_model, "--input", *options]
            assert subprocess.run(command, cwd=tmp_path, stdout=log, stderr=subprocess.DEVNULL).returncode == status
    assert re.match("(?s)Earlier work.*vendu", (tmp_path / "log").read_text())


def test_a_draft_is_replaced_until_someone_edits_it(translate, tmp_path):
    save(tmp_path, {"a.md": f"{SOLD}\n\nPhone\n", "memory.tsv": MEMORY})
    command, draft = ("--input", "a.md", "--output", "b.md"), tmp_path / "b.md"
    translate(*command)
    translate(*command, "--memory", "memory.tsv")
    assert draft.read_bytes().endswith("Téléphone\n".encode())
    draft.write_bytes(edited := draft.read_bytes() + b"Relu.\n")
    translate(*command, status=1)
    assert draft.read_bytes() == edited


def test_anything_may_be_read_as_lines(translate):
    printed, _ = translate("--input-format", "text", stdin=f'{{"a": 1}}\n{SOLD}\n')
    assert "vendu" in printed.splitlines()[1]


def test_a_folder_is_mirrored(translate, tmp_path):
    wanted = {
        "a.md": f"# {SOLD}\n",
        "deep/er/b.html.gz": gzip.compress(f"<p>{SOLD}".encode()),
        "c.docx": docx(run(SOLD)),
        "d.txt": f"{SOLD}\r\n",
        "fr/LC_MESSAGES/app.po": TEMPLATE,
    }
    others = {"logo.png": b"\x89PNG", ".git/e.md": SOLD, "de/LC_MESSAGES/app.po": TEMPLATE, "f.srt": "No times"}
    others |= {"de.po": TEMPLATE, "g.txt.gz": "Not compressed"}
    save(tmp_path / "in", wanted | others)
    _, said = translate("--input", "in", "--output", "in/out", status=1)
    written = contents(tmp_path / "in/out")
    assert written.keys() == wanted.keys()
    assert all(b"vendu" in written[name] for name in ("a.md", "d.txt", "fr/LC_MESSAGES/app.po"))
    assert b"vendu" in gzip.decompress(written["deep/er/b.html.gz"]) and "vendu" in paragraph_of(written["c.docx"])
    assert all(name in said.replace("\\", "/") for name in ("logo.png", ".git", "de/LC_MESSAGES/app.po", "f.srt"))

    (tmp_path / "in/f.srt").unlink()
    (tmp_path / "in/g.txt.gz").unlink()
    shutil.rmtree(tmp_path / "in/out/fr")
    translate("--input", "in", "--output", "in/out")
    assert contents(tmp_path / "in/out").keys() == wanted.keys()

import gzip
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from io import BufferedReader
from itertools import islice
from pathlib import Path
from threading import Thread, Timer

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Translator
from seq2seq.storage import BUNDLED_FOLDER, read_description
from tests.models import untrained
from tests.support import COMMAND, environment

LINES = [source for source, _ in pairs(70, seed=78)]
PATIENCE = 120  # seconds; only a failing test waits this long
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


def text(lines):
    return "".join(line + "\n" for line in lines)


def lines_of(output):
    *lines, rest = output.decode().split("\n")
    assert not rest
    return lines


@pytest.fixture(scope="module")
def wanted(tiny_model):
    return Translator(tiny_model).translate


@pytest.fixture
def translate(cli, tiny_model):
    return lambda *options, **more: cli("translate", "--quiet", "--model", tiny_model, *options, **more)


@pytest.fixture
def started(tiny_model):
    """The command, left running."""

    @contextmanager
    def start(*options, stdout=subprocess.PIPE, program=COMMAND):
        command = [*program, "translate", "--quiet", "--model", tiny_model, *options]
        pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, bufsize=0, env=environment(), **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    return start


def ask(process, data):
    process.stdin.write(data)
    deadline = Timer(PATIENCE, process.kill)
    deadline.start()
    answer = process.stdout.readline()
    deadline.cancel()
    assert answer, "no answer came"
    return answer.decode()


def test_blank_lines_stay_blank_and_the_last_needs_no_newline(translate, wanted):
    done = translate(stdin=f"\n{LINES[0]}\n \t\n\u200b\ufeff\n\n{LINES[1]}")
    first, last = wanted(LINES[:2])
    assert lines_of(done.stdout) == ["", first, "", "", "", last]
    assert not done.stderr


def test_no_input_gives_no_output(translate):
    assert translate().stdout == b""


def test_only_a_line_feed_ends_a_line(translate, wanted):
    odd = [LINES[1].replace(" ", sign, 1) for sign in "\r\x85\u2028\u2029\f\v\0\x1c"]
    output = translate(stdin="\ufeff" + "\r\n".join([LINES[0], *odd, "1\r2\u20283", LINES[2], ""])).stdout
    found = output.decode().splitlines()
    assert found == lines_of(output)
    assert len(found) == len(odd) + 3
    assert [found[0], found[-1]] == wanted([LINES[0], LINES[2]])


def test_a_very_long_line_is_not_cropped(translate, wanted):
    first, long, last = lines_of(
        translate("--beam", 1, stdin=text([LINES[0], "la " * 5000 + "{end}", LINES[1]])).stdout
    )
    assert [first, last] == wanted(LINES[:2], 1)
    assert len(long.split()) > 200
    assert "{end}" in long[-500:]


def test_many_blocks_of_input_keep_their_order(translate, wanted):
    lines = [LINES[at % 70] if at % 200 == 0 else f"{at:060}" for at in range(8000)]
    assert lines_of(translate("--beam", 1, stdin=text(lines)).stdout) == wanted(lines, 1)


@pytest.mark.parametrize("first", ["", "a", "é"])
def test_each_line_is_answered_while_stdin_stays_open(started, wanted, first):
    with started() as process:
        for line in first, LINES[0], "", "b", LINES[1]:
            assert ask(process, f"{line}\n".encode()) == text(wanted([line]))
        # A line that has only begun, even in the middle of a character, holds up nothing.
        assert ask(process, f"{LINES[2]}\ncafé".encode()[:-1]) == text(wanted(LINES[2:3]))
        assert ask(process, b"\xa9\n") == text(wanted(["café"]))
        assert process.communicate(timeout=PATIENCE) == (b"", b"")
        assert process.returncode == 0


def test_it_stops_quietly_when_its_reader_leaves(started):
    def feed():
        with suppress(OSError, ValueError):
            while True:
                process.stdin.write(b"A kite rises.\n" * 100)

    with started("--beam", "1") as process:
        Thread(target=feed, daemon=True).start()
        assert len({process.stdout.readline() for _ in range(3)}) == 1
        process.stdout.close()
        assert process.wait(PATIENCE) == 0
        assert process.stderr.read() == b""


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_memory_stays_flat(started):
    def resident_after(lines):
        block = text(f"{at} a" if at % 10 == 0 else f"{at:0500}" for at in lines).encode()
        Thread(target=process.stdin.write, args=[block], daemon=True).start()
        assert sum(1 for _ in islice(stdout, len(lines))) == len(lines)
        return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    with started("--beam", "1") as process:
        stdout = BufferedReader(process.stdout)
        early, late = resident_after(range(4000)), resident_after(range(4000, 44_000))
        assert late - early < 10e6  # of 18 MB that went in, and 18 that came out


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line_of_error(started):
    with Path("/dev/full").open("wb") as full, started(stdout=full) as process:
        process.stdin.write(text(LINES[:1]).encode())
        assert process.wait(PATIENCE) == 1
        (message,) = lines_of(process.stderr.read())
        assert "No space left" in message


@posix_only
def test_ctrl_c_while_waiting_for_input(started):
    with started() as process:
        ask(process, b"a\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert b"Traceback" not in process.stderr.read()


# Windows delivers Ctrl-C on a thread of its own, and this does so on any system.
INTERRUPTING = """
import os, signal, sys, threading, time
from seq2seq.commands.app import main
def interrupt(trigger):
    while not os.path.exists(trigger):
        time.sleep(0.05)
    signal.raise_signal(signal.SIGINT)
threading.Thread(target=interrupt, args=[sys.argv.pop(1)], daemon=True).start()
main()
"""


def test_ctrl_c_that_arrives_on_another_thread(started, tmp_path):
    with started(program=[sys.executable, "-c", INTERRUPTING, tmp_path / "now"]) as process:
        ask(process, b"a\n")
        (tmp_path / "now").touch()
        assert process.wait(PATIENCE) == 130
        assert b"Traceback" not in process.stderr.read()


def test_a_star_is_not_taken_for_file_names(cli):
    assert b"* is not a model" in cli("translate", "--model", "*", status=1).stderr


def test_a_bad_byte_is_named_and_the_locale_does_not_matter(translate, wanted):
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = translate(stdin=f"{LINES[0]}\n".encode() + b"caf\xe9\n" + "A 🦊.\n".encode(), env=ascii_locale)
    first, _, last = lines_of(done.stdout)
    assert [first, last] == wanted([LINES[0], "A 🦊."])
    (warning,) = lines_of(done.stderr)
    assert "line 2 " in warning


@pytest.mark.parametrize(
    ("encoding", "mark", "options"),
    [("utf-16-le", "\ufeff", []), ("utf-16-be", "\ufeff", []), ("cp1252", "", ["--encoding", "cp1252"])],
)
def test_other_encodings(translate, wanted, encoding, mark, options):
    lines = [LINES[0], "", "The café costs 12345 €."]
    done = translate(*options, stdin=(mark + text(lines).replace("\n", "\r\n")).encode(encoding))
    assert (lines_of(done.stdout), done.stderr) == (wanted(lines), b"")


@pytest.mark.parametrize("options", [("--batch-size", 1), ("--batch-size", 7), ("--batch-size", 64, "--threads", 999)])
def test_batches_and_threads_change_nothing(translate, wanted, options):
    lines = [" and ".join(LINES[:12]), *LINES]
    assert lines_of(translate(*options, stdin=text(lines)).stdout) == [wanted([line])[0] for line in lines]


def test_the_formats_agree(translate):
    stdin = text([LINES[0], "", "1 ||| 2", f"{LINES[1]} {LINES[2]}"])
    options = {"jsonl": ["--alignments"], "moses": ["--alignments", "--format", "moses"], "text": ["--format", "text"]}
    found = {name: lines_of(translate("--nbest", 3, *each, stdin=stdin).stdout) for name, each in options.items()}
    records = list(map(json.loads, found["jsonl"]))
    assert [(each["line"], len(each["translations"])) for each in records] == [(1, 3), (2, 1), (3, 1), (4, 3)]
    texts = [[each["text"] for each in record["translations"]] for record in records]
    assert found["text"] == [*texts[0], "", "", "", "1 ||| 2", "", "", *texts[3]]
    listed = [(record["line"] - 1, each) for record in records for each in record["translations"]]
    for line, (index, each) in zip(found["moses"], listed, strict=True):
        number, translation, features, score, *links = line.split(" ||| ")
        assert (int(number), translation.replace("&#124;", "|")) == (index, each["text"])
        assert (float(score), float(features.split()[1])) == pytest.approx(
            (each["score"], each["log_probability"]), abs=1e-4
        )
        assert links == [" ".join(f"{i}-{j}" for i, j in each["alignment"])]
        assert sum(each["token_scores"]) == pytest.approx(each["log_probability"], abs=1e-3)


def test_nbest_alone_widens_the_beam(translate):
    found = lines_of(translate("--nbest", 8, stdin=LINES[0]).stdout)
    assert [line.split(" ||| ")[0] for line in found] == ["0"] * 8


@pytest.mark.parametrize("name", ["notes.txt", "notes.txt.gz"])
def test_from_a_file_to_a_file(translate, wanted, tmp_path, name):
    path, (pack, unpack) = tmp_path / name, (gzip.compress, gzip.decompress) if ".gz" in name else (bytes, bytes)
    path.write_bytes(pack(text(LINES).encode()))
    output = tmp_path / f"fr.{name}"
    assert translate("--input", path, "--output", output).stdout == b""
    assert lines_of(unpack(output.read_bytes())) == wanted(LINES)
    assert sorted(tmp_path.iterdir()) == [output, path]


def test_a_failed_run_leaves_the_old_output(translate, tmp_path):
    (cut := tmp_path / "cut.gz").write_bytes(gzip.compress(text(map(str, range(30_000))).encode())[:-100])
    (output := tmp_path / "out.txt").write_text("earlier work\n")
    assert b"cut.gz" in translate("--input", cut, "--output", output, status=1).stderr
    assert output.read_text() == "earlier work\n"
    assert sorted(tmp_path.iterdir()) == [cut, output]


def test_a_glossary_is_enforced(translate, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("pencils\tporte-mines\nred pencils\tsanguines\n", "utf-8")
    stdin = text(f"We sold two hundred {colour} pencils on April fourth." for colour in ("blue", "red"))
    found = lines_of(translate("--glossary", terms, stdin=stdin).stdout)
    assert [(line.count("porte-mines"), line.count("sanguines")) for line in found] == [(1, 0), (0, 1)]


def test_a_repeated_model_makes_an_ensemble(translate, tiny_model, wanted, tmp_path):
    other = untrained(tmp_path, read_description(tiny_model).codec)
    found = lines_of(translate("--model", other, stdin=text(LINES)).stdout)
    assert found == Translator([tiny_model, other]).translate(LINES) != wanted(LINES)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--beam", 0], 2, "--beam"),
        (["--beam", 2, "--nbest", 3], 2, "needs --beam 3"),
        (["--nbest", 5000], 2, "--nbest"),
        (["--length-penalty", -1], 2, "--length-penalty"),
        (["--encoding", "klingon"], 1, "unknown encoding"),
        (["--input", "absent.txt"], 1, "absent.txt"),
        (["--output", "absent/out.txt"], 1, "cannot write"),
        (["--model", "absent"], 1, "absent is not a model"),
    ],
)
def test_mistakes_are_named(translate, tmp_path, options, status, message):
    done = translate(*options, stdin="A line.\n", status=status, cwd=tmp_path, env={"NO_COLOR": "1"})
    assert message in done.stderr.decode()
    assert not done.stdout


def test_a_glossary_of_three_columns_names_an_option_that_works(cli, tiny_model, tmp_path):
    terms = tmp_path / "terms.tsv"
    terms.write_text("red books\tgrimoires\tplural noun\nfactory\tmanufacture\tolder word\n", encoding="utf-8")
    command = "translate", "--model", tiny_model, "--glossary", terms
    assert b"--columns" in cli(*command, status=1).stderr
    assert b"manufacture" in cli(*command, "--columns", "1,2", stdin="Our factory made ten books.\n").stdout.lower()


def test_doubtful_lines_are_counted_after_a_file(cli, tiny_model, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text("en\tfr\nOne\tUn\nTwo\tDeux\nTwo\t2\n")
    (path := tmp_path / "in.txt").write_text("One\nTwo\n\nTwo\n")
    command = "translate", "--model", tiny_model, "--memory", memory, "--input", path
    done = cli(*command)
    assert lines_of(done.stdout) == ["Un", "Deux", "", "Deux"] and b"2 of 4 (2, 4)" in done.stderr
    one, two, *_ = (json.loads(line)["translations"][0] for line in lines_of(cli(*command, "--format", "jsonl").stdout))
    assert (one["confidence"], one["doubts"], one["from_memory"]) == (1, [], True) and two["doubts"]


def test_no_file_of_the_model_is_taken_as_the_output(cli, tmp_path):
    folder = shutil.copytree(BUNDLED_FOLDER, tmp_path / "model", ignore=shutil.ignore_patterns("README.md"))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert folder / "words.tsv" in before
    for path, content in before.items():
        cli("translate", "--model", folder, "--output", path, stdin="Hello.\n", status=1)
        assert path.read_bytes() == content

"""The README's examples, run as they are written. The demo and the tests are CI's own steps."""

import os
import re
import subprocess
import sys
from pathlib import Path

from examples.numbers_and_dates import pairs
from tests.support import environment

ROOT = Path(__file__).parents[1]


def test_the_examples_train_translate_and_score(tmp_path):
    english, french = zip(*pairs(40, seed=3), strict=True)
    for name, lines in {"train.en": english, "train.fr": french, "test.en": english[:9], "test.fr": french[:9]}.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = []
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL):
        if "python tasks.py" not in code:
            shell = language == "sh"  # the system's own, which on Windows is cmd
            command = " && ".join(code.splitlines()) if shell else [sys.executable, "-c", code]
            variables = environment(PATH=path, PYTHONUTF8="1")
            done = subprocess.run(
                command, shell=shell, cwd=tmp_path, env=variables, capture_output=True, encoding="utf-8"
            )
            assert done.returncode == 0, done.stderr
            printed.append(done.stdout)
    assert len((tmp_path / "test.out").read_text("utf-8").splitlines()) == 9
    assert "gare" in printed[0]
    assert "tok:13a" in printed[1]
    assert re.fullmatch(r"\[['\"].+['\"]\]\n", printed[2])


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"

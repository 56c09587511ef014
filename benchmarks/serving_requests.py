"""What benchmarks/serving.py sends: ordinary requests, the costliest that we could devise, and bad ones."""

import io
import json
import random
import string
import zipfile
from html import escape
from itertools import cycle, islice
from typing import Any

EVERYTHING = {"alternatives": 10, "attention": True, "details": "words"}
REOPENED = "<p>" + "".join(f"<b a={at}>" for at in range(500))  # a browser opens them again in each paragraph


def post(path: str, body: bytes, kind: str = "application/json", host: str = "localhost") -> bytes:
    head = f"POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def noise(size: int, signs: str = string.ascii_lowercase + "   ") -> str:
    return "".join(random.Random(size).choices(signs, k=size))


def in_texts(text: str) -> list[str]:
    return [text[at : at + 50] for at in range(0, len(text), 50)]


def words(size: int, choices: str) -> str:
    """Real words in no order, on which a model rambles."""
    return " ".join(random.Random(size).choices(choices.split(), k=size // 2))[:size]


def tiny_entries(size: int) -> bytes:
    return "".join(f'msgid "{at:x}z"\nmsgstr ""\n\n' for at in range(size // 5)).encode()


def word_file(text: str, size: int) -> bytes:
    """The text, with all the XML that is allowed and a picture that nearly fills the size."""
    body = "".join(f"<p><r><t>{escape(line)}</t></r></p>" for line in text.splitlines()) + "<p/>" * (14 * len(text))
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')
        archive.writestr("word/media/picture.png", random.Random(1).randbytes(size * 98 // 100))
    return packed.getvalue()


class Requests:
    # Each takes the requests, a number of characters, and a number of bytes for a file.
    COSTLY = {  # noqa: RUF012
        "prose": lambda self, size, _: self.text(self.prose(size)),
        "prose, attention": lambda self, size, _: self.text(self.prose(size), attention=True),
        "prose, 10 alternatives": lambda self, size, _: self.text(self.prose(size), alternatives=10),
        "prose, everything": lambda self, size, _: self.text(self.prose(size), **EVERYTHING),
        "letters": lambda self, size, _: self.text(noise(size)),
        "letters, everything": lambda self, size, _: self.text(noise(size), **EVERYTHING),
        "short texts, everything": lambda self, size, _: self.text(in_texts(noise(size)), **EVERYTHING),
        "tiny lines, everything": lambda self, size, _: self.text(noise(size, "abcdefgh\n\n\n\n"), **EVERYTHING),
        "no words, everything": lambda self, size, _: self.text(noise(size, "1234%\n\n\n\n"), **EVERYTHING),
        "word salad": lambda self, size, _: self.text(words(size, "the of to and in that it is for")),
        "word salad, 10 alternatives": lambda self, size, _: self.text(words(size, "the of to a it"), alternatives=10),
        "words among signs": lambda self, size, _: self.text(words(size, 'the dog 12 (a) "is" %s <b> </b> x_y')),
        "nested HTML": lambda self, size, _: self.text(("<b>a " * size)[:size], format="html"),
        "Markdown file, dense": lambda self, size, _: self.dense("a.md", size, "\n\n", "#\n", 4),
        "HTML file, dense": lambda self, size, _: self.dense("a.html", size, "<p>", "<p><b>1", 8),
        "HTML file, reopened tags": lambda self, size, _: self.dense("a.html", size, REOPENED, "<p>1", 8),
        "PO file, tiny entries": lambda self, size, _: self.file("a.po", tiny_entries(size)),
        "Word file, dense": lambda self, size, weight: self.file("a.docx", word_file(self.prose(size), weight)),
    }

    def __init__(self, lines: list[str], settings: dict[str, Any]) -> None:
        self.lines, self._settings = lines, settings
        self._languages = {side: language["code"] for side, language in settings["language"].items()}

    def prose(self, size: int, start: int = 0) -> str:
        return "\n".join(islice(cycle(self.lines), start, start + size // 5 + 1))[:size]

    def text(self, q: str | list[str], **fields: object) -> bytes:
        return post("/translate", json.dumps({"q": q, **self._languages, **fields}).encode())

    def file(self, name: str, content: bytes) -> bytes:
        part = '--boundary\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
        fields = "".join(part.format(side, "") + code + "\r\n" for side, code in self._languages.items())
        head = fields + part.format("file", f'; filename="{name}"')
        body = head.encode() + content + b"\r\n--boundary--\r\n"
        return post("/translate_file", body, "multipart/form-data; boundary=boundary")

    def dense(self, name: str, size: int, joint: str, markup: str, bytes_per_character: int) -> bytes:
        """Prose, and then as much markup as the format is allowed."""
        content = (self.prose(size) + joint).encode()
        room = bytes_per_character * size - len(content)
        return self.file(name, content + (markup * (room // len(markup))).encode())

    def costly(self, name: str, share: float) -> bytes:
        """At a share of the server's limits."""
        characters, file_bytes = (int(share * self._settings[limit]) for limit in ("charLimit", "fileLimit"))
        return self.COSTLY[name](self, characters, file_bytes)

    def mixed(self, chance: random.Random) -> tuple[bytes, float | None]:
        """A request, and the seconds after which its client gives up."""
        line, start, size = chance.choice(self.lines), chance.randrange(len(self.lines)), chance.randrange(500, 5000)
        good = self.text(line)
        cut = chance.randrange(len(good))
        kinds = [
            (55, lambda: (good, None)),
            (10, lambda: (self.text(line, alternatives=chance.randrange(11), attention=True, details="words"), None)),
            (4, lambda: (self.text(f"<p>{line} <b>{chance.choice(self.lines)}</b>", format="html"), None)),
            (2, lambda: (self.text(self.prose(size, start)), None)),
            (
                2,
                lambda: (self.file(chance.choice(["a.txt", "a.md", "a.html"]), self.prose(size, start).encode()), None),
            ),
            (
                3,
                lambda: (
                    self.file(chance.choice(["a.docx", "a.po", "a.xlf", "a.srt", "a.pdf"]), chance.randbytes(size)),
                    None,
                ),
            ),
            (
                4,
                lambda: (
                    self.text("".join(chr(chance.randrange(0x1FFFF) >> chance.choice([0, 10])) for _ in line)),
                    None,
                ),
            ),
            (4, lambda: (post("/translate", chance.randbytes(size)), None)),
            (2, lambda: (self.text(line, target="xx", alternatives=chance.choice([0, 99, "a"])), None)),
            (2, lambda: (post("/translate", b"q=a", host="other.test"), None)),
            (1, lambda: (self.text("a" * 100 * size), 5)),
            (1, lambda: (b"GET / HTTP/1.1\r\nCookie: " + b"a" * 200_000, None)),
            (4, lambda: (good[:cut], 15)),  # it stalls
            (5, lambda: (good, 0.002)),
            (1, lambda: (self.costly(chance.choice([*self.COSTLY]), chance.random()), chance.random())),
        ]
        (make,) = chance.choices([make for _, make in kinds], [weight for weight, _ in kinds])
        return make()

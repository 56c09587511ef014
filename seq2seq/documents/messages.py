"""A program's message as a text, and back: what its format gives a meaning to, beyond what any text may hold."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import accumulate

from seq2seq.documents.accelerators import with_accelerator, without_accelerator
from seq2seq.documents.inline import SHORTEST_WRAPPED, without_empty_lines
from seq2seq.text.items import Item, Text, joined, written

_PRINTF_FLAGS = {
    f"{name}-format"
    for name in ("c", "objc", "python", "php", "perl", "awk", "javascript", "ruby", "lua", "go", "java-printf", "tcl")
}
_BRACE_FLAGS = {f"{name}-format" for name in ("python-brace", "perl-brace", "csharp", "java", "rust", "c++")}
_PRINTF = re.compile(
    r"""%(?: % | \{\w++\} | (?P<name> \([^()]*+\) | <(?!PRI)\w++> | \d++\$ | \[\d++\] )?
             (?P<flags>[-+\#0'\ I]*+) (?:\*(?:\d++\$)?|\d++)? (?:\.(?:\*(?:\d++\$)?|\d*+))?
             (?: <PRI\w++> | (?:hh?|ll?|[Lqjzt])?[A-Za-z@] ) )""",
    re.VERBOSE,
)
_PERCENT = re.compile(f"{_PRINTF.pattern} | %", re.VERBOSE)
_ARGUMENT = re.compile(r"\{\s*+[\w.]*+|\}")
_ICU = re.compile(r"\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal|number|date|time)\b")
# In Java, quotes make a sign plain, and an argument's own pattern may have them too.
_JAVA_QUOTED = re.compile(r"''|'[{}][^']*+'|\{\d++,\s*+(?:date|time|number)[^{}']*+'[^{}]*+\}")
_WRAP = r"""(?<=[^\s.:;!?]) [ ]?\n[ ]*+              # a line ends in mid-sentence, and the next is neither
            (?! \w++(?::|[ ]-[ ]) )                  # `name: value` or `y - yes`
            (?! .*[^\s.!?](?:[ ]{2}|\t) )            # nor a row of a table
        """
_LAYOUT = re.compile(
    rf"""<[^<>]*+> | \{{\{{[^{{}}]*+\}}\}} | `[^`]*+`  # these are passed over
       | (?P<wrap> {_WRAP} ) | (?P<bar> (?<!\|)\|(?!\|) )""",
    re.VERBOSE,
)


class Message:
    """`flags` are gettext's. With `indented`, a line break and its margin may be only the layout of an XML file."""

    def __init__(self, source: Text, flags: Collection[str] = (), indented: bool = False) -> None:
        self._source, self._flags = written(source), flags
        self._is_printf, self._is_java = not _PRINTF_FLAGS.isdisjoint(flags), "java-format" in flags
        self._is_icu = "icu-message-format" in flags or (not self._is_java and bool(_ICU.search(self._source)))
        text = joined(
            piece for each in source for piece in (self._pieces(each, indented) if isinstance(each, str) else [each])
        )
        self.text, self._accelerator = without_accelerator(text)

    def _pieces(self, message: str, indented: bool) -> Iterator[str | Item]:
        found = list(_layout(message, indented, has_forms=_has_forms(self._source)))
        if self._is_printf:  # only here is `% d` a placeholder
            spaced = (each for each in _PRINTF.finditer(message) if " " in (each["flags"] or ""))
            found += [(*each.span(), Item(each[0], "ordered")) for each in spaced]
        if self._is_java:
            found += [(*each.span(), Item(each[0])) for each in _JAVA_QUOTED.finditer(message) if each[0] != "''"]
        done = 0
        for start, end, item in sorted(found, key=lambda each: each[0]):
            if start >= done:
                yield from (self._unescaped(message[done:start]), item)
                done = end
        yield self._unescaped(message[done:])

    def _unescaped(self, prose: str) -> str:
        if self._is_java:
            return prose.replace("''", "'")
        return re.sub(r"(?<=\w)''(?=\w)", "'", prose) if self._is_icu else prose

    def restored(self, translation: Text) -> list[str | Item]:
        """A translation as the program must have it. No sign of the model's own may start or hide a placeholder."""
        text = joined(without_empty_lines(translation))
        if self._accelerator:
            text = with_accelerator(text, self._accelerator)
        if self._is_java:
            return list(_with_java_quotes(text))
        if self._is_printf:
            known = {"%%", *(each[0] for each in _PRINTF.finditer(self._source) if " " not in (each["flags"] or ""))}
            escape = partial(_PERCENT.sub, lambda each: each[0] if each[0] in known else "%" + each[0])
        else:  # a case of a choice may end in the middle of an elision
            escape = partial(re.sub, r"(?<=\w)'(?=\})", "’") if self._is_icu else partial(str)
        return [escape(each) if isinstance(each, str) else each for each in text]

    def fits(self, translation: str) -> bool:
        """Whether a translation has the placeholders that the message's format asks for."""
        if self._is_printf and _conversions(translation) != _conversions(self._source):
            return False
        if self._is_java and "'" in _JAVA_QUOTED.sub("", translation):
            return False
        if _BRACE_FLAGS.isdisjoint(self._flags):
            return True
        return Counter(_ARGUMENT.findall(translation)) == Counter(_ARGUMENT.findall(self._source))

    def doubts_on(self, match: str) -> list[str]:
        """What speaks against a translation from a memory. Most files do not flag their placeholders."""
        is_alike = _outline(match, self._is_icu) == _outline(self._source, self._is_icu)
        return [] if is_alike and self.fits(match) else ["its placeholders or line breaks are not those of the source"]


def _outline(message: str, is_icu: bool) -> tuple[set[str], bool, bool]:
    """What looks like a placeholder, wherever it stands, and whether there is a line break at each end."""
    names = set(re.findall(r"\{\s*+([\w.]++)\s*+," if is_icu else r"\{\s*+([\w.]*+)\s*+[,:!}]", message))
    for each in _PRINTF.finditer(message):
        is_percent = (
            each[0] == "%%" or " " in (each["flags"] or "") or message[each.start() - 1 : each.start()].isdigit()
        )
        if not is_percent:
            names.add("%" + (each["name"] or "").strip("0123456789$") + each[0][-1])
    return names, message.startswith("\n"), message.endswith("\n")


def _conversions(message: str) -> dict[str, str]:
    """The type of each argument of a printf format, by its name or its number. A stray `%` is one too."""
    types: dict[str, str] = {}
    for each in _PRINTF.finditer(message):
        if each[0] != "%%":
            name = each[0] if each[0].startswith("%{") else each["name"] or f"{len(types) + 1}$"
            types[name] = each[0][-1]
    return types | ({"stray": "%"} if "%" in _PRINTF.sub("", message) else {})


def _has_forms(message: str) -> bool:
    """Whether `|` parts plural forms, as in Symfony, Laravel and Vue, and not options or the cases of a choice."""
    if "|" not in message:
        return False
    parts = message.split("|")
    unclosed = accumulate(sum(map(part.count, "([{")) - sum(map(part.count, ")]}")) for part in parts)
    return not any(unclosed) and all(" " in part for part in parts)


def _layout(message: str, indented: bool, has_forms: bool) -> Iterator[tuple[int, int, Item]]:
    for found in _LAYOUT.finditer(message):
        if found["bar"] and has_forms:
            yield *found.span(), Item("|", "break")
        elif found["wrap"]:
            line = message[message.rfind("\n", 0, found.start()) + 1 : found.start()]
            is_margin = indented and found[0].endswith("  ")
            if is_margin or (
                message[found.end() : found.end() + 1].islower() and len(line.split()) >= SHORTEST_WRAPPED
            ):
                yield *found.span(), Item(found[0], "wrap")


def _with_java_quotes(text: Text) -> Iterator[str | Item]:
    """An apostrophe is doubled. The cases of a choice are read once or twice, so there it is a curly one."""
    depth = 0

    def escaped(sign: re.Match[str]) -> str:
        nonlocal depth
        depth += {"{": 1, "}": -1}.get(sign[0], 0)
        return sign[0] if sign[0] != "'" else "’" if depth else "''"

    return (re.sub("['{}]", escaped, each) if isinstance(each, str) else each for each in text)

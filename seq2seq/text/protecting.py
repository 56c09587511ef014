"""The first step: hide all that the model must not read."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from seq2seq.text import quantities, quotes
from seq2seq.text.characters import UNSPACED, in_word, normalise
from seq2seq.text.glossary import Glossary
from seq2seq.text.items import Item, Text, joined
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Found, Masked, Placeholder, Role
from seq2seq.text.parallel import Target
from seq2seq.text.settings import Settings
from seq2seq.text.syntax import find_syntax
from seq2seq.text.tokenizer import MARK

if TYPE_CHECKING:
    from seq2seq.text.prose import Prose

Pairs = Sequence[tuple[str, str]]

_ROLES: dict[str, Role] = {"aside": "tag", "open": "tag", "close": "tag", "break": "break"}
_LINE_END = r"[\n-\r\x1c-\x1e\x85\u2028\u2029]"
_MARKER = r"""(?: \[[ xX]\] | \[\^\w++\]: | \(?(?:\d{1,3}|[A-Za-z]|[ivx]{1,5})\) | (?:\d{1,3}|[a-z]|[ivxIVX]{2,5})\.
                | \d{1,2}(?:\.\d{1,2})++\.?(?=\ ++[A-Z][a-z]*+\b) | [-–—*+•‣◦▪●·#>|]++ )"""
_LINE_ENDS = re.compile(_LINE_END)
_LAYOUT = re.compile(
    rf"""(?: \A\s*+ | (?<!\s)(?=\s{{3}}|\s?\s?(?:\t|{_LINE_END}))\s++ | \ \|(?:\s++|\Z) | ;;\s*+ )
         (?:{_MARKER}\ \s*+)*+""",
    re.VERBOSE,
)
_MAY_WRAP = rf" (?![!?:;»])|(?<=[{UNSPACED}])(?=\w)(?=[{UNSPACED}])"  # slow to compile, and seldom needed
_LONE_LETTER = re.compile(r"(?<![\w'’])[A-Za-z]\Z")
_LONGEST_WORD = 60
_SHORT_NUMBERS = frozenset(map(str, range(13)))


class Protecting:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon

    @cached_property
    def _prose(self) -> "Prose":
        from seq2seq.text.prose import Prose  # slow to load, and plain lines do without it

        return Prose(self._settings, self._lexicon)

    @staticmethod
    def fit(sample: Pairs, settings: Settings, lexicon: Lexicon) -> Settings:
        """Protect only what the corpus carries over: a model whose job is to rewrite something must see it."""
        source_signs = quantities.separators(settings.source_lang, (source for source, _ in sample))
        target_signs = quantities.separators(settings.target_lang, (target for _, target in sample))
        settings = replace(
            settings,
            source_separators=source_signs or ",.",
            target_separators=target_signs or source_signs or ",.",  # if nothing shows how, numbers stay as they are
            target_quotes=quotes.usual_quotes(target for _, target in sample),
            word_signs=_word_signs(sample),
        )
        protecting = Protecting(settings, lexicon)
        markup = [Masked(source).hide(find_syntax(source)).placeholders for source, _ in sample]
        hidden = [protecting.apply([source]).placeholders for source, _ in sample]
        numbers = _only(hidden, lambda each: each.role == "number")
        # Translators often spell out short numbers, so those tell nothing, unless the corpus is full of them.
        if sum(map(bool, numbers)) < len(sample) / 4:
            numbers = _only(numbers, lambda each: each.source not in _SHORT_NUMBERS)
        carry_markup = _carries(sample, markup, 0.1)
        return replace(
            settings,
            carry_markup=carry_markup,
            carry_signs=carry_markup and _carries(sample, _only(hidden, lambda each: each.role == "sign"), 0.1),
            carry_numbers=_carries(sample, numbers, 0.02),
        )

    def apply(self, text: Text, glossary: Glossary | None = None) -> Masked:
        settings, masked = self._settings, with_items_hidden(text)
        span = len(masked.text) + len(masked.placeholders) + 1  # each kind of pair has its own range of numbers
        if settings.carry_markup:
            masked = self._tags_between_words(masked.hide(find_syntax(masked.text, span)))
        elif masked.placeholders:
            masked = self._tags_between_words(masked)
        layout = (_LAYOUT if settings.carry_signs else _LINE_ENDS).finditer(_lines(masked))
        masked = masked.hide(Found(*match.span(), "break") for match in layout if match[0])
        masked = _with_whole_terms(masked, glossary) if glossary else masked
        shown = _shown(masked, breaks="\n", tags="\n", items="\n")
        found = list(self._prose.find_rest(shown)) if settings.carry_signs or settings.carry_numbers else []
        masked = masked.hide(_with_terms(found, glossary.find(masked.text)) if glossary else found)
        if settings.carry_signs:
            apostrophes = "'" not in (settings.word_signs or "")
            shown = _shown(masked, breaks="b", tags="t")  # a pair that holds these is not empty
            masked = masked.hide(quotes.find_quotes(shown, 2 * span, settings.target_quotes, apostrophes))
        return masked

    @staticmethod
    def undo(masked: Masked, source: Text) -> list[str | Item]:
        """Write out what was hidden. Each wrap takes a space that is about as far through the text as it was."""
        sizes = [len(each if isinstance(each, str) else each.text) for each in source]
        total = max(sum(sizes), 1)
        wraps = [
            (before / total, each)
            for before, each in zip(accumulate([0, *sizes]), source, strict=False)
            if isinstance(each, Item) and each.kind == "wrap"
        ]
        return joined(_wrapped(masked, wraps) if wraps else masked.output())

    def _tags_between_words(self, masked: Masked) -> Masked:
        """A tag within a word, `<b>W</b>ord`, moves to its edge. One that alone parts two words is a break."""
        if not any(each.role == "tag" for each in masked.placeholders):
            return masked
        placeholders, texts = list(masked.placeholders), masked.text.split(MARK)
        for first, last in _touching(texts):
            run, before, after = placeholders[first:last], texts[first], texts[last]
            if not all(each.role == "tag" for each in run) or not (_is_letter(before[-1:]) and _is_letter(after[:1])):
                continue
            if not any(each.halves or each.source.startswith("<") or isinstance(each.output[0], Item) for each in run):
                continue  # such as `&nbsp;`
            left, right = _leading_letters(before[:-_LONGEST_WORD:-1])[::-1], _leading_letters(after[:_LONGEST_WORD])
            if len(left + right) >= _LONGEST_WORD - 1:
                continue
            knows = self._lexicon.knows
            both_words = len(left) > 1 and len(right) > 1 and knows(left.lower()) and knows(right.lower())
            if not knows((left + right).lower()) and (both_words or right[0].isupper() or not run[0].halves):
                placeholders[first:last] = [each._replace(role="break") for each in run]
            elif run[-1].halves and run[0].halves and run[0].halves[0] > 0:
                texts[first], texts[last] = before[: -len(left)], left + after
            else:
                texts[first], texts[last] = before + right, after[len(right) :]
        return Masked(MARK.join(texts), tuple(placeholders))


def with_safe_apostrophes(masked: Masked) -> Masked:
    """To ICU and Java, the apostrophe of `l'{name}` quotes the brace. A curly one is right whatever reads the text."""
    if "'" + MARK not in masked.text:
        return masked
    characters = list(masked.text)
    for position, each in masked.by_position().items():
        if each.source.startswith(("{", "#")) and re.fullmatch(r"\w'", masked.text[max(position - 2, 0) : position]):
            characters[position - 1] = "’"
    return masked.with_text("".join(characters))


def _wrapped(masked: Masked, wraps: list[tuple[float, Item]]) -> list[str | Item]:
    text = masked.text
    spaces = deque(match.span() for match in re.finditer(_MAY_WRAP, text))
    cuts: list[int] = []
    for share, _ in wraps:
        wanted = share * len(text)
        while len(spaces) > len(wraps) - len(cuts) // 2 and abs(spaces[1][0] - wanted) < abs(spaces[0][0] - wanted):
            spaces.popleft()
        cuts += spaces.popleft() if spaces else (len(text), len(text))
    first, *rest = masked.cut(cuts)[::2]
    return first.output() + [
        each for (_, wrap), line in zip(wraps, rest, strict=True) for each in (wrap, *line.output())
    ]


def _touching(texts: list[str]) -> list[tuple[int, int]]:
    """The ranges of placeholders that have no text between them."""
    edges = [0, *(index for index in range(1, len(texts) - 1) if texts[index]), len(texts) - 1]
    return list(pairwise(edges))


def _is_letter(character: str) -> bool:
    return in_word(character) and character.lower() != character.upper()


def _leading_letters(text: str) -> str:
    return text[: next((index for index, character in enumerate(text) if not in_word(character)), len(text))]


def with_items_hidden(text: Text) -> Masked:
    if len(text) == 1 and isinstance(text[0], str) and MARK not in text[0]:
        return Masked(text[0])
    texts: list[str] = []
    placeholders: list[Placeholder] = []
    unclosed: list[int] = []
    for each in text:
        if isinstance(each, str):
            texts.append(each)
            placeholders += [Placeholder(" ", (MARK,), "tag")] * each.count(MARK)
        elif each.kind == "wrap":
            texts.append(" ")
        else:
            placeholder = Placeholder(each.text.replace(MARK, " "), (each,), _ROLES.get(each.kind, "sign"))
            placeholder = placeholder._replace(ordered=each.kind != "free")
            if each.kind == "open":
                unclosed.append(len(placeholders))
            elif each.kind == "close" and unclosed:
                opening = unclosed.pop()
                placeholders[opening] = placeholders[opening]._replace(halves=(opening + 1,), ordered=False)
                placeholder = placeholder._replace(halves=(-opening - 1,), ordered=False)
            texts.append(MARK)
            placeholders.append(placeholder)
    return Masked("".join(texts), tuple(placeholders))


def _shown(masked: Masked, breaks: str, tags: str, items: str = MARK) -> str:
    """The text with these characters for the MARKs of breaks, of tags and of the caller's other items."""
    if not masked.placeholders:
        return masked.text
    first, *rest = masked.text.split(MARK)
    texts = [first]
    for each, after in zip(masked.placeholders, rest, strict=True):
        is_joined = after.startswith(("-", "'", "’")) or _LONE_LETTER.search(texts[-1][-2:])  # `□-based`, `x□`
        is_item = isinstance(each.output[0], Item) and not is_joined
        texts += [breaks if each.role == "break" else tags if each.role == "tag" else items if is_item else MARK, after]
    return "".join(texts)


def _lines(masked: Masked) -> str:
    """The text with a line end for each of the caller's breaks, since a list marker may follow one."""
    characters = list(masked.text) if masked.placeholders else []
    for position, each in masked.by_position().items():
        if each.role == "break" and isinstance(each.output[0], Item):
            characters[position] = "\n"
    return "".join(characters) or masked.text


def _with_whole_terms(masked: Masked, glossary: Glossary) -> Masked:
    """Syntax that is a term from end to end, as an address may be, is replaced."""

    def as_term(each: Placeholder) -> Placeholder:
        term = each.role == "sign" and isinstance(each.output[0], str) and glossary.translation(each.source)
        return each._replace(output=(term,), role="term") if term else each

    return Masked(masked.text, tuple(map(as_term, masked.placeholders)))


def _with_terms(found: list[Found], terms: Iterator[Found]) -> list[Found]:
    """A term may be, or hold, what is not prose, as `user_id` is. It may not be a piece of it, as in `dog.txt`."""
    kept: list[Found] = []
    for each in sorted([*terms, *found], key=lambda each: (each.start, -each.end)):
        if kept and kept[-1].role == "term" and each.start < kept[-1].end < each.end:
            kept[-1] = each
        elif not kept or each.start >= kept[-1].end:
            kept.append(each)
    return kept


def _only(
    hidden: Sequence[Sequence[Placeholder]], test: Callable[[Placeholder], bool]
) -> Sequence[Sequence[Placeholder]]:
    return [list(filter(test, placeholders)) for placeholders in hidden]


def _carries(sample: Pairs, hidden: Sequence[Sequence[Placeholder]], telling_share: float) -> bool:
    """False if the corpus shows that changing these is part of the job."""
    holding = carried = 0
    for (_, target), placeholders in zip(sample, hidden, strict=True):
        if placeholders:
            holding += 1
            carried += all(map(Target(target).claim, placeholders[:4]))
    if holding >= len(sample) / 2:
        return carried >= 0.6 * holding
    return holding < max(20, telling_share * len(sample)) or carried >= 0.4 * holding


def _word_signs(sample: Pairs) -> str:
    """The signs that many sources write within words and their targets do not copy, as Wixarika does `+`."""
    within = re.compile(r"(?<=[^\W\d_])[+:=^~@*·´`ʼ′](?=[^\W\d_])|(?<!\S)'(?=[^\W\d_])")
    uses: dict[str, list[bool]] = {}
    for source, target in sample:
        for sign in set(within.findall(source)):
            uses.setdefault(sign, []).append(sign in normalise(target))
    telling = max(10, len(sample) / 50)
    return "".join(
        sorted(sign for sign, copied in uses.items() if copied.count(False) >= max(telling, 4 * sum(copied)))
    )

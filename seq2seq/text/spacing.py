"""The last step: placeholders that belong together become one, and the spaces beside each come back as they were."""

import re
import unicodedata
from collections.abc import Iterator

from seq2seq.text.characters import in_word
from seq2seq.text.masked import Found, Masked, Placeholder, Role
from seq2seq.text.quantities import keep_apart
from seq2seq.text.tokenizer import MARK

_RANKED: tuple[Role, ...] = ("sign", "number", "name", "term", "tag", "quote")
_NEIGHBOURS = re.compile(r"\0(?: ?\0)+")


class Spacing:
    def apply(self, masked: Masked) -> tuple[Masked, None]:
        if not masked.placeholders:
            return masked, None
        if len(masked.placeholders) > 1:
            masked = masked.hide(_runs(masked))
            masked = masked.hide(_quoted(masked))
        texts, placeholders = masked.text.split(MARK), []
        for index, each in enumerate(masked.placeholders):
            before, after = texts[index][-1:], texts[index + 1][:1]
            placeholders.append(each._replace(touches_left=in_word(before), touches_right=in_word(after)))
            if not each.is_content:
                opens, closes = _sides(each)
                placeholders[-1] = each._replace(
                    touches_left=in_word(before) if opens and not closes else before != " ",
                    touches_right=in_word(after) if closes and not opens else after != " ",
                )
        return with_tags_apart(Masked(masked.text, tuple(placeholders))), None

    def undo(self, masked: Masked, _: None) -> Masked:
        if not masked.placeholders:
            return masked
        sides = [None, *masked.placeholders, None]
        texts = [
            _spaced(left, text, right)
            for left, text, right in zip(sides, masked.text.split(MARK), sides[1:], strict=False)
        ]
        return masked.with_text(MARK.join(texts).strip(" "))


def with_tags_apart(masked: Masked) -> Masked:
    """The model knows `bold` only as a word, so `<b>bold` gains a space."""
    if all(each.is_content for each in masked.placeholders):
        return masked
    texts = masked.text.split(MARK)
    for index, each in enumerate(masked.placeholders):
        if not each.is_content and in_word(texts[index][-1:]):
            texts[index] += " "
        if not each.is_content and in_word(texts[index + 1][:1]):
            texts[index + 1] = " " + texts[index + 1]
    return masked.with_text(MARK.join(texts))


def _runs(masked: Masked) -> list[Found]:
    """Placeholders that touch, or signs and names that only a space parts."""
    found: list[Found] = []
    placeholders = masked.by_position()
    for neighbours in _NEIGHBOURS.finditer(masked.text):
        positions = [position for position in range(*neighbours.span()) if position in placeholders]
        runs = [[positions[0]]]
        for position in positions[1:]:
            left, right = placeholders[runs[-1][-1]], placeholders[position]
            alike = {left.role, right.role} in ({"sign"}, {"name"}, {"tag"}) and not left.halves + right.halves
            is_formula = left.is_content and right.is_content and (_is_operator(left) or _is_operator(right))
            alike = alike or (is_formula and "term" not in (left.role, right.role))
            if (position == runs[-1][-1] + 1 and not {"term", "quote"} & {left.role, right.role}) or alike:
                runs[-1].append(position)
            else:
                runs.append([position])
        for run in (run for run in runs if len(run) > 1):
            role = min((placeholders[position].role for position in run), key=_RANKED.index)
            found.append(Found(run[0], run[-1] + 1, role))
    return found


def _is_operator(placeholder: Placeholder) -> bool:
    return len(placeholder.source) == 1 and (
        placeholder.source in "x&" or unicodedata.category(placeholder.source) == "Sm"
    )


def _quoted(masked: Masked) -> Iterator[Found]:
    """Quotation marks or brackets around one placeholder, as in `"Nkemelu"`."""
    if 3 * MARK in masked.text:
        placeholders = masked.by_position()
        for position, each in placeholders.items():
            inner, closing = placeholders.get(position + 1), placeholders.get(position + 2)
            if each.role == "quote" and inner and inner.is_content and closing and closing.halves == (-each.halves[0],):
                yield Found(position, position + 3)


def _sides(placeholder: Placeholder) -> tuple[bool, bool]:
    """Whether it opens a pair, and whether it closes one."""
    return any(half > 0 for half in placeholder.halves), any(half < 0 for half in placeholder.halves)


def _spaced(left: Placeholder | None, text: str, right: Placeholder | None) -> str:
    """The model's text between two placeholders, with the spaces at its ends mended."""
    hugs_left = left is not None and not left.is_content and left.touches_right
    hugs_right = right is not None and not right.is_content and right.touches_left
    if not text.strip(" "):
        text = "" if hugs_left or hugs_right or not (left and right) else " "
    else:
        if hugs_left:
            text = text.lstrip(" ")
        elif left and not left.touches_right and _crowds(text[0]):
            text = " " + text
        if hugs_right:
            text = text.rstrip(" ")
        elif right and not right.touches_left and _crowds(text[-1]):
            text += " "
    if left and left.source.endswith(".") and left.role in ("name", "number") and text == "." and not right:
        text = ""  # the stop of `A.I.` ends the sentence too
    before, after = (each.source if each and each.is_content else "" for each in (left, right))
    return keep_apart(before, text, after)


def _crowds(neighbour: str) -> bool:
    """Whether a placeholder must not touch this character. Korean rightly joins its particles to anything."""
    return in_word(neighbour) and not "가" <= neighbour <= "힣"

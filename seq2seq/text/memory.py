"""Translations that people have already made, which are used instead of the model's."""

from collections.abc import Iterable

from seq2seq.text.items import Item, Text, written


class Memory:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._targets = dict(pairs)

    def find(self, text: Text) -> list[str | Item] | None:
        """The stored translation of a whole text, with the text's own items in it."""
        target = self._targets.get(written(text))
        return [target] if target and all(isinstance(each, str) for each in text) else None

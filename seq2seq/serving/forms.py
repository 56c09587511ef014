"""What each of LibreTranslate's routes takes, and how much of it."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

MOST_ALTERNATIVES = 10
_LINE_WEIGHT = 20  # what a line costs beyond its characters


class Limits(NamedTuple):
    """For one request."""

    characters: int
    file_bytes: int


class Texts(BaseModel):
    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    def shaped(self, values: list[Any]) -> Any:
        """One value for a string, and a list for a list."""
        return values[0] if isinstance(self.q, str) else values


class Query(Texts):
    source: str
    target: str
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, le=MOST_ALTERNATIVES)
    # These two are our own additions.
    attention: bool = False
    details: Literal["sentences", "words"] | None = None

    @property
    def versions(self) -> int:
        """The translation and its alternatives."""
        return 1 + max(0, self.alternatives)

    @property
    def detailed(self) -> bool:
        return self.format == "text" and (self.versions > 1 or self.attention or self.details is not None)

    @property
    def weight(self) -> int:
        """A guess at the work, in characters of plain prose. It picks the lane; the budget counts the real work."""
        characters = sum(len(text) + _LINE_WEIGHT * (1 + text.count("\n")) for text in self.texts)
        return characters * (2 + self.versions // 3 if self.detailed else 1)


class File(BaseModel):
    name: str
    content: bytes


class Upload(BaseModel):
    file: File
    source: str
    target: str

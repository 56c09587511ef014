"""Addresses, format placeholders and tags, which must come out exactly as they went in."""

import re
from collections.abc import Iterator
from functools import cache
from typing import cast

from seq2seq.text.spans import Found, Kind, Span

SIGNS = "<{%&@$#`/\\_"  # all markup holds one of these, or a full stop within a word

# Spares the full pattern the signs of ordinary prose: `5%`, `$5`, `1/2`, `2.5`, `A & B`.
_HINT = re.compile(rf"[{re.escape(SIGNS)}.](?:(?<![%&$/.])|(?<!\d%)(?<=%)\S|[A-Za-z{{#/%(])")
_TAG_NAME = re.compile(r"<(/?)([\w:.-]+)[^<>]*(?<!/)>")

# Every repeat is bounded, possessive or anchored at the start of its run, so that matching is linear.
_URL_CHARACTER = r"""[^\s<>"()\xa0«»“”\u2000-\u206f\u3000-\u303f\uff00-\uffef]"""
_URL_REST = rf"""(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\))+(?<![.,;:!?'\]])"""
_ENDINGS = "com|org|net|edu|gov|int|info|io|eu|uk|fr|de|ca|ch|cn|jp|ru|txt|pdf|csv|json|xml|html|png|jpg|zip|py"
_CONVERSION = r"[-+#0]?\d{0,3}(?:\.\d{1,3})?(?:ll?|h|z)?[sdifuxXeEgGcpr@]"
_MARKUP = rf"""
    (?P<tag> </?\w[\w:.-]*+(?:\s[^<>]*+|/)?> )
  | <!--[^<>]*+> | &(?:[A-Za-z]\w{{1,30}}|\#\w{{1,7}});                     # comments, entities
  | \b(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:){_URL_REST}
  | (?<![\w.+\xc0-\u024f-])[\w.+\xc0-\u024f-]++@[\w-]++(?:\.[\w-]++)++      # e-mail addresses
  | (?<![\w.\xc0-\u024f-])(?:[\w-]++\.)+(?:{_ENDINGS})\b(?:/(?:{_URL_REST})?)?   # hosts, file names
  | (?<![^\s("'])(?:~|\.{{1,2}})?(?:/[\w.-]*\w){{2,}}/?                     # /usr/bin
  | \b[A-Z]:(?:\\[\w.-]*\w)+                                                # C:\Users
  | \$?\{{\{{[^{{}}]*+\}}\}} | \{{%[^{{}}]*+\}}                             # templates
  | (?<!\d)%\w++%(?!\w) | %% | %(?:\(\w++\)|\d{{1,2}}\$){_CONVERSION}
  | (?P<positional> \{{(?:[:!][^{{}}\s]*+)?\}} | (?<!\d)%{_CONVERSION} )    # filled in by their order
  | [$%\#]?\{{\ ?[^{{}}\s,]++(?:,\ ?[^{{}}\s,]*+){{0,2}}\ ?\}}              # braces around a name
  | (?<!\d)%\d{{1,2}}\b | \\[nrt] | `[^`\s][^`]{{0,200}}+(?<!\s)`
  | (?<![\w\xc0-\u024f])[$@\#][A-Za-z_][\w\xc0-\u024f]*+                    # variables, handles, hashtags
  | (?<![\w\xc0-\u024f])[A-Za-z][A-Za-z0-9]*+_[A-Za-z0-9]\w*+               # snake_case
"""

# Within an ICU message, `{n, plural, one {# dog} other {# dogs}}`, the syntax breaks the text into cases.
_CHOICE = re.compile(r"\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal)\s*+,(?:\s*+offset:\d++)?")
_CASE = r"\s*+=?[\w-]++\s*+\{"
_ICU = rf"(?P<break> {_CHOICE.pattern}{_CASE} | \}}{_CASE} | \}}\s*+\}} ) | \# | \{{[^{{}}]*+\}} |"


@cache
def _pattern(icu: bool) -> re.Pattern[str]:
    return re.compile(_ICU * icu + _MARKUP, re.VERBOSE | re.ASCII)


def find_markup(text: str) -> Iterator[Found]:
    if _HINT.search(text):
        for match in _pattern(icu=bool(_CHOICE.search(text))).finditer(text):
            yield *match.span(), Span(match[0], match[0], cast(Kind, match.lastgroup or "literal"))


def keep_valid(written: list[Span], original: tuple[Span, ...]) -> list[Span]:
    """Undo the model's reordering where it would break a format string or the nesting of tags."""
    fixed = {"positional"} if _nesting(written) == _nesting(original) else {"positional", "tag"}
    in_order = (span for span in original if span.kind in fixed)
    return [next(in_order, span) if span.kind in fixed else span for span in written]


def _nesting(spans: list[Span] | tuple[Span, ...]) -> list[tuple[str, str]]:
    """The tags that are left when each pair that opens and closes properly is taken away."""
    left: list[tuple[str, str]] = []
    for slash, name in _TAG_NAME.findall("".join(span.output for span in spans)):
        if slash and left[-1:] == [("", name)]:
            left.pop()
        else:
            left.append((slash, name))
    return left

"""The syntax that holds spaces, comes in pairs or must keep its order. All other syntax is simply not prose."""

import re
from collections.abc import Iterator
from functools import cache

from seq2seq.text.characters import LETTER
from seq2seq.text.masked import Found

# Spares the full pattern the signs of ordinary prose: `5%`, `$5`, `1/2`, `a (b)`.
_HINT = re.compile(r"[<{&`\\_*~\[\x1b@]|%(?<!\d%)|%\S|\$\D|://|\S\(|:[\w+-]{1,40}:|www\.")

# Every repeat is bounded, possessive or anchored at the start of its run, so that matching is linear.
_URL_CHARACTER = r"""[^\s\0<>"()\[\]\xa0«»“”\u2000-\u2018\u201a-\u206f\u3000-\u303f\uff00-\uffef]"""
_URL_REST = rf"""(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\)|\[{_URL_CHARACTER}*+\])+(?<![.,;:!?'’*])"""
_CONVERSION = r"[-+\#0']{0,4}(?:\*(?:\d\$)?|\d{1,4})?(?:\.(?:\*(?:\d\$)?|\d{1,4}))?(?:hh?|ll?|[Lqjzt])?[A-Za-z@]"
_IN_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_CASE = r"\s*+=?[\w-]++\s*+\{"
_LIMIT = r"-?[\d.∞]++[\#<≤]"
_SYNTAX = rf"""
    (?P<choice> \{{\s*+[\w.]++\s*+,\s*+(?:plural|select|selectordinal)\s*+,(?:\s*+offset:\s*+\d++)?{_CASE} )
  | (?P<java_choice> \{{\d++,\s*+choice\s*+,\s*+{_LIMIT} )
  | (?P<case_end> \}}{_CASE} | \|{_LIMIT} ) | (?P<choice_end> \}}(?:\s*+\}})? )
  | <(?P<raw>(?i:code|kbd|pre|samp|script|style|tt))\b[^<>]*+>(?:[^<]|<(?!/?(?P=raw)))*+</(?P=raw)>
  | (?P<tag> <(?P<slash>/?)(?P<name>[A-Za-z][\w:.-]*+|\d++(?=/?>))(?:[\s=](?:[^<>"]|"[^"<]*+")*+|/)?> )
  | (?P<link> (?<![\w\]])!?\[(?!\d++\]\[)(?=[^\[\]]{{1,500}}+\][(\[]) )
  | (?P<link_end> \](?:\((?:[^()\s]|\([^()\s]*+\))*+(?:\ "[^"]*+")?\)|\[[\w ^-]*+\]) )
  | (?P<spacer> <!--(?:[^<>]|<(?!!--)|(?<!--)>)*+> | &(?:nbsp|[lr]?d?quot?|[lr]aquo|[mn]dash|hellip);
      | \x1b\[[\d;]*+[A-Za-z] | \[\^\w++\](?!:) | \{{\\[^{{}}]*+\}} )          # comments, colours, footnotes, styles
  | (?P<line_end> (?<![:\\])\\(?:[nrt](?![a-z]*+[\\{{])|N) )
  | &(?:[A-Za-z]\w{{1,30}}|\#\w{{1,7}});
  | \b(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:){_URL_REST}
  | (?<![\w.+'\xc0-\u024f-])\w[\w.+'\xc0-\u024f-]*+@[\w-]++(?:\.[\w-]++)++     # e-mail addresses
  | (?:\b[A-Z]:|%\w++%|\\)(?:\\[\w.$-]++(?:\ [\w.()-]++){{0,3}}(?=\\))*+\\[\w.$-]*\w   # C:\Program Files\a
  | (?<!`)(?P<ticks>`{{1,3}}+)(?!\s)(?:[^`]|(?!(?P=ticks))`){{1,300}}+(?<!\s)(?P=ticks)(?!`)_{{0,2}}
  | \$(?=[A-Za-z\\])[^$\s]*[\\^_=][^$]{{0,200}}+(?<!\s)\$(?!\w)                # formulas
  | (?<![\w:]):[\w+-]{{1,40}}+:(?![\w:`])                                      # an emoji's name
  | \b__[a-z]++__\b | \[\[[^\[\]]*+\]\]
  | (?<![\w.])[A-Za-z_][\w.]++\((?![^()]*?[a-z]\ [a-z])[^()]{{0,100}}?[,=]\ [^()]{{0,100}}+\)   # f(a, b)
  | (?P<positional> \{{(?:[:!][^{{}}]*+)?\}} )                                  # filled in by their order
  | {_IN_BRACES}
  | (?<!\d)%\w\w++%(?!\w) | %% | %(?:\([^()]{{1,80}}\)|\d{{1,2}}\$|<\w++>|\[\d++\]){_CONVERSION}
  | (?P<printf> (?<!\d)%(?![0-9A-F]{{2}}){_CONVERSION} )
  | (?P<emphasis> (?<![^\s\0(\["'“‘«])(?:\*{{1,3}}+|_{{1,3}}+|~~)(?=[^\s.,*_~/]) )
  | (?P<emphasis_end> (?<=[^\s*_~])(?:\*{{1,3}}+|_{{1,3}}+|~~)(?![^\s\0)\]"'”’».,;:!?-]) )
"""
_PRINTF = re.compile(r"%[-+#0-9.*]*[a-z]")


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile(_SYNTAX, re.VERBOSE | re.ASCII)


def find_syntax(text: str, first_pair: int = 1) -> list[Found]:
    """In order. Pairs are numbered from `first_pair` on, by the position at which they open."""
    if not _HINT.search(text):
        return []
    found: list[Found] = []
    unclosed: dict[str, list[Found]] = {}  # by what would close them
    for kind, match in _matches(text):
        start, end = match.span()
        ordered = kind in ("positional", "printf") or bool(_PRINTF.search(match[0], 1))  # as in <a href="%s">
        if kind in ("tag", "link", "link_end", "emphasis", "emphasis_end") and not match[0].endswith("/>"):
            half = Found(start, end, "tag", ordered=ordered)
            name = f"<{match['name'].lower()}" if kind == "tag" else match[0] if "emphasis" in kind else "["
            if not (kind.endswith("_end") or match["slash"]):
                unclosed.setdefault(name, []).append(half)
            elif unclosed.get(name):
                opening = unclosed[name].pop()
                pair = first_pair + opening.start
                found += [opening._replace(half=pair), half._replace(half=-pair)]
            elif kind == "tag":
                found.append(half._replace(ordered=True))
        elif kind in ("break", "line_end"):
            found.append(Found(start, end, "break"))
        else:
            found.append(Found(start, end, "tag" if kind in ("tag", "spacer") else "sign", ordered=ordered))
    for name, tags in unclosed.items():
        if name.startswith("<"):
            found += [_lone_tag(text, tag) for tag in tags]
    return sorted(found, key=lambda each: each.start)


def _lone_tag(text: str, tag: Found) -> Found:
    """`<br>` clings to a word, whereas `<file>` stands for one."""
    clings = LETTER.search(text[tag.start - 1 : tag.start] + text[tag.end : tag.end + 1])
    is_markup = " " not in text[tag.start : tag.end] or "=" in text[tag.start : tag.end]  # not `a<b and c>d`
    return tag._replace(role="tag" if clings and is_markup else "sign", ordered=True)


def _matches(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each match with its kind. In `{n, plural, one {# dog} other {# dogs}}`, all but the cases is a break."""
    depth = position = 0  # of choices within choices
    while match := _pattern().search(text, position):
        kind, position = match.lastgroup or "", match.end()
        if kind in ("choice", "java_choice"):
            kind, depth = "break", depth + 1
        elif kind in ("case_end", "choice_end"):
            if not depth:
                position = match.start() + 1
                continue
            kind, depth = "break", depth - 1 if kind == "choice_end" else depth
        yield kind, match

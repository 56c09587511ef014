"""Which words of a corpus translate each other, from how often they meet."""

import zlib
from collections import Counter

import numpy as np
import regex

from seq2seq.text.characters import UNSPACED

_FUNCTION_WORDS = 12  # the most frequent words of a language, which get no translation
_MEETINGS = 3_000_000  # pairs of words that are counted

# Where a script has no spaces, every two neighbouring characters count as a word.
WORD = regex.compile(rf"([^\W{UNSPACED}]{{3,}}+)|(?=([^\W\0-\u0dff\u10a0-\u177f\u1800-\u2e7f]{{2}})).")


def induce_dictionary(sample: list[tuple[str, str]]) -> dict[str, str]:
    """Source words with the target words that they mostly meet, by Dice's coefficient."""
    ids: tuple[dict[str, int], dict[str, int]] = ({}, {})
    counts: tuple[Counter[int], Counter[int]] = (Counter(), Counter())
    meetings, total = [], 0
    for pair in sorted(sample, key=lambda pair: zlib.crc32(pair[0].encode())):
        if total > _MEETINGS:
            break
        if max(map(len, pair)) > 500:
            continue
        rows = []
        for text, known, count in zip(pair, ids, counts, strict=True):
            words = dict.fromkeys(whole or bigram for whole, bigram in WORD.findall(text.lower()))
            rows.append([known.setdefault(word, len(known)) for word in words])
            count.update(rows[-1])
        meetings.append((np.array(rows[0], np.int64)[:, None] << 32 | np.array(rows[1], np.int64)).ravel())
        total += len(meetings[-1]) + 10
    codes, together = np.unique(np.concatenate([np.empty(0, np.int64), *meetings]), return_counts=True)
    sources, targets = codes >> 32, codes & 0xFFFFFFFF
    source_counts, target_counts = (np.array([count[id] for id in range(len(count))]) for count in counts)
    dice = 2 * together / (source_counts[sources] + target_counts[targets])

    source_words, target_words = map(list, ids)
    dictionary = {source_words[id]: "" for id, _ in counts[0].most_common(_FUNCTION_WORDS)}
    used = set()
    likely = np.flatnonzero((dice >= 0.4) & (together >= 3))
    for index in likely[np.argsort(-dice[likely], kind="stable")]:
        source, target = source_words[sources[index]], target_words[targets[index]]
        if target not in used and not dictionary.get(source):
            dictionary.setdefault(source, target)
            used.add(target)
    return dictionary

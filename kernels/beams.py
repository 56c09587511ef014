"""The rules of beam search, which each back end compiles.

In a step, every hypothesis proposes its best tokens within `forbid` and `only_choices`. Then each sentence will
`choose` among them, its chosen hypotheses `inherit` their parents' tokens, and, once all have, they `settle` in
their rows. `lanes` callers may share the last two, each with its own `lane`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seq2seq.kernels.cells import Real
from seq2seq.kernels.tensors import Array, Beams, Hypotheses, Rules

LONGEST_PHRASE = 8  # tokens, of a phrase whose repeats are counted
REORDERING_MARGIN = np.float32(3)  # in log-probability: a stand-in jumps the queue only if twenty times as likely
NEVER: Real = np.float32(-np.inf)


class Step(NamedTuple):
    """The scratch memory of one step."""

    ids: Array  # int32 [rows, beam]: each row's best tokens
    scores: Array  # float32 [rows, beam]: their log-probabilities; NEVER where fewer are allowed
    used: Array  # int32 [rows]: how many of those have been chosen
    grown: Hypotheses  # the chosen: `beam` rows for each sentence
    parents: Array  # int32 [rows]: for each of those, the live row that it grew from
    places: Array  # int32 [rows]: and its place among its sentence's live, or finished, hypotheses
    chosen: Array  # int32 [sentences]
    alive: Array  # int32 [sentences]: how many of the chosen go on


def step_for(beams: Beams, empty: Callable[..., Array]) -> Step:
    rows, sentences = len(beams.parents), len(beams.found)
    ids, scores = empty(rows, rows // sentences, dtype=np.int32), empty(rows, rows // sentences)
    grown = Hypotheses(*(empty(*each.shape, dtype=each.dtype) for each in beams.live))
    used, parents, places, chosen, alive = (empty(size, dtype=np.int32) for size in [rows] * 3 + [sentences] * 2)
    return Step(ids, scores, used, grown, parents, places, chosen, alive)


def _ban_loops(tokens: Array, allowed: int, logits: Array) -> None:
    """Forbid the token that would complete one repeat too many of the latest phrase."""
    length = len(tokens)
    for period in range(1, LONGEST_PHRASE + 1):
        needed = period * allowed - 1  # tokens that must already equal the one a period earlier
        if length < needed + period:
            return
        matched = 0
        while matched < needed and tokens[length - 1 - matched] == tokens[length - 1 - matched - period]:
            matched += 1
        if matched == needed:
            logits[tokens[length - period]] = NEVER


def _ban_stand_ins(pending: int, scale: float, logits: Array) -> int:
    """Allow the first that is pending, and later ones only if the model is sure. Returns how many are pending."""
    unwritten, bar = 0, NEVER
    for at in range(len(logits)):
        if not pending >> at & 1 or logits[at] < bar:
            logits[at] = NEVER
        elif unwritten == 0:
            bar = logits[at] + REORDERING_MARGIN / scale
        unwritten += pending >> at & 1
    return unwritten


def forbid(row: int, beams: Beams, rules: Rules, logits: Array) -> bool:
    """Strike out what a hypothesis may not write next. Returns whether it has reached its length limit."""
    length, pending, limits = beams.live.lengths[row], beams.live.pending[row], beams.limits[beams.sentences[row]]
    unwritten = _ban_stand_ins(pending, rules.scale, logits[rules.first_stand_in :][: rules.stand_ins])
    _ban_loops(beams.live.tokens[row, :length], limits[1], logits)
    if pending or length == 0:
        logits[rules.end] = NEVER
    return length + unwritten + 1 >= limits[0]


def only_choices(pending: int, at_limit: bool, would_end: bool, rules: Rules) -> tuple[int, int]:
    """The range of tokens that a hypothesis is held to, if any. It writes its pending stand-ins before it ends."""
    if pending and (at_limit or would_end):
        return rules.first_stand_in, rules.first_stand_in + rules.stand_ins
    return rules.end, rules.end + at_limit


def choose(sentence: int, beams: Beams, rules: Rules, step: Step) -> None:
    """Take a sentence's best proposals. One that ends takes its place in the beam with it."""
    top, bottom = beams.spans[sentence, 0], beams.spans[sentence, 1]
    step.chosen[sentence] = step.alive[sentence] = 0
    if top == bottom:
        return
    beam, live, grown, used = step.ids.shape[1], beams.live, step.grown, step.used
    first, length = sentence * beam, live.lengths[top]
    for row in range(top, bottom):
        used[row] = 0
    # What the leader, live or finished, is worth at this length.
    leader, penalty = NEVER, np.float32(length + 1) ** rules.length_penalty
    for at in range(first, first + beams.found[sentence]):
        leader = max(leader, beams.finished.scores[at] * penalty)
    for at in range(first, first + beam - beams.found[sentence]):
        parent, best = -1, NEVER
        for row in range(top, bottom):
            if used[row] < beam and live.scores[row] + step.scores[row, used[row]] > best:
                parent, best = row, live.scores[row] + step.scores[row, used[row]]
        leader = max(leader, best)
        if parent < 0 or best < leader - rules.margin:
            return
        token = step.ids[parent, used[parent]]
        grown.tokens[at, length], grown.token_scores[at, length] = token, step.scores[parent, used[parent]]
        grown.scores[at] = best / penalty if token == rules.end else best
        grown.lengths[at], grown.pending[at] = length + 1, live.pending[parent]
        if 0 <= token - rules.first_stand_in < rules.stand_ins:
            grown.pending[at] ^= 1 << (token - rules.first_stand_in)
        tally = beams.found if token == rules.end else step.alive
        step.parents[at], step.places[at] = parent, tally[sentence]
        tally[sentence] += 1
        step.chosen[sentence] += 1
        used[parent] += 1


def _copy_tokens(source: Hypotheses, row: int, target: Hypotheses, at: int, lane: int, lanes: int) -> None:
    length = source.lengths[row]
    while lane < length:
        target.tokens[at, lane] = source.tokens[row, lane]
        target.token_scores[at, lane] = source.token_scores[row, lane]
        lane += lanes


def inherit(sentence: int, beams: Beams, step: Step, lane: int, lanes: int) -> None:
    first = sentence * step.ids.shape[1]
    for at in range(first, first + step.chosen[sentence]):
        _copy_tokens(beams.live, step.parents[at], step.grown, at, lane, lanes)


def settle(sentence: int, top: int, beams: Beams, rules: Rules, step: Step, lane: int, lanes: int) -> None:
    """The sentence's live hypotheses take the rows from `top` on."""
    first, grown = sentence * step.ids.shape[1], step.grown
    if lane == 0:
        beams.spans[sentence, 0], beams.spans[sentence, 1] = top, top + step.alive[sentence]
    for at in range(first, first + step.chosen[sentence]):
        token = grown.tokens[at, grown.lengths[at] - 1]
        target = beams.finished if token == rules.end else beams.live
        row = (first if token == rules.end else top) + step.places[at]
        _copy_tokens(grown, at, target, row, lane, lanes)
        if lane == 0:
            target.scores[row], target.lengths[row] = grown.scores[at], grown.lengths[at]
            target.pending[row] = grown.pending[at]
            if token != rules.end:
                beams.last[row], beams.parents[row], beams.sentences[row] = token, step.parents[at], sentence


FUNCTIONS = _ban_loops, _ban_stand_ins, forbid, only_choices, choose, _copy_tokens, inherit, settle

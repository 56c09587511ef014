"""A step of beam search: each hypothesis proposes its best next tokens, and each sentence keeps the best."""

import math

import numpy as np

from seq2seq.kernels.beams import NEVER, Step, choose, forbid, inherit, only_choices, settle
from seq2seq.kernels.cpu.lanes import vectors, within
from seq2seq.kernels.cpu.maths import exponentiate, maximum_of_four, rough_log_sum_exp, row_maximum
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import LANES, compiled, flags, inlined, lowest_flag
from seq2seq.kernels.tensors import Array, Beams, Rules

ROUNDING = 0.01  # more than a score's


@inlined
def _insert(token: int, score: float, ids: Array, scores: Array) -> None:
    """Put a token in its place among the best so far. Of equals, the first stays ahead."""
    at = len(ids) - 1
    if score > scores[at]:
        while at > 0 and score > scores[at - 1]:
            ids[at], scores[at] = ids[at - 1], scores[at - 1]
            at -= 1
        ids[at], scores[at] = token, score


@compiled
def _best(logits: Array, first: int, last: int, floor: float, ids: Array, scores: Array) -> None:
    """The best tokens from first to last, of those above the floor. Places that are left over score NEVER."""
    for at in range(len(ids)):
        ids[at], scores[at] = 0, floor
    for start in range(first, last, 4 * LANES):
        if start + 4 * LANES > last or flags(maximum_of_four(logits, start) > scores[-1]):
            some = logits[start : min(last, start + 4 * LANES)]
            for j in vectors(len(some)):
                better = flags(within(j, some[j], NEVER) > scores[-1])
                while better:
                    token = start + j.start + lowest_flag(better)
                    _insert(token, logits[token], ids, scores)
                    better &= better - 1
    for at in range(len(ids)):
        if scores[at] <= np.float32(floor):
            scores[at] = NEVER


@compiled
def propose_row(
    row: int,
    logits: Array,  # [vocabulary]; overwritten
    top: float,  # about the greatest of them
    normaliser: float,
    floor: float,
    beams: Beams,
    rules: Rules,
    unwritable: Array,
    step: Step,
) -> None:
    """Write a hypothesis's best tokens to `step`, but none below the floor, or too far behind its best to be chosen."""
    ids, scores, ending = step.ids[row], step.scores[row], logits[rules.end]
    for at in range(len(unwritable)):
        logits[unwritable[at]] = NEVER
    at_limit = forbid(row, beams, rules, logits)
    floor, reach = NEVER if beams.live.pending[row] else floor, top - (rules.margin + ROUNDING) / rules.scale
    _best(logits, 0, len(logits), max(floor, reach), ids, scores)
    if reach > floor and scores[0] < top:  # the best was struck out, so lesser ones are within reach
        _best(logits, 0, len(logits), floor, ids, scores)
    first, last = only_choices(beams.live.pending[row], at_limit, ending > scores[0], rules)
    if first < last:
        _best(logits, first, last, NEVER, ids, scores)
    for at in range(len(scores)):
        scores[at] = scores[at] * rules.scale - normaliser


@compiled
def propose(
    task: Task,
    logits: Array,  # [rows, vocabulary]; overwritten
    beams: Beams,
    rules: Rules,
    unwritable: Array,
    step: Step,
    scratch: Array,  # [threads, vocabulary]
    leader_ids: Array,  # int32 [threads, beam]: scratch
    leader_scores: Array,  # the best that a sentence's rows have proposed so far, with the rows' own scores
) -> None:
    """A token that could not join those leaders is not proposed, which spares a wide beam most of its sorting."""
    (first, last), leaders = share(task, len(logits), 1), leader_scores[task.worker]
    for row in range(first, last):
        if row == first or beams.sentences[row] != beams.sentences[row - 1]:
            for at in range(len(leaders)):
                leaders[at] = NEVER
        top, normaliser = row_maximum(logits[row]), 0.0
        if rules.normalise and rules.exact:
            shift, mass = exponentiate(logits[row], rules.scale, scratch[task.worker])
            normaliser = shift + math.log(mass)
        elif rules.normalise:
            normaliser = rough_log_sum_exp(logits[row], rules.scale, top)
        floor = (leaders[-1] - beams.live.scores[row] + normaliser - ROUNDING) / rules.scale
        propose_row(row, logits[row], top, normaliser, floor, beams, rules, unwritable, step)
        for at in range(len(leaders)):
            _insert(0, beams.live.scores[row] + step.scores[row, at], leader_ids[task.worker], leaders)


@compiled
def advance(task: Task, beams: Beams, rules: Rules, step: Step, count: Array) -> None:
    """`count` is that of beams.last."""
    for sentence in range(len(beams.spans)):
        choose(sentence, beams, rules, step)
        inherit(sentence, beams, step, 0, 1)
    count[0] = 0
    for sentence in range(len(beams.spans)):
        settle(sentence, count[0], beams, rules, step, 0, 1)
        count[0] += step.alive[sentence]

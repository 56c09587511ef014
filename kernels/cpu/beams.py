"""A step of beam search: each hypothesis proposes its best next tokens, and each sentence keeps the best."""

import math

from seq2seq.kernels.beams import NEVER, Step, choose, forbid, inherit, only_choices, settle
from seq2seq.kernels.cpu.lanes import vectors, within
from seq2seq.kernels.cpu.maths import exponentiate, maximum_of_four
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import LANES, compiled, flags, inlined, lowest_flag
from seq2seq.kernels.tensors import Array, Beams, Rules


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
def _best(logits: Array, first: int, last: int, ids: Array, scores: Array) -> None:
    """The best tokens from first to last."""
    for at in range(len(ids)):
        ids[at], scores[at] = 0, NEVER
    for start in range(first, last, 4 * LANES):
        if start + 4 * LANES > last or flags(maximum_of_four(logits, start) > scores[-1]):
            some = logits[start : min(last, start + 4 * LANES)]
            for j in vectors(len(some)):
                better = flags(within(j, some[j], NEVER) > scores[-1])
                while better:
                    token = start + j.start + lowest_flag(better)
                    _insert(token, logits[token], ids, scores)
                    better &= better - 1


@compiled
def propose(
    task: Task,
    logits: Array,  # [rows, vocabulary]; overwritten
    beams: Beams,
    rules: Rules,
    unwritable: Array,
    step: Step,
    scratch: Array,  # [threads, vocabulary]
) -> None:
    for row in range(*share(task, len(logits), 1)):
        choices, ids, scores, normaliser = logits[row], step.ids[row], step.scores[row], 0.0
        if rules.normalise:
            shift, mass = exponentiate(choices, rules.scale, scratch[task.worker])
            normaliser = shift + math.log(mass)
        ending = choices[rules.end]
        for at in range(len(unwritable)):
            choices[unwritable[at]] = NEVER
        at_limit = forbid(row, beams, rules, choices)
        _best(choices, 0, len(choices), ids, scores)
        first, last = only_choices(beams.live.pending[row], at_limit, ending > scores[0], rules)
        if first < last:
            _best(choices, first, last, ids, scores)
        for at in range(len(scores)):
            scores[at] = scores[at] * rules.scale - normaliser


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

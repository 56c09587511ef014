"""A step of beam search. A block takes a hypothesis while they propose, and then a sentence."""

import numpy as np
from numba import cuda

from seq2seq.kernels.beams import NEVER, Step, choose, forbid, inherit, only_choices, settle
from seq2seq.kernels.cells import ONE, ZERO
from seq2seq.kernels.cuda.blocks import by_block, by_thread, largest, total
from seq2seq.kernels.cuda.intrinsics import inlined
from seq2seq.kernels.cuda.layout import THREADS
from seq2seq.kernels.cuda.loss import by_four, four_logits, normaliser
from seq2seq.kernels.tensors import Array, Beams, Rules


@inlined
def _next_best(logits: Array, ceiling: float, taken: int) -> tuple[float, int]:
    """The best of this thread's tokens that rank below the one last taken. Of equals, the first ranks higher."""
    best, token = NEVER, 0
    for first in by_four(len(logits)):
        four = four_logits(logits, logits[:0], first)
        for at in range(4):
            logit, j = four[at], first + at * THREADS
            if logit > best and (logit < ceiling or (logit == ceiling and j > taken)):
                best, token = logit, j
    return best, token


@inlined
def _best(logits: Array, first: int, scale: float, shift: float, ids: Array, scores: Array) -> float:
    """Write the best of some logits, which start at token `first`, as log-probabilities. Returns the greatest."""
    mine, token = _next_best(logits, -NEVER, -1)
    greatest = largest(mine)
    for at in range(len(ids)):
        best = largest(mine) if at else greatest
        winner = int(-largest(-np.float32(token) if mine == best else NEVER))  # a float32 holds any id exactly
        if cuda.threadIdx.x == 0:
            ids[at], scores[at] = first + winner, best * scale - shift
        if token == winner and mine > NEVER and at + 1 < len(ids):
            mine, token = _next_best(logits, mine, token)
    return greatest


@inlined
def propose(beams: Beams, rules: Rules, unwritable: Array, logits: Array, step: Step) -> None:
    for row in by_block(len(logits)):
        choices, ids, scores = logits[row], step.ids[row], step.scores[row]
        ending, shift = choices[rules.end], normaliser(choices, choices[:0], rules.scale) if rules.normalise else ZERO
        cuda.syncthreads()
        for at in by_thread(len(unwritable)):
            choices[unwritable[at]] = NEVER
        cuda.syncthreads()
        at_limit = largest(ONE if cuda.threadIdx.x == 0 and forbid(row, beams, rules, choices) else ZERO) > ZERO
        would_end = ending > _best(choices, 0, rules.scale, shift, ids, scores)
        first, last = only_choices(beams.live.pending[row], at_limit, would_end, rules)
        if first < last:
            _best(choices[first:last], first, rules.scale, shift, ids, scores)


@inlined
def grow(rules: Rules, beams: Beams, step: Step) -> None:
    for sentence in by_block(len(beams.spans)):
        if cuda.threadIdx.x == 0:
            choose(sentence, beams, rules, step)
        cuda.syncthreads()
        inherit(sentence, beams, step, cuda.threadIdx.x, THREADS)


@inlined
def compact(rules: Rules, step: Step, beams: Beams, count: Array) -> None:
    """`count` is that of beams.last."""
    for sentence in by_block(len(beams.spans)):
        ahead = ZERO
        for other in by_thread(sentence):
            ahead += np.float32(step.alive[other])
        top = int(total(ahead))
        settle(sentence, top, beams, rules, step, cuda.threadIdx.x, THREADS)
        if cuda.threadIdx.x == 0 and sentence == len(beams.spans) - 1:
            count[0] = top + step.alive[sentence]

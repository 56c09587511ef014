"""A step of beam search from a preview of the logits, of which the likely few are made exact."""

import numpy as np

from seq2seq.kernels.beams import NEVER, Step
from seq2seq.kernels.cpu.beams import propose_row
from seq2seq.kernels.cpu.formats import CACHE_LINE, PREVIEW_ROWS, Quantised
from seq2seq.kernels.cpu.lanes import Lanes, load_strided, vectors, within
from seq2seq.kernels.cpu.machine import TILE_ROWS
from seq2seq.kernels.cpu.maths import maximum_of_four, rough_log_sum_exp
from seq2seq.kernels.cpu.products import multiply
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import (
    LANES,
    compiled,
    flags,
    inlined,
    largest,
    lowest_flag,
    maximum,
    minimum,
    prefetch,
    splat,
    total,
)
from seq2seq.kernels.tensors import Array, Beams, Previewed, Rules

WORST_ERROR = 4.5  # of one rough logit against another. With less, searches miss pieces and BLEU falls


@inlined
def _threshold(logits: Array, reach: float) -> float:
    """The logits fall into 16 groups, by their place. About fifty pass the least of the groups' maxima.

    Fewer pass if the others are more than `reach` below the best.
    """
    a = b = c = d = splat(-np.inf)
    for start in range(0, len(logits) - 4 * LANES + 1, 4 * LANES):
        four = load_strided(logits[start:], Lanes(0, LANES), 4)
        a, b, c, d = maximum(a, four[0]), maximum(b, four[1]), maximum(c, four[2]), maximum(d, four[3])
    if LANES >= 8:
        a, b = c, d = maximum(a, c), maximum(b, d)
    if LANES >= 16:
        a = b = c = d = maximum(a, b)
    least = -largest(0 - minimum(minimum(a, b), minimum(c, d)))
    return max(least, largest(maximum(maximum(a, b), maximum(c, d))) - reach)


@inlined
def _exact(output: Previewed, row: int, token: int) -> float:
    x, weight, even, odd = output.x[row], output.weight[token], splat(0), splat(0)
    for j in vectors(len(x)):
        even, odd = odd, even + x[j] * weight[j]
    return total(even + odd) + output.bias[token]


@compiled
def _above(logits: Array, threshold: float, tokens: Array) -> int:
    """Write the tokens whose logits pass the threshold, and return how many."""
    count = 0
    for start in range(0, len(logits), 4 * LANES):
        if start + 4 * LANES > len(logits) or flags(maximum_of_four(logits, start) > threshold):
            some = logits[start : start + 4 * LANES]
            for j in vectors(len(some)):
                passed = flags(within(j, some[j], -np.inf) > threshold)
                while passed:
                    tokens[count] = start + j.start + lowest_flag(passed)
                    passed &= passed - 1
                    count += 1
    return count


@compiled
def _refine(logits: Array, output: Previewed, row: int, pending: int, rules: Rules, candidates: Array) -> float:
    """Make some logits exact, and return about the greatest. `pending` has a bit for each stand-in to be written."""
    top = threshold = _threshold(logits, rules.margin + WORST_ERROR)
    count = _above(logits, threshold, candidates)
    for at in range(count):
        for column in range(0, output.weight.shape[1], CACHE_LINE):
            prefetch(output.weight[candidates[at], column:])
    for at in range(count):
        logits[candidates[at]] = exact = _exact(output, row, candidates[at])
        top = max(top, exact)
    logits[rules.end] = exact = _exact(output, row, rules.end)
    top = max(top, exact)
    while pending:
        token = rules.first_stand_in + lowest_flag(np.int64(pending))
        logits[token] = exact = _exact(output, row, token)
        top = max(top, exact)
        pending &= pending - 1
    return top


@compiled
def propose(
    task: Task,
    output: Previewed,
    beams: Beams,
    rules: Rules,
    unwritable: Array,
    step: Step,
    scratch: Array,  # [threads, PREVIEW_ROWS, vocabulary]
    candidates: Array,  # int32 [threads, vocabulary]
    quantised: Quantised,
) -> None:
    """The logits never leave the cache: each few rows go from product to proposals before the next."""
    first, last = share(task, len(output.codes), TILE_ROWS)
    for start in range(first, last, PREVIEW_ROWS):
        codes = output.codes[start : min(last, start + PREVIEW_ROWS)]
        logits = scratch[task.worker, : len(codes)]
        multiply(codes, output.packed, logits[:0], logits, 0, logits.shape[1], quantised, task.worker)
        for at in range(len(logits)):
            row = start + at
            top = _refine(logits[at], output, row, beams.live.pending[row], rules, candidates[task.worker])
            normaliser = rough_log_sum_exp(logits[at], rules.scale, top) if rules.normalise else 0.0
            propose_row(row, logits[at], top, normaliser, NEVER, beams, rules, unwritable, step)

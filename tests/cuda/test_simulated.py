"""A share of the CPU's tests against the float64 reference, repeated on the simulator. `make gpu` repeats them all."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import environment

CHOSEN = {
    "kernels/test_attention.py": ["forward_and_backward[37-1]"],
    "kernels/test_loss.py": [
        "loss_and_gradient_are_exact_at_a_tiny_grain[shape3-0.1]",
        "two_copies_of_a_batch_are_drawn_together[shape1]",
        "log_probabilities[-500-1029]",
    ],
    "kernels/test_optimisers.py": ["steps_with_and_without_clipping[244]", "a_diverged_gradient_changes_nothing"],
    "kernels/test_products.py": ["typical_rounding_error", "one_program_serves_any_number_of_rows"],
    "kernels/test_recurrence.py": [
        "what_is_absent_counts_as_zeros[d_out-gru]",
        "what_is_absent_counts_as_zeros[initial-peephole]",
        "forward_and_backward[False-7-rnn]",
        "the_formats_that_training_uses[37-auto]",
    ],
    "kernels/test_rows.py": ["look_ups_and_their_gradient[244]", "layer_norm[7-244]"],
    "training/test_shampoo.py": ["a_matrix_without_a_gradient_only_decays"],
    "decoding/test_search.py": ["a_beam_finds_what_greedy_search_misses", "a_narrow_beam_equals_the_textbooks[2-37]"],
}


@pytest.mark.skipif("SEQ2SEQ_TEST_DEVICE" in os.environ, reason="they are being run directly")
def test_operations_equal_the_reference():
    tests = [f"{Path(__file__).parents[1] / file}::test_{name}" for file, names in CHOSEN.items() for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, env=environment(SEQ2SEQ_TEST_DEVICE="simulator"), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

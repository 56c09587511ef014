import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from seq2seq.kernels.cores import available_cores
from seq2seq.training.workspace import MOMENTS
from tests.support import COMMAND, environment
from tests.training.support import checkpoint, contents, only_error, records, running, state

BESIDE_PYTHON = shutil.which("mpiexec", path=Path(sys.executable).parent)
MPIEXEC = os.environ.get("SEQ2SEQ_TEST_MPIEXEC") or BESIDE_PYTHON or shutil.which("mpiexec")
needs_mpi = pytest.mark.skipif(not (find_spec("mpi4py") and MPIEXEC), reason="mpi4py or mpiexec is not installed")


def command_after(code):
    return [sys.executable, "-c", f"{code}\nfrom seq2seq.commands.app import main\nmain()"]


def launch(ranks, arguments, status=0, command=COMMAND):
    done = subprocess.run([MPIEXEC, "-n", str(ranks), *command, *arguments], capture_output=True, env=environment())
    assert (done.returncode, done.stdout) == (status, b""), done.stderr.decode()
    assert b"Traceback" not in done.stderr
    return done


def assert_alike(folder, expected):
    ours, theirs = checkpoint(folder).arrays, checkpoint(expected).arrays
    # int8 rounds a weight's gradient by blocks of tokens, which differ between ranks. Weights move by about 0.02.
    assert np.concatenate([abs(ours[name] - theirs[name]).ravel() for name in theirs if name != MOMENTS]).mean() < 1e-3
    for name in "step", "target_tokens", "valid_loss":
        assert records(folder)[-1][name] == pytest.approx(records(expected)[-1][name], rel=1e-3)


@needs_mpi
def test_two_ranks_match_one_process_and_share_the_cores(arguments, forty_steps, tmp_path):
    messages = launch(2, arguments(tmp_path, max_steps=40, threads=None)).stderr.decode()
    assert messages.count("2 ranks") == messages.count("Validation at step 40") == len(records(tmp_path)) == 1
    assert f", {max(1, available_cores() // 2)} thread" in messages
    assert_alike(tmp_path, forty_steps)


@needs_mpi
def test_with_fine_products_two_ranks_match_closely_in_all_their_state(arguments, fit, tmp_path):
    (config := tmp_path / "fine.toml").write_text('optimiser = "adamw"\nprecision = "16-bit"')
    launch(2, arguments(tmp_path / "two", max_steps=40, config=config))
    ours, theirs = (
        checkpoint(tmp_path / "two").arrays,
        checkpoint(fit(tmp_path / "one", max_steps=40, config=config)).arrays,
    )
    assert np.concatenate([abs(ours[name] - theirs[name]).ravel() for name in theirs]).mean() < 1e-5


@needs_mpi
def test_ranks_resume_exactly(arguments, tmp_path):
    launch(2, arguments(tmp_path / "whole", max_steps=12))
    launch(2, arguments(tmp_path / "broken", max_steps=5))
    launch(2, arguments(tmp_path / "broken", "--resume", max_steps=12))
    assert state(tmp_path / "broken") == state(tmp_path / "whole")


@needs_mpi
def test_more_ranks_than_pairs_in_a_batch(arguments, fit, tmp_path):
    settings = {"max_steps": 5, "batch_tokens": 40, "preset": "sutskever"}
    launch(3, arguments(tmp_path / "three", **settings))
    assert_alike(tmp_path / "three", fit(tmp_path / "one", **settings))


@needs_mpi
def test_ranks_end_together_by_the_clock(arguments, tmp_path):
    launch(2, arguments(tmp_path, max_minutes=0.01))
    assert "bleu" in records(tmp_path)[-1]


def on_rank_1_at_step_17(action):
    return command_after(f"""
import os
from seq2seq.training.learner import Learner
accumulate = Learner.accumulate
def failing(self, sources, targets, step, pairs):
    if step == 17 and pairs.start:
        {action}
    return accumulate(self, sources, targets, step, pairs)
Learner.accumulate = failing""")


@needs_mpi
def test_a_dead_rank_ends_the_job_and_another_number_of_ranks_resumes(arguments, fit, forty_steps, tmp_path):
    command = [*on_rank_1_at_step_17("os.kill(os.getpid(), 9)"), *arguments(tmp_path, max_steps=40)]
    assert subprocess.run([MPIEXEC, "-n", "2", *command, "--checkpoint-minutes=0"], capture_output=True).returncode
    assert checkpoint(tmp_path).progress.step == 16
    assert_alike(fit(tmp_path, resume=True), forty_steps)


@needs_mpi
def test_an_error_on_one_rank_ends_them_all_with_one_message(arguments, tmp_path):
    done = launch(2, arguments(tmp_path, max_steps=40), 1, on_rank_1_at_step_17("raise MemoryError"))
    assert only_error(done) == "error: rank 1 failed: MemoryError"


@needs_mpi
def test_an_error_on_the_leader_does_too(arguments, finished, forty_steps):
    assert "already holds a run" in only_error(launch(2, arguments(finished), 1))
    assert contents(finished) == contents(forty_steps)


@needs_mpi
def test_only_the_leader_reads_the_settings_file(arguments, tmp_path):
    plain, missing = arguments(tmp_path, max_steps=1), arguments(tmp_path, config=tmp_path / "missing.toml")
    assert "missing.toml" in only_error(launch(1, [*missing, ":", "-n", "1", *COMMAND, *plain], 1))
    launch(1, [*plain, ":", "-n", "1", *COMMAND, *missing])


@needs_mpi
def test_a_signal_to_one_rank_saves_and_stops_them_all(arguments, tmp_path):
    launch(2, arguments(tmp_path, max_steps=40), 143, on_rank_1_at_step_17("os.kill(os.getpid(), 15)"))
    assert checkpoint(tmp_path).progress.step == 17


@needs_mpi
def test_a_signal_to_the_launcher_does_too(arguments, tmp_path):
    if b"Open MPI" in subprocess.run([MPIEXEC, "--version"], capture_output=True).stdout:
        pytest.skip("Open MPI kills its ranks within a second")
    with running([MPIEXEC, "-n", "2", *COMMAND, *arguments(tmp_path, max_steps=10**6)], tmp_path) as process:
        os.kill(process.pid, signal.SIGTERM)
        assert process.communicate()[1].count(b"--resume") == 1
    assert process.returncode == 143
    assert checkpoint(tmp_path).progress.step >= 50


@needs_mpi
def test_the_launcher_of_another_mpi_library_is_refused(cli, arguments, tmp_path):
    done = cli(*arguments(tmp_path / "run"), status=1, env={"OMPI_COMM_WORLD_SIZE": "2"})
    assert "started 2 ranks, but MPI sees 1" in only_error(done)


def test_a_launch_without_mpi4py_is_refused(arguments, tmp_path):
    command = [*command_after("import sys; sys.modules['mpi4py'] = None"), *arguments(tmp_path / "run")]
    done = subprocess.run(command, capture_output=True, env=environment(PMI_SIZE="2"))
    assert done.returncode == 1
    assert ".[mpi]" in only_error(done)
    assert not (tmp_path / "run").exists()


@needs_mpi
def test_ranks_train_both_models_of_back_translation(arguments, files, tmp_path):
    done = launch(2, arguments(tmp_path, max_steps=3, target_text=files["target"]))
    assert done.stderr.count(b"2 ranks") == 2

"""How training scales over MPI ranks of one thread each, and where a step's time goes.

python benchmarks/ranks.py train.en train.fr --ranks 1 2

Each job trains the default model on the same batches. The ranks' counts take turns, and the median job counts.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from seq2seq import train
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.training.data_parallel import DataParallel
from seq2seq.training.launcher import join_ranks
from seq2seq.training.learner import Learner
from seq2seq.training.optimisers import REFRESH_EVERY

UNTIMED_STEPS = 2 * REFRESH_EVERY  # until then, Shampoo refreshes its roots more often than in the rest of a run
PARTS = ("gradient", "waiting", "all-reduce", "update")


def job(args: argparse.Namespace) -> None:
    """One rank's work. The leader prints its seconds for each part of a step."""
    seconds, ranks, steps = Counter[str](), join_ranks(), []

    def time_calls(owner: type, method: str, name: str) -> None:
        untimed = getattr(owner, method)

        def timed(*arguments: Any) -> Any:
            began, result = time.perf_counter(), untimed(*arguments)
            if len(steps) >= UNTIMED_STEPS:
                seconds[name] += (time.perf_counter() - began) / args.steps
            return result

        setattr(owner, method, timed)

    time_calls(Learner, "accumulate", "gradient")
    time_calls(Learner, "update", "update")
    time_calls(DataParallel, "accumulate", "waiting")
    time_calls(DataParallel, "update", "all-reduce")
    data = Data([args.source], [args.target])
    train(
        model=args.job,
        source=args.source,
        target=args.target,
        valid_pairs=list(islice(read_pairs(data), 2)),
        max_steps=UNTIMED_STEPS + args.steps,
        batch_tokens=args.batch_tokens,
        threads=1,
        on_step=lambda status: steps.append(time.perf_counter()),
    )
    if ranks.count > 1:
        seconds.subtract({"waiting": seconds["gradient"], "all-reduce": seconds["update"]})
    if not ranks.number:
        print(
            json.dumps(
                {**dict.fromkeys(PARTS, 0), **seconds, "step": (steps[-1] - steps[UNTIMED_STEPS - 1]) / args.steps}
            )
        )


def launch(ranks: int) -> dict[str, float]:
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    with tempfile.TemporaryDirectory() as folder:
        command = [mpiexec, "-n", str(ranks), sys.executable, *sys.argv, "--job", folder]
        done = subprocess.run(command, capture_output=True, text=True)
    return sys.exit(done.stderr) if done.returncode else json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--steps", type=int, default=REFRESH_EVERY)
    parser.add_argument("--batch-tokens", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--job", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.job:
        return job(args)
    rounds = [[launch(ranks) for ranks in args.ranks] for _ in range(args.rounds)]
    medians = [sorted(jobs, key=lambda each: each["step"])[len(jobs) // 2] for jobs in zip(*rounds, strict=True)]
    print(f"| ranks | step | {' | '.join(PARTS)} | speed-up |\n|" + "---:|" * (3 + len(PARTS)))
    for ranks, times in zip(args.ranks, medians, strict=True):
        parts = " | ".join(f"{1000 * times[name]:.1f} ms" for name in ("step", *PARTS))
        print(f"| {ranks} | {parts} | {medians[0]['step'] / times['step']:.2f}× |")


if __name__ == "__main__":
    main()

"""Finding out whether an MPI launcher started this process."""

import os

from seq2seq.errors import Seq2SeqError
from seq2seq.training.ranks import Ranks


def _launched() -> int:
    """How many ranks there are, by the variables of MPICH and Intel MPI, of Open MPI, and of Slurm with PMIx."""
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"]
    if "PMIX_RANK" in os.environ:
        names.append("SLURM_STEP_NUM_TASKS")
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdecimal()), 1)


def join_ranks() -> Ranks:
    if (count := _launched()) < 2:
        return Ranks()
    try:
        from seq2seq.training.mpi import MpiRanks
    except (ImportError, RuntimeError) as error:  # the second is mpi4py finding no MPI library
        raise Seq2SeqError(
            f"started as one of {count} MPI ranks, but MPI cannot be loaded ({str(error).splitlines()[0]}). "
            'In your clone of seq2seq, run: pip install ".[mpi]"'
        ) from error
    return MpiRanks(count)

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from seq2seq.kernels.cuda.memory import Claim, GpuArray
from seq2seq.kernels.cuda.ordering import access_of, waits_of

CELLS, ARRAY = np.arange(24).reshape(4, 6), GpuArray.at(4096, (4, 6), np.float32, Claim())
cuts = st.builds(slice, st.integers(0, 6), st.integers(0, 6))
views = st.tuples(cuts, cuts) | st.tuples(st.integers(-4, 3), cuts)


@settings(derandomize=True, deadline=None)
@given(views)
def test_views_lie_where_numpys_do(index):
    ours, theirs = ARRAY[index], CELLS[index]
    assert ours.shape == theirs.shape
    for place in np.ndindex(theirs.shape):
        assert ours.address + np.dot(place, ours.strides) == ARRAY.address + 4 * theirs[place]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(views, views), max_size=8))
def test_launches_that_conflict_are_ordered(launches):
    ancestors = []
    for at, waits in enumerate(waits_of([access_of((ARRAY[read],), (ARRAY[written],)) for read, written in launches])):
        ancestors.append(set(waits).union(*(ancestors[each] for each in waits)))
        reads, writes = (set(CELLS[each].flat) for each in launches[at])
        for earlier in range(at):
            their_reads, their_writes = (set(CELLS[each].flat) for each in launches[earlier])
            assert earlier in ancestors[at] or not (writes & their_reads or (reads | writes) & their_writes)


def test_halves_of_an_array_are_written_side_by_side():
    launches = [((), (ARRAY[:, :3],)), ((), (ARRAY[:, 3:],)), ((ARRAY,), ()), ((), (ARRAY,))]
    assert waits_of([access_of(*each) for each in launches]) == [[], [], [1, 0], [2]]

import pytest

from seq2seq.corpora.ragged import Ragged
from seq2seq.model.inputs import SourceInput, TargetInput
from tests.models import DEVICE, architecture


@pytest.mark.parametrize("kind", [SourceInput, TargetInput])
@pytest.mark.parametrize("batch", [[[20] * 4], [[20] * 3] * 3, [[]] * 4], ids=["longest", "tokens", "sentences"])
def test_a_batch_over_the_capacity_never_reaches_a_kernel(kind, batch):
    inputs = kind(DEVICE, architecture(), tokens=9, sentences=3, longest=4)
    inputs.fill(Ragged.of([[20] * 3, [20] * 3, []]))
    with pytest.raises(ValueError, match="capacity"):
        inputs.fill(Ragged.of(batch))

import pytest
import torch

from hfselftrain.backends.batching import in_batches


def test_a_batch_is_halved_until_it_fits_in_memory():
    def run(batch, room):
        sizes.append(len(batch))
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return [-item for item in batch]

    sizes = []
    assert in_batches(range(8), [10] * 8, 1000, lambda batch: run(batch, 3)) == [-item for item in range(8)]
    assert sizes == [8, 4, 2, 2, 2, 2]
    with pytest.raises(torch.OutOfMemoryError):
        in_batches(range(8), [10] * 8, 1000, lambda batch: run(batch, 0))

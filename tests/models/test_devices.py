import pytest
import torch

from roomwright_models.devices import batch_size, batched


def fitting(most, sizes):
    def run(batch):
        sizes.append(len(batch))
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return [-item for item in batch]

    return run


def test_a_batch_that_runs_out_of_memory_is_halved_and_stays_so():
    sizes = []
    assert list(batched(fitting(3, sizes), range(8), 64)) == [(item, -item) for item in range(8)]
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_one_item_that_does_not_fit_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        list(batched(fitting(0, []), range(3), 2))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_batches_fit_the_free_memory():
    device = torch.device("cuda", 0)
    total = torch.cuda.mem_get_info(device)[1]
    assert [batch_size(device, each, on_cpu=3, most=64) for each in (1, total)] == [64, 1]

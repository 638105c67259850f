import numpy as np
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import lists, sampled_from

from storage.index.spill import open_spill_file


@settings(max_examples=25)
@given(lists(arrays(sampled_from(["u1", "i8", "f2"]), array_shapes(max_dims=2, min_side=0, max_side=600)), max_size=4))
def test_arrays_come_back_as_they_went_between_reads_and_writes(originals):
    with open_spill_file() as spill:
        kept = []
        for array in originals:
            kept.append(spill.keep({"backwards": array[::-1]}))
            for page, original in zip(kept[::-1], originals[: len(kept)][::-1], strict=True):
                np.testing.assert_array_equal(page["backwards"], original[::-1], strict=True)

import duckdb
import numpy as np
import pandas as pd
import pytest
import zarr
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from hypothesis.strategies import integers, sampled_from

from bovw.errors import BadIndexError
from storage.index.bundle_writer import write_bundle
from storage.index.bundles import Bundle
from storage.index.store import Store

TYPES = sampled_from(["u1", "u2", "i4", "i8", "f2", "f4"])


@settings(max_examples=25)
@given(arrays(TYPES, array_shapes(min_side=0)), arrays(TYPES, integers(0, 3000)))
def test_arrays_come_back_as_they_went(tmp_path_factory, block, column):
    store = Store(str(tmp_path_factory.mktemp("bundle")))
    write_bundle(store, "b", {"block": block, "table/column": column}, {})
    read = Bundle(store, "b").arrays()
    np.testing.assert_array_equal(read["block"], block, strict=True)
    np.testing.assert_array_equal(read["table/column"], column, strict=True)


@pytest.mark.parametrize("where", ["tmp_path", "minio"])
def test_an_array_in_pieces_is_stored_and_fetched_whole(request, where):
    store, whole = Store(str(request.getfixturevalue(where))), np.arange(3_000_000).reshape(-1, 2)
    write_bundle(store, "b", {"long": iter([whole[:0], *np.array_split(whole, 7)]), "none": iter([whole[:0]])}, {})
    assert not Bundle(store, "b").damaged_files()
    with Bundle(store, "b").checked() as local:
        for read in (local.arrays(), Bundle(store, "b").arrays()):
            np.testing.assert_array_equal(read["long"], whole, strict=True)
            assert read["none"].shape == (0, 2)
    store.delete(["b/arrays.zarr/long/c/0/0"])
    with pytest.raises(BadIndexError, match="long/c/0/0"), Bundle(store, "b").checked():
        pass


def test_a_file_cut_short_is_named(tmp_path):
    write_bundle(Store(str(tmp_path)), "b", {"table/column": np.arange(9)}, {})
    (tmp_path / "b/table.parquet").write_bytes(b"PAR1")
    with pytest.raises(BadIndexError, match=r"b/table\.parquet"):
        Bundle(Store(str(tmp_path)), "b").arrays()


def test_other_tools_read_every_part(demo_folder, demo):
    for file in (demo_folder / "index").rglob("*.parquet"):
        assert len(pd.read_parquet(file)) == duckdb.read_parquet(str(file)).shape[0]
    shard = demo.view.catalogue.shards[0]
    group = zarr.open(demo_folder / "index" / shard.bundle.folder / "arrays.zarr", mode="r")
    np.testing.assert_array_equal(group["codes"][:], shard.bundle.arrays()["codes"])

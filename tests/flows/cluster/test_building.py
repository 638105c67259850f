import tracemalloc

import numpy as np
from distributed import Client

from flows.cluster.building import build_shard
from flows.cluster.jobs import StoredBook, Target
from tests.support import write_book


def test_building_a_shard_holds_its_postings_but_not_its_frames(demo_copy):
    catalogue = demo_copy.view.catalogue
    snapshot, shard = catalogue.snapshot, catalogue.shards[0]
    target = Target(catalogue.store, snapshot.method, snapshot.encoder)

    def peak(copies):
        books = [StoredBook(shard.name, row) for row in range(len(shard.books))] * copies
        tracemalloc.start()
        try:
            build_shard(target, snapshot.vocabulary, books)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # loads the code
    assert peak(40) - peak(20) < 0.5 * 20 * shard.bundle.size


def test_a_vocabulary_is_the_same_when_its_branches_are_trained_on_workers(ingest, cluster, tmp_path):
    def spread_above(samples):
        from bovw.index import vocabulary

        usual, vocabulary._WORTH_SPREADING = vocabulary._WORTH_SPREADING, samples
        return usual

    book = write_book(tmp_path / "book", "elephant", "tiger")
    alone = ingest(book, index=tmp_path / "alone").view.catalogue.vocabulary.arrays()
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        usual = max(client.run(spread_above, 0).values())
        try:
            spread = ingest(book, index=tmp_path / "spread").view.catalogue.vocabulary.arrays()
        finally:
            client.run(spread_above, usual)
        tasks = client.run_on_scheduler(lambda dask_scheduler: [str(row[0]) for row in dask_scheduler.transition_log])
    assert any("_each" in task for task in tasks)
    np.testing.assert_equal(spread, alone)

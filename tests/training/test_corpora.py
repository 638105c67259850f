from tests.support import ROOT, shared
from training.corpora import load_corpora


def test_the_model_card_credits_every_corpus_at_its_commit():
    card = (ROOT / "docs" / "model-card.md").read_text()
    for corpus in load_corpora():
        assert all(fact in card for fact in (corpus.repository, corpus.commit[:10], corpus.credit))


def test_no_corpus_is_a_source_of_the_measured_sets():
    sources = " ".join(path.read_text() for path in shared("data").glob("*/SOURCE.md")).lower()
    assert [corpus.repository for corpus in load_corpora() if corpus.repository.lower() in sources] == []

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import tagtopics as tt

WORDS = [f"{theme}{number}" for theme in "abc" for number in range(4)]


@pytest.fixture(scope="module")
def model(themed):
    return tt.CorrLDA(3, n_sweeps=60).fit(themed().replace(words=WORDS))


def test_top_words_are_named_and_in_order(model):
    table = model.top_words(4)
    assert sorted(table.groupby("topic").word.agg(sorted)) == [WORDS[:4], WORDS[4:8], WORDS[8:]]
    assert table.probability.tolist() == np.sort(model.components_)[:, :-5:-1].ravel().tolist()
    assert len(model.top_words(100)) == 36


def test_coherence_is_npmi(model):
    first, second = (WORDS.index(word) for word in model.top_words(2).word[:2])
    counts = np.zeros((10, 12), int)
    counts[:4, first], counts[1:6, second] = 7, 1
    np.testing.assert_allclose(model.coherence(counts, top=2), [np.log(0.3 / (0.4 * 0.5)) / -np.log(0.3), -1, -1])
    assert model.coherence(np.ones((2, 12)), top=2).tolist() == [1, 1, 1]


def test_a_recognisers_categories_share_their_topics(themed):
    model = tt.SLDA(3, n_sweeps=10).fit(themed())
    assert model.top_words(1, "FARM").probability.tolist() == model.components_[2].max(1).tolist()
    assert model.top_words(1).equals(model.top_words(1, "alps"))
    earlier = tt.load(Path(__file__).parents[1] / "fixtures" / "v1-ssrtm.npz")
    with pytest.raises(tt.InputError, match="Each category has topics of its own"):
        earlier.coherence()


def test_a_pipeline_keeps_names(themed):
    counts = pd.DataFrame(themed().counts.toarray(), index=range(100, 160), columns=WORDS)
    pipeline = sklearn.clone(make_pipeline(tt.LDA(3, n_sweeps=4), StandardScaler()).set_output(transform="pandas"))
    found = pipeline.fit_transform(counts)
    assert found.columns.tolist() == pipeline.get_feature_names_out().tolist() == ["lda0", "lda1", "lda2"]
    assert found.index.equals(counts.index)
    assert pipeline[0].feature_names_in_.tolist() == WORDS
    assert not hasattr(tt.LDA(3, n_sweeps=4).fit(counts.values), "feature_names_in_")


def test_dataframes_as_output_leave_other_answers_alone(model, themed):
    unseen = themed(6, seed=1)

    def answers():
        return model.annotate(unseen), model.refine(unseen), model.search(unseen[:1]), model.tag_probabilities(unseen)

    *tables, probabilities = answers()
    with sklearn.config_context(transform_output="pandas"):
        assert model.transform(unseen).index.tolist() == unseen.names
        *again, same = answers()
    assert all(map(pd.DataFrame.equals, tables, again, strict=True))
    assert isinstance(same, np.ndarray)
    np.testing.assert_array_equal(same, probabilities)


@pytest.mark.parametrize("check", ["transformer_get_feature_names_out_pandas", "set_output_transform_pandas"])
def test_scikit_learns_checks_of_names(check):
    getattr(estimator_checks, f"check_{check}")("LDA", tt.LDA(3, n_sweeps=4))

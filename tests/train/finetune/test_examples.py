import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scenecol.models.heads import OUTSIDE, MlpHead, PreparedFilm
from scenecol.models.similarity_head import SimilarityHead
from scenecol.train.finetune.examples import LabelledFilm

HEADS = st.sampled_from([SimilarityHead(), MlpHead({"look": 1}, hidden=[1])])


@given(HEADS, st.lists(st.booleans(), min_size=1, max_size=200), st.booleans(), st.integers(0, 99))
def test_however_a_film_is_re_edited_a_target_says_whether_two_shots_share_a_scene(
    head, boundaries, augment, seed
):
    film = LabelledFilm(PreparedFilm(None, len(boundaries) + 1, ["a", "b"]), np.array(boundaries))
    window, targets = film.draw(head, augment, np.random.default_rng(seed))
    before = window.shots[head.context - 1 : -head.context]
    after = window.shots[head.context :][: len(before)]
    scenes, known = np.cumsum([0, *boundaries]), ~np.isnan(targets)
    assert known.any() and window.modalities
    assert (known == ((before != OUTSIDE) & (after != OUTSIDE))).all()
    assert (targets[known] == (scenes[before] != scenes[after])[known]).all()


def test_an_unmarked_cut_of_a_partly_labelled_film_is_not_taught_as_no_boundary():
    prepared = PreparedFilm(None, 4, ["a"])
    film = LabelledFilm(prepared, np.array([True, False, False]), np.array([0.2, 0.9, 0.1]))
    for seed in range(8):
        window, targets = film.draw(SimilarityHead(), True, np.random.default_rng(seed))
        assert targets[:3][:: -1 if window.backwards else 1].tolist() == [1, 0.9, 0.1]

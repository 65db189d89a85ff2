import pytest

from scenecol import Segmenter, Selection
from scenecol.dispatch import segment_inputs, shots_of_inputs
from scenecol.errors import UsageError
from scenecol.models.encoder import ImportedFeatures
from scenecol.models.model import Model
from tests.libraries import feature_library


@pytest.fixture
def library(tmp_path):
    return feature_library(tmp_path / "library", films=2)


def test_a_film_that_lacks_the_models_modality_stops_no_other(library, tmp_path, caplog):
    second = library.film("film-1")
    second.set_features("place", second.features["look"])
    model = Model.load().with_encoders({"place": ImportedFeatures("place", 16)})
    outputs = {"specs": [f"{tmp_path}/{{name}}.json"]}
    assert segment_inputs([library.folder], Segmenter(model), Selection(), outputs) == 1
    assert "film-0: the model reads the imported features 'place'" in caplog.text
    assert [path.name for path in tmp_path.glob("*.json")] == ["film-1.json"]


def test_a_library_is_not_passed_off_as_another_detectors_work(library):
    inputs, outputs = [library.folder], {"specs": []}
    assert shots_of_inputs(inputs, outputs, "learned", cache=False) == 0
    with pytest.raises(UsageError, match="is a library"):
        shots_of_inputs(inputs, outputs, "pixel", cache=False)
    for option in ({"detector": "pixel"}, {"shots": "list.txt"}):
        with pytest.raises(UsageError, match="is a library"):
            segment_inputs(inputs, Segmenter(), Selection(), outputs, **option)

from xml.etree import ElementTree

from tests.formats.samples import scenes_at, shots_at


def test_the_picture_has_a_block_for_each_scene_and_titles_stay_text():
    film = scenes_at([75], ["<script>", "B"], scores=(0.9,), source="a&b\x00.mkv")
    root = ElementTree.fromstring(film._repr_svg_())
    assert [block.get("width") for block in root.iterfind("{*}rect")] == ["225.0", "675.0"]
    assert "<script>" in root.itertext()


def test_shots_alone_show_their_cuts():
    [cuts] = ElementTree.fromstring(shots_at()._repr_svg_()).iterfind("{*}path")
    assert cuts.get("d").count("M") == 3

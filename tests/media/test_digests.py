import pytest

from scenecol.media.film import Film
from tests.films import pan, write_film


def digest(path):
    return Film.open(path, digest=True).packets.digests.pictures.hexdigest()


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video", "mpeg4"])
def test_the_digest_is_of_the_pictures_in_any_container(codec, ffmpeg, tmp_path):
    first = write_film(tmp_path / "first.mp4", pan(0, 30, 96, 54), codec=codec)
    other = write_film(
        tmp_path / "other.mp4", [*pan(0, 29, 96, 54), *pan(1, 1, 96, 54)], codec=codec
    )
    copies = [ffmpeg("-i", first, "-c", "copy", tmp_path / name) for name in ("a.mkv", "a.ts")]
    assert set(map(digest, copies)) == {digest(first)} != {digest(other)}

import pytest
import torch

from scenecol.train.pretrain.augment import augment


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_each_shot_gets_its_own_view_and_its_keyframes_share_it():
    shots = torch.randint(256, (3, 32, 32), dtype=torch.uint8).expand(16, 3, -1, -1, -1)
    views = augment(shots, "keyframes", 0)
    assert views.shape == shots.shape and views.min() >= 0 and views.max() < 255.01
    assert torch.allclose(views[:, 0], views[:, 2], atol=0.01)
    assert len(views.unique(dim=0)) == 16


def test_sound_changes_in_gain_and_hides_a_part_of_its_steps_and_bands():
    levels_db = 10 * torch.randn(32, 100, 50)
    change = (augment(levels_db, "log_mel", 0) - levels_db).flatten(1)
    gain = change.median(dim=1, keepdim=True).values
    assert 3 < gain.abs().max() <= 6
    hidden_share = ((change - gain).abs() > 1e-3).float().mean(dim=1)
    assert hidden_share.mean() > 0.1 and hidden_share.max() < 0.4

"""Random views of a whole batch at once, on the device that it lies on."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from scenecol.timeline.material import SourceKind

# Each pair is the range that a value is drawn from. Those for pictures follow MoCo v2.
CROP_AREA = (0.2, 1)
CROP_LOG_ASPECT = (-0.29, 0.29)  # From 3:4 to 4:3.
MIRROR_CHANCE = 0.5

JITTER_CHANCE = 0.8
JITTER = (-0.4, 0.4)
HUE_TURNS = (-0.1, 0.1)
GREY_CHANCE = 0.2
LUMA = (0.299, 0.587, 0.114)

BLUR_CHANCE = 0.5
BLUR_SIGMA_PIXELS = (0.1, 2)  # For a picture of BLUR_HEIGHT_PIXELS.
BLUR_HEIGHT_PIXELS = 224
NO_BLUR_SIGMA_PIXELS = 0.01

GAIN_DB = (-6, 6)
MASK_SHRINK = 5  # A masked run covers up to a fifth of the steps or bands.


def augment(inputs: Tensor, kind: SourceKind, dropout: float) -> Tensor:
    """Change each row of a batch in its own way. `dropout` applies to features alone."""
    if kind == "keyframes":
        return _blur(_recolour(_crop(inputs)))
    if kind == "log_mel":
        return _mask_sound(inputs)
    if not dropout:
        return inputs
    return inputs * (torch.rand_like(inputs) >= dropout)


def _uniform(
    device: torch.device, shape: Sequence[int], bounds: tuple[float, float] = (0, 1)
) -> Tensor:
    return torch.empty(shape, device=device).uniform_(*bounds)


def _crop(shots: Tensor) -> Tensor:
    """Crop and perhaps mirror (batch, keyframes, 3, height, width), a shot's keyframes alike."""
    batch, device = len(shots), shots.device
    area = _uniform(device, (batch, 1), CROP_AREA)
    aspect = _uniform(device, (batch, 1), CROP_LOG_ASPECT).exp()
    # These are (batch, 2), across and down, where the picture runs from -1 to 1.
    extent = (area * torch.cat([aspect, 1 / aspect], dim=1)).sqrt().clamp(max=1)
    centre = _uniform(device, (batch, 2), (-1, 1)) * (1 - extent)
    is_mirrored = _uniform(device, (batch,)) < MIRROR_CHANCE
    extent[:, 0] *= torch.where(is_mirrored, -1, 1)

    stacked = shots.flatten(1, 2).float()
    transform = torch.cat([extent.diag_embed(), centre[..., None]], dim=2)
    grid = F.affine_grid(transform, list(stacked.shape), align_corners=False)
    return F.grid_sample(stacked, grid, padding_mode="border", align_corners=False).view_as(shots)


def _recolour(shots: Tensor) -> Tensor:
    """Jitter brightness, contrast, saturation and hue, or go grey: one colour matrix a shot."""
    device = shots.device
    per_shot = (len(shots), 1, 1)
    is_jittered = _uniform(device, per_shot) < JITTER_CHANCE
    brightness, contrast, saturation = 1 + is_jittered * _uniform(device, (3, *per_shot), JITTER)
    has_colour = _uniform(device, per_shot) >= GREY_CHANCE
    saturation = saturation * has_colour
    angle = is_jittered * _uniform(device, per_shot, HUE_TURNS) * 2 * torch.pi

    # A change of hue is a rotation about the axis of greys, by Rodrigues' formula.
    identity = torch.eye(3, device=device)
    quarter_turn = (identity.roll(1, 0) - identity.roll(1, 1)) / 3**0.5
    hue_matrix = angle.cos() * identity + (1 - angle.cos()) / 3 + angle.sin() * quarter_turn
    # It is built on the device, since copying LUMA there would make the CPU wait for the GPU.
    grey_matrix = sum(weight * row for weight, row in zip(LUMA, identity, strict=True))
    matrix = brightness * contrast * (saturation * hue_matrix + (1 - saturation) * grey_matrix)

    mean_level = shots.mean(dim=(1, 2, 3, 4)).view(per_shot)
    offset = brightness * (1 - contrast) * mean_level
    pixels = matrix[:, None] @ shots.flatten(3)
    return pixels.add_(offset[:, None]).clamp_(0, 255).view_as(shots)


def _blur(shots: Tensor) -> Tensor:
    """Give some of the shots a Gaussian blur, as a matrix product along each axis."""
    batch, _, _, height, width = shots.shape
    per_shot = (batch, 1, 1)
    sigma = _uniform(shots.device, per_shot, BLUR_SIGMA_PIXELS) * height / BLUR_HEIGHT_PIXELS
    is_blurred = _uniform(shots.device, per_shot) < BLUR_CHANCE
    sigma = torch.where(is_blurred, sigma, NO_BLUR_SIGMA_PIXELS)

    rows = shots.flatten(1, 3) @ _blur_matrices(width, sigma).mT
    planes = rows.view(batch, -1, height, width)
    return (_blur_matrices(height, sigma)[:, None] @ planes).view_as(shots)


def _blur_matrices(length: int, sigma: Tensor) -> Tensor:
    """Return (batch, length, length) for (batch, 1, 1) deviations. Each row adds up to 1."""
    positions = torch.arange(length, device=sigma.device)
    distances = (positions[:, None] - positions) / sigma
    return (-0.5 * distances.square()).softmax(dim=2)


def _mask_sound(levels_db: Tensor) -> Tensor:
    """Change the gain of (batch, steps, bands), and hide a run of steps and a run of bands."""
    batch, step_count, band_count = levels_db.shape
    device = levels_db.device
    hidden_steps = _random_runs(device, batch, step_count)
    hidden_bands = _random_runs(device, batch, band_count)
    is_hidden = hidden_steps[:, :, None] | hidden_bands[:, None, :]
    mean_db = levels_db.mean(dim=(1, 2), keepdim=True)
    gain_db = _uniform(device, mean_db.shape, GAIN_DB)
    return torch.where(is_hidden, mean_db, levels_db) + gain_db


def _random_runs(device: torch.device, batch: int, length: int) -> Tensor:
    """Return (batch, length), with one run of True in each row."""
    positions = torch.linspace(0, 1, length, device=device)
    middle, width = _uniform(device, (2, batch, 1))
    return 2 * (positions - middle).abs() < width / MASK_SHRINK

"""Random views of a whole batch at once, on the device that it lies on."""

import torch
from torch import Tensor
from torch.nn import functional as F

LUMA = (0.299, 0.587, 0.114)


def augment(inputs: Tensor, reads: str, dropout: float) -> Tensor:
    """Change each row of an encoder's `inputs` in its own way."""
    if reads == "keyframes":
        return _blur(_recolour(_crop(inputs)))
    if reads == "log_mel":
        return _mask_sound(inputs)
    return inputs * (torch.rand_like(inputs) >= dropout) if dropout else inputs


def _draw(like: Tensor, shape: tuple[int, ...], low: float = 0, high: float = 1) -> Tensor:
    return torch.empty(shape, device=like.device).uniform_(low, high)


def _crop(shots: Tensor) -> Tensor:
    """Crop and perhaps mirror (batch, keyframes, 3, height, width), a shot's keyframes alike."""
    batch = len(shots)
    area, aspect = _draw(shots, (batch, 1), 0.2, 1), _draw(shots, (batch, 1), -0.29, 0.29).exp()
    extent = (area * torch.cat([aspect, 1 / aspect], dim=1)).sqrt().clamp(max=1)
    centre = _draw(shots, (batch, 2), -1, 1) * (1 - extent)
    extent[:, 0] *= torch.where(_draw(shots, (batch,)) < 0.5, -1, 1)
    stacked = shots.flatten(1, 2).float()
    transform = torch.cat([extent.diag_embed(), centre[..., None]], dim=2)
    grid = F.affine_grid(transform, list(stacked.shape), align_corners=False)
    return F.grid_sample(stacked, grid, padding_mode="border", align_corners=False).view_as(shots)


def _recolour(shots: Tensor) -> Tensor:
    """Jitter brightness, contrast, saturation and hue, or go grey: one colour matrix a shot."""
    batch, identity = len(shots), torch.eye(3, device=shots.device)
    jittered = _draw(shots, (batch, 1, 1)) < 0.8
    brightness, contrast, saturation = 1 + jittered * _draw(shots, (3, batch, 1, 1), -0.4, 0.4)
    saturation = saturation * (_draw(shots, (batch, 1, 1)) >= 0.2)
    angle = jittered * _draw(shots, (batch, 1, 1), -0.1, 0.1) * 2 * torch.pi
    quarter_turn = (identity.roll(1, 0) - identity.roll(1, 1)) / 3**0.5
    hue = angle.cos() * identity + (1 - angle.cos()) / 3 + angle.sin() * quarter_turn
    grey = sum(weight * row for weight, row in zip(LUMA, identity, strict=True))
    matrix = brightness * contrast * (saturation * hue + (1 - saturation) * grey)
    offset = brightness * (1 - contrast) * shots.mean(dim=(1, 2, 3, 4))[:, None, None]
    pixels = matrix[:, None] @ shots.flatten(3)
    return pixels.add_(offset[:, None]).clamp_(0, 255).view_as(shots)


def _blur(shots: Tensor) -> Tensor:
    """Give half of the shots a Gaussian blur, as a matrix product along each axis."""
    batch, size = len(shots), shots.shape[-2:]
    sigma = _draw(shots, (batch, 1, 1, 1, 1), 0.1, 2) * size[0] / 224
    sigma = torch.where(_draw(shots, sigma.shape) < 0.5, sigma, 0.01)

    def smoothing(length: int) -> Tensor:
        at = torch.arange(length, device=shots.device)
        return (-0.5 * ((at[:, None] - at) / sigma[:, 0, 0]).square()).softmax(dim=2)

    across = (shots.flatten(1, 3) @ smoothing(size[1]).mT).view(batch, -1, *size)
    return (smoothing(size[0])[:, None] @ across).view_as(shots)


def _mask_sound(decibels: Tensor) -> Tensor:
    """Change the gain of (batch, steps, bands), and hide a stretch of time and one of bands."""

    def stretch(length: int) -> Tensor:
        at = torch.linspace(0, 1, length, device=decibels.device)
        middle, reach = _draw(decibels, (2, len(decibels), 1))
        return (at - middle).abs() < reach / 10

    hidden = stretch(decibels.shape[1])[:, :, None] | stretch(decibels.shape[2])[:, None]
    level = decibels.mean(dim=(1, 2), keepdim=True)
    return torch.where(hidden, level, decibels) + _draw(decibels, level.shape, -6, 6)

"""DINOv2-S, run straight from timm's weights.

Importing timm takes longer than embedding a ten-minute film, so the default backbone does without
it. A test holds the output to timm's.
"""

import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

PATCH_PIXELS = 14
BLOCKS = 12
ATTENTION_HEADS = 6


class Dinov2(nn.Module):
    """With fewer `blocks` it stops early, where it describes a place more than what is in it."""

    def __init__(
        self, weights: Path, size: tuple[int, int], device: torch.device, blocks: int = BLOCKS
    ) -> None:
        super().__init__()
        self.blocks = [f"blocks.{number}" for number in range(blocks)]
        self.last_norm = "norm" if blocks == BLOCKS else f"blocks.{blocks}.norm1"
        stored = load_file(weights)
        positions = stored["pos_embed"]  # The class token's comes first, then the patches'.
        stored["cls_token"] = stored["cls_token"] + positions[:, :1]
        stored["pos_embed"] = _resize_positions(positions[:, 1:], size)
        self.weights = {name: tensor.to(device) for name, tensor in stored.items()}

    def forward(self, pictures: Tensor) -> Tensor:
        """Map (batch, 3, height, width) to the class token, (batch, 384)."""
        patches = F.conv2d(pictures, *self._layer("patch_embed.proj"), stride=PATCH_PIXELS)
        patch_tokens = patches.flatten(2).mT + self.weights["pos_embed"]
        class_token = self.weights["cls_token"].expand(len(pictures), -1, -1)
        tokens = torch.cat([class_token, patch_tokens], dim=1)
        for block in self.blocks:
            tokens = self._attend(tokens, block)
            tokens = self._feed_forward(tokens, block)
        return self._norm(tokens[:, 0], self.last_norm)

    def _attend(self, tokens: Tensor, block: str) -> Tensor:
        normed = self._norm(tokens, f"{block}.norm1")
        projected = self._linear(normed, f"{block}.attn.qkv").unflatten(2, (3, ATTENTION_HEADS, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # Each is (batch, heads, tokens, dim).
        if block == self.blocks[-1]:  # Only the class token is read after the last block.
            tokens = tokens[:, :1]
            query = query[:, :, :1]
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        update = self._linear(attended, f"{block}.attn.proj")
        return tokens.addcmul(update, self.weights[f"{block}.ls1.gamma"])

    def _feed_forward(self, tokens: Tensor, block: str) -> Tensor:
        normed = self._norm(tokens, f"{block}.norm2")
        hidden = F.gelu(self._linear(normed, f"{block}.mlp.fc1"))
        update = self._linear(hidden, f"{block}.mlp.fc2")
        return tokens.addcmul(update, self.weights[f"{block}.ls2.gamma"])

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return F.linear(tokens, *self._layer(name))

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[-1:], *self._layer(name), eps=1e-6)


def _resize_positions(positions: Tensor, size: tuple[int, int]) -> Tensor:
    """Fit (1, patches, dim) position embeddings of a square picture to one of `size` pixels."""
    side = math.isqrt(positions.shape[1])
    grid = positions.unflatten(1, (side, side)).permute(0, 3, 1, 2)
    patch_counts = (size[0] // PATCH_PIXELS, size[1] // PATCH_PIXELS)
    grid = F.interpolate(grid, patch_counts, mode="bicubic", antialias=True)
    return grid.flatten(2).mT

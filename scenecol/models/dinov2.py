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

PATCH = 14
BLOCKS = 12
HEADS = 6


class Dinov2(nn.Module):
    """With fewer `blocks` it stops early, where it describes a place more than what is in it."""

    def __init__(
        self, weights: Path, size: tuple[int, int], device: torch.device, blocks: int = BLOCKS
    ) -> None:
        super().__init__()
        self.blocks = [f"blocks.{number}." for number in range(blocks)]
        self.last_norm = "norm" if blocks == BLOCKS else f"blocks.{blocks}.norm1"
        stored = load_file(weights)
        positions = stored["pos_embed"]
        stored["cls_token"] = stored["cls_token"] + positions[:, :1]
        side = math.isqrt(positions.shape[1] - 1)
        grid = positions[:, 1:].unflatten(1, (side, side)).permute(0, 3, 1, 2)
        patches = (size[0] // PATCH, size[1] // PATCH)
        grid = F.interpolate(grid, patches, mode="bicubic", antialias=True)
        stored["pos_embed"] = grid.flatten(2).mT
        self.weights = {name: tensor.to(device) for name, tensor in stored.items()}

    def forward(self, pictures: Tensor) -> Tensor:
        """Map (batch, 3, height, width) to the class token, (batch, 384)."""
        patches = F.conv2d(pictures, *self._layer("patch_embed.proj"), stride=PATCH).flatten(2).mT
        summary = self.weights["cls_token"].expand(len(pictures), -1, -1)
        tokens = torch.cat([summary, patches + self.weights["pos_embed"]], dim=1)
        for block in self.blocks:
            qkv = F.linear(self._norm(tokens, block + "norm1"), *self._layer(block + "attn.qkv"))
            query, key, value = qkv.unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            if block == self.blocks[-1]:  # Nothing reads the patches again.
                tokens, query = tokens[:, :1], query[:, :, :1]
            mixed = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            mixed = F.linear(mixed, *self._layer(block + "attn.proj"))
            tokens = tokens.addcmul(mixed, self.weights[block + "ls1.gamma"])
            hidden = F.linear(self._norm(tokens, block + "norm2"), *self._layer(block + "mlp.fc1"))
            hidden = F.linear(F.gelu(hidden), *self._layer(block + "mlp.fc2"))
            tokens = tokens.addcmul(hidden, self.weights[block + "ls2.gamma"])
        return self._norm(tokens[:, 0], self.last_norm)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _norm(self, tokens: Tensor, name: str) -> Tensor:
        return F.layer_norm(tokens, tokens.shape[-1:], *self._layer(name), eps=1e-6)

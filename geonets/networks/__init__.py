"""Networks, layers and losses: `nn.Module`s that are independent of the table and training code.

A member is one network of an ensemble. Dispatch overhead dominates for networks this small, so every weight has a
leading member axis and all members run in one batched matrix product. Members are independent of each other.
"""

from geonets.networks.losses import HalfSquaredError
from geonets.networks.pyramid import BPNetwork, Pyramid

__all__ = ["BPNetwork", "HalfSquaredError", "Pyramid"]

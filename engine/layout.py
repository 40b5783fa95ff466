"""How a model is laid out on the hardware."""

from dataclasses import dataclass
from typing import Literal

# Positions of a prompt that go through the blocks together. On a CPU, few enough to stay in its cache.
FRAME_POSITIONS = {"cpu": 768, "cuda": 4096}
LARGEST_BLOCK = {"cpu": 256, "cuda": 1024}  # products are at full speed by then


@dataclass(frozen=True)
class Layout:
    device: Literal["cpu", "cuda"]
    dtype: Literal["float32", "bfloat16"]
    shards: int
    groups: int
    threads: int  # of each shard
    cpus: float  # reserved for each shard; below its threads where shards outnumber cores
    memory: int  # bytes that each shard may use

"""The work in a window, and how fast this hardware could do it."""

import time
from collections.abc import Callable

import torch

from engine.architecture import Architecture
from engine.linear import fast, pack


def best_seconds(work: Callable[[], object], device: torch.device, repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        torch.get_device_module(device).synchronize()
        start = time.perf_counter()
        work()
        torch.get_device_module(device).synchronize()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@torch.inference_mode()
def rates(shape: Architecture, rows: int, dtype: torch.dtype, device: torch.device) -> dict[str, float]:
    """FLOP/s of bare products: on the model's own matrices with `rows` rows, and at best, on a large square one."""
    width, attention, hidden = shape.width, shape.heads * shape.head_size, shape.intermediate
    block = [(attention + 2 * shape.kv_heads * shape.head_size, width), (width, attention), (2 * hidden, width)]
    block.append((width, hidden))

    def rate(sizes: list[tuple[int, int]], rows: int) -> float:
        pairs = [
            (torch.randn(rows, inner, device=device).to(dtype), pack(torch.randn(out, inner, device=device).to(dtype)))
            for out, inner in sizes
        ]
        seconds = best_seconds(lambda: [fast(*pair) for pair in pairs], device, 12)
        return 2 * rows * sum(out * inner for out, inner in sizes) / seconds

    # Enough blocks to overflow the caches, as the model does; and the head's share of rows beside them.
    blocks = min(shape.blocks, 1 + 10**8 // shape.block_weights)
    head = shape.vocabulary * blocks // shape.blocks // 64 * 64
    side = 2048 if device.type == "cpu" else 8192
    return {"matrix_rate": rate([*block * blocks, (head, width)], rows), "peak_rate": rate([(side, side)], side)}

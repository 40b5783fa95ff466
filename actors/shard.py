"""One rank of a shard group: a thin actor around an Engine."""

import os
import socket
from datetime import timedelta
from typing import Any

import ray

from engine.allocator import keep_freed_memory
from engine.checkpoint import Checkpoint
from engine.layout import Layout


def patience() -> float:
    """Seconds that a group may be silent before it counts as hung."""
    return float(os.environ.get("MINDLOOP_PATIENCE", 900))


@ray.remote
class Shard:
    """torch is imported inside the methods, so that the actors that only hold handles never load it."""

    def listen(self) -> tuple[str, int]:
        """Rank 0 opens the group's meeting point, on this node's address alone."""
        self.socket = socket.create_server((ray.util.get_node_ip_address(), 0))
        return self.socket.getsockname()

    def load(self, checkpoint: Checkpoint, layout: Layout, rank: int, meeting: Any, listener: Any, wait: float) -> None:
        import torch
        import torch.distributed as dist

        from engine.decoder import Decoder
        from engine.engine import Engine
        from engine.parallel import Ranks
        from engine.weights import stored_weights

        keep_freed_memory()
        torch.set_num_threads(layout.threads)
        device, ranks = torch.device(layout.device), Ranks(rank, layout.shards)  # Ray shows a shard only its own GPU
        weights = stored_weights(checkpoint.weight_files())
        decoder = Decoder(checkpoint.architecture, weights, getattr(torch, layout.dtype), device, ranks)
        if ranks.size > 1:
            # Another node may still be downloading, so meeting may take much longer than a collective.
            (host, port), listening = meeting, self.socket.detach() if rank == 0 else None
            store = dist.TCPStore(
                host, port, ranks.size, rank == 0, timedelta(seconds=8 * wait), master_listen_fd=listening
            )
            backend = "gloo" if device.type == "cpu" else "nccl"
            timeout = timedelta(seconds=wait)
            dist.init_process_group(backend, store=store, rank=rank, world_size=ranks.size, timeout=timeout)
        self.engine = Engine(decoder, listener) if rank == 0 else Engine(decoder)

    def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self.engine, method)(*arguments)
        return result if self.engine.decoder.ranks.rank == 0 else None

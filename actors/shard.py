"""One rank of a shard group: a thin actor around an Engine."""

import os
import socket
from datetime import timedelta
from typing import Any, NamedTuple

import psutil
import ray

from actors.shipping import Shipment
from engine.allocator import keep_freed_memory
from engine.layout import Layout


def patience() -> float:
    """Seconds that a group may be silent before it counts as hung."""
    return float(os.environ.get("MINDLOOP_PATIENCE", 900))


class Report(NamedTuple):
    """What rank 0 tells the coordinator after each thought."""

    minds: float
    tokens: list[int]
    seconds: dict[str, float]  # by phase, since the study was attached
    memory: int


def _interface() -> str:
    """The one that Ray uses. Gloo would go by the host's name, which often stands for loopback."""
    ours = ray.util.get_node_ip_address()
    return next((name for name, bound in psutil.net_if_addrs().items() if ours in [a.address for a in bound]), "")


@ray.remote
class Shard:
    """torch is imported inside the methods, so that the actors that only hold handles never load it."""

    def listen(self) -> tuple[str, int]:
        """Rank 0 opens the group's meeting point, on this node's address alone."""
        self.socket = socket.create_server((ray.util.get_node_ip_address(), 0))
        return self.socket.getsockname()

    def load(self, shipment: Shipment, layout: Layout, rank: int, meeting: Any, listener: Any, wait: float) -> None:
        import torch
        import torch.distributed as dist

        from engine.decoder import Decoder
        from engine.engine import Engine
        from engine.parallel import Ranks
        from engine.weights import stored_weights

        checkpoint = shipment.receive()
        keep_freed_memory()
        torch.set_num_threads(layout.threads)
        device, ranks = torch.device(layout.device), Ranks(rank, layout.shards)  # Ray shows a shard only its own GPU
        weights = stored_weights(checkpoint.weight_files())
        decoder = Decoder(checkpoint.architecture, weights, getattr(torch, layout.dtype), device, ranks)
        if ranks.size > 1:
            # Another node may still be receiving the model, so meeting may take much longer than a collective.
            (host, port), listening = meeting, self.socket.detach() if rank == 0 else None
            store = dist.TCPStore(
                host, port, ranks.size, rank == 0, timedelta(seconds=8 * wait), master_listen_fd=listening
            )
            os.environ["GLOO_SOCKET_IFNAME"] = os.environ.get("GLOO_SOCKET_IFNAME") or _interface()
            backend = "gloo" if device.type == "cpu" else "nccl"
            timeout = timedelta(seconds=wait)
            dist.init_process_group(backend, store=store, rank=rank, world_size=ranks.size, timeout=timeout)
        self.listener = listener
        self.engine = Engine(decoder, self._report) if rank == 0 else Engine(decoder)

    def _report(self, minds: float, tokens: list[int]) -> None:
        memory = self.engine.gpu_bytes() or psutil.Process().memory_info().rss
        self.listener(Report(minds, tokens, self.engine.seconds(), memory))

    def call(self, method: str, *arguments: Any) -> Any:
        result = getattr(self.engine, method)(*arguments)
        return result if self.engine.decoder.ranks.rank == 0 else None

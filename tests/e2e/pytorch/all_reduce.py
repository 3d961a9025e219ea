"""Sums a tensor of each of two processes with gloo, on loopback."""

import json
import os
import socket

import torch
import torch.distributed as dist


def member(rank, port, results):
    store = dist.TCPStore("127.0.0.1", port)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=2)
    tensor = torch.tensor([1.0, 10.0]) * (rank + 1)
    dist.all_reduce(tensor)
    results[rank] = tensor
    dist.destroy_process_group()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # The store listens on every interface unless it is given a socket, which libuv's cannot be.
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    server = dist.TCPStore(
        "127.0.0.1",
        port,
        is_master=True,
        wait_for_workers=False,
        master_listen_fd=listener.detach(),
        use_libuv=False,
    )
    # This strategy goes through libshm and torch_shm_manager.
    torch.multiprocessing.set_sharing_strategy("file_system")
    results = torch.zeros(2, 2).share_memory_()
    torch.multiprocessing.spawn(member, (port, results), nprocs=2)
    print(json.dumps(results.tolist()))

"""Fits y = 3x with data-parallel training. Nothing here is special to clusterrun."""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    dist.init_process_group("gloo")  # Jetsons have no NCCL
    device = f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(dist.get_rank())
    x = torch.randn(256, 1).to(device)
    line = torch.nn.Linear(1, 1).to(device)
    model = DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(100):
        optimizer.zero_grad()
        loss = ((model(x) - 3 * x) ** 2).mean()
        loss.backward()
        optimizer.step()
    if dist.get_rank() == 0:
        ranks = dist.get_world_size()
        print(f"{ranks} ranks: slope {line.weight.item():.2f}, loss {loss.item():.3g}")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

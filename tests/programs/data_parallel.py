"""PyTorch with gloo, for torchrun. Rank 0 waits in `backward` for rank 1, which is slower in `augment`."""
import time

import torch


def augment(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for number in range(1000):
            number *= number


torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 4))
for _ in range(25):
    augment(0.06 if torch.distributed.get_rank() == 1 else 0.005)
    model(torch.ones(8, 16)).sum().backward()

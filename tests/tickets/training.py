"""Data-parallel PyTorch, in which rank 1 prepares its data slowly. Usage: training.py [cured | hang]"""
import sys

import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
rank = distributed.get_rank()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(256, 512))
optimiser = torch.optim.SGD(model.parameters(), .01)


def augment(count):
    total = 0
    for i in range(count):
        total += i * i % 7


def log_loss(loss, step):
    if "hang" in sys.argv and step == 3 and rank == 1:
        distributed.recv(loss, 0)
    else:
        distributed.all_reduce(loss)


for step in range(60):
    augment(550_000 if "cured" in sys.argv else 1_000_000 if rank == 1 else 100_000)
    loss = model(torch.randn(128, 256)).pow(2).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    log_loss(loss.detach().clone(), step)

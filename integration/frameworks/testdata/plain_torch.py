"""A worker with PyTorch, a job's URL and a local rank, and nothing else. It prints its sums."""

import json
import os
import sys
from urllib.request import urlopen

job, local_rank = sys.argv[1:]
with urlopen(f"{job}/assignment?local_rank={local_rank}&wait=90s") as answer:
    me = json.load(answer)
with urlopen(f"{job}/groups?generation={me['generation']}") as answer:
    groups = json.load(answer)["groups"]
os.environ.update({**me["env_defaults"], **me["env"]})

import torch  # noqa: E402 (it reads the environment as it loads)
import torch.distributed as dist  # noqa: E402

dist.init_process_group(me["backend"])
sums = {}
for group in groups:
    if group["group_name"] in {"tp", "pp", "dp"}:
        communicator = dist.new_group(group["global_ranks"])
        if me["rank"] in group["global_ranks"]:
            total = torch.tensor([1 << dist.get_rank()])
            dist.all_reduce(total, group=communicator)
            sums[group["group_name"]] = total.item()
json.dump(sums, sys.stdout)
dist.barrier()
dist.destroy_process_group()

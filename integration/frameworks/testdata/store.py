"""Uses the launcher's store as scripts do. It needs two ranks, and the endpoint's address."""

import multiprocessing
import os
import socket
import sys
import time
from datetime import timedelta
from pathlib import Path

RANK, MASTER = int(os.environ["RANK"]), (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
DIR = Path(os.environ["DIR"])


def await_file(name):
    while not (DIR / name).exists():
        time.sleep(0.01)


def meet(what, first=None, **how):
    """Makes a group, uses it and destroys it. The rank `first` begins before the other."""
    import torch
    import torch.distributed as dist

    if first == RANK:
        (DIR / what).touch()
    elif first is not None:
        await_file(what)
    dist.init_process_group("gloo", rank=RANK, world_size=2, timeout=timedelta(minutes=2), **how)
    total = torch.tensor([RANK + 1])
    dist.all_reduce(total)
    assert total.item() == 3
    store = dist.distributed_c10d._get_default_store()
    dist.barrier()
    dist.destroy_process_group()
    print("met:", what)
    return store


def every_request():
    from torch.distributed import DistStoreError, TCPStore

    store = TCPStore(*MASTER, world_size=2, is_master=RANK == 0, timeout=timedelta(minutes=2))
    k = f"{RANK}-"
    store.set(k + "a", b"x" * (3 << 20))
    store.append(k + "a", "y")
    assert len(store.get(k + "a")) == (3 << 20) + 1
    assert [store.add(k + "n", 5), store.add(k + "n", -7), store.get(k + "n")] == [5, -2, b"-2"]
    tries = [("old", "new"), ("", "one"), ("old", "two"), ("one", "two")]
    assert [store.compare_set(k + "c", *t) for t in tries] == [b"old", b"one", b"one", b"two"]
    store.multi_set([k + "m", k + "e"], ["1", ""])
    assert store.clone().multi_get([k + "e", k + "m"]) == [b"", b"1"]
    assert [store.delete_key(k + "m"), store.delete_key(k + "m")] == [True, False]
    assert [store.check([k + "e"]), store.check([k + "e", k + "m"])] == [True, False]
    assert k + "e" in store.list_keys()
    assert store.num_keys() >= 4
    try:
        store.wait(["never"], timedelta(milliseconds=10))
        raise AssertionError("the wait has ended")
    except DistStoreError:
        pass
    store.queue_push(f"to {1 - RANK}", k)
    assert store.queue_pop(f"to {RANK}") == f"{1 - RANK}-".encode()
    assert store.queue_len(f"to {RANK}") == 0
    store.barrier("both", 2)
    return store


def without_the_hook(private):
    meet("in a child")
    meet("in a child, privately", init_method=private)


def main(endpoint, private):
    if RANK == 0:
        socket.create_connection(MASTER).close()
        socket.create_server(("", MASTER[1])).close()
    meet("first")
    kept = meet("second", first=1)
    meet("third, with the second's store kept", first=1)
    del kept
    meet("privately", init_method=private)
    meet("at the endpoint", init_method=endpoint)
    child = multiprocessing.get_context("spawn").Process(target=without_the_hook, args=(private,))
    child.start()
    child.join()
    assert child.exitcode == 0

    store = every_request()
    if RANK == 0:
        store.set("last", "words")
    else:
        await_file("rank 0 has gone")
        print("rank 0 said:", store.clone().get("last").decode())


if __name__ == "__main__":
    main(*sys.argv[1:])

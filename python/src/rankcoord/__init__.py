"""Tells a distributed training worker its rank, device, environment and groups.

Importing this package imports no framework, so a worker can apply its
environment before PyTorch or a device runtime reads it.
"""

# These two are not in __all__, where `import *` would let them hide the frameworks.
from . import jax as jax
from . import torch as torch
from ._assignment import Assignment, Device, Group, fetch
from ._error import Error
from ._identity import get_parallel_group_info, get_rank_id
from ._mesh import Mesh

__all__ = [
    "Assignment",
    "Device",
    "Error",
    "Group",
    "Mesh",
    "fetch",
    "get_parallel_group_info",
    "get_rank_id",
]

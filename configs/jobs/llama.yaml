# A dense model on 4 nodes of 8 GPUs. Only name and a size are required: the rest
# is here to show the keys, which docs/job-file.md describes.
#
#   coordctl plan configs/jobs/llama.yaml
#   coordctl submit configs/jobs/llama.yaml --wait
name: llama
nodes: 4
spares: 1            # held for the job if one is free, and never waited for

device: gpu          # gpu:0,1 would name indices; the default, auto, picks one kind
procs_per_node: 8    # by default, one for each device
devices_per_proc: 1
device_ids: index    # uuid, for workers in containers
allow_busy: false    # true takes devices that another program is using

select:              # a node must match all of it
  names: gpu[01-08]
  labels:
    pool: a

parallel:            # Megatron's layout; dp takes the rest, 32 / (4 × 2) = 4
  tp: 4
  pp: 2
keep_within:
  tp: node           # wait rather than let a tp group span two nodes

framework: torch
role: trainer        # ROLE_NAME
max_restarts: 3      # by default there is no limit

env:                 # reaches every worker, spelled as it is here
  NCCL_DEBUG: WARN
  CUDA_DEVICE_MAX_CONNECTIONS: 1

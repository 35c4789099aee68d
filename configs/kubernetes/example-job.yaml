# Values for a job on two nodes of 8 GPUs, under the chart's coordinators and agents:
#
#   helm template ./rankcoord -n rankcoord --set image=IMAGE -f example-job.yaml -s templates/job.yaml | kubectl apply -f -
#
# It is applied apart from the release, so that upgrading the service leaves it alone.
job:
  # A job file. Each of its nodes and spares gets one pod, so give its labels to exactly that many nodes.
  spec:
    name: example
    nodes: 2
    procs_per_node: 8
    device: gpu
    select: {labels: {pool: example}}
    parallel: {tp: 4, pp: 2}
  # Your training image, with rankcoord's wheel installed. Unset, it is the chart's.
  # image: registry.example.com/train:1
  # What follows `coordctl work`, such as [train.py, --lr=3e-4].
  command:
    - sh
    - -c
    - echo "rank $RANK of $WORLD_SIZE, GPU $LOCAL_RANK, master $MASTER_ADDR:$MASTER_PORT"
  # A CPU limit sets the workers' threads, and /dev/shm counts towards a memory limit.
  resources:
    # All of the node's: the device plugin would not pick the same few that rankcoord does.
    limits: {nvidia.com/gpu: 8}
  # As in a pod's spec.
  env: []
  volumes: []
  volumeMounts: []

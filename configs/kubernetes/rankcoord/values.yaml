# The Dockerfile's image, in your registry.
image: rankcoord:local
imagePullSecrets: []

# A Secret in the release's namespace, whose key "secret" has what `coordctl secret new` wrote.
secretName: rankcoord

coordd:
  # 3 survive the loss of one, and 5 of two. They form one embedded etcd, so changing the number takes a restore.
  replicas: 3
  storage: 8Gi
  storageClassName: "" # the cluster's default
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  nodeSelector: {}
  tolerations: []
  args: [] # more flags

agent:
  # With NVIDIA's GPU Operator, agents run on the nodes where it found GPUs, under its runtime,
  # and leave a node for as long as it changes the driver or MIG. Without it they run on every node.
  gpuOperator: true
  runtimeClassName: "" # nvidia with the GPU Operator, else the node's default
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  args: [] # more flags

# A job for templates/job.yaml, which is rendered apart from the release: see ../example-job.yaml.
job: {}

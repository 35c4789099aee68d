# A job on two nodes of 8 GPUs. Kubernetes places the pods and rankcoord the
# ranks, so both select by a label that exactly two nodes have:
#
#   kubectl label nodes NODE1 NODE2 pool=example
#   kubectl -n rankcoord rollout restart daemonset/coord-agent
apiVersion: v1
kind: ConfigMap
metadata:
  name: example
  namespace: rankcoord
data:
  job.yaml: |
    name: example
    nodes: 2
    procs_per_node: 8
    device: gpu
    select: {labels: {pool: example}}
    parallel: {tp: 4, pp: 2}
---
# Submitting takes the secret, so it has a pod of its own.
apiVersion: batch/v1
kind: Job
metadata:
  name: example-submit
  namespace: rankcoord
spec:
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      containers:
        - name: submit
          image: rankcoord:local # the Dockerfile's image, in your registry
          command: [coordctl, submit, /job/job.yaml, --coordinator=coordd.rankcoord.svc, --secret-file=/etc/rankcoord/secret]
          volumeMounts:
            - {name: job, mountPath: /job, readOnly: true}
            - {name: secret, mountPath: /etc/rankcoord, readOnly: true}
      volumes:
        - name: job
          configMap: {name: example}
        - name: secret
          secret: {secretName: rankcoord}
---
# One pod on each node, with all of its GPUs: the device plugin would not pick
# the same few that rankcoord does.
apiVersion: batch/v1
kind: Job
metadata:
  name: example-workers
  namespace: rankcoord
spec:
  completions: 2
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      hostNetwork: true # MASTER_ADDR is the address of rank 0's node
      dnsPolicy: ClusterFirstWithHostNet
      nodeSelector: {pool: example}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: workers
          image: rankcoord:local # your training image, with coordctl copied into it
          command:
            - coordctl
            - work
            - --job=example
            # Put train.py and its arguments here.
            - sh
            - -c
            - echo "rank $RANK of $WORLD_SIZE, GPU $LOCAL_RANK, master $MASTER_ADDR:$MASTER_PORT"
          env:
            - {name: COORD_AGENT, value: /run/rankcoord/agent.sock}
          resources:
            limits: {nvidia.com/gpu: 8}
          volumeMounts:
            - {name: socket, mountPath: /run/rankcoord, readOnly: true}
      volumes:
        # The folder, not the socket, which the agent makes anew at each start.
        - name: socket
          hostPath: {path: /run/rankcoord, type: Directory}

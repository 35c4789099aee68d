# `coordctl run` on two nodes of 8 GPUs. It needs JobSet, but no chart, and no privilege:
# the pods meet the "restricted" Pod Security standard.
#
#   coordctl secret new --secret-file ./secret
#   kubectl create secret generic train --from-file=secret=./secret
#   kubectl apply -f jobset.yaml
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: train
spec:
  network:
    enableDNSHostnames: true
    publishNotReadyAddresses: true
  # coordctl restarts failed workers inside their pods. A lost pod may be the one
  # that hosts the job's coordinator, so then JobSet starts them all again.
  failurePolicy: {maxRestarts: 3}
  replicatedJobs:
    - name: node
      template:
        spec:
          completionMode: Indexed
          completions: 2 # as many as --nnodes
          parallelism: 2
          backoffLimit: 0
          template:
            spec:
              restartPolicy: Never
              terminationGracePeriodSeconds: 45 # coordctl gives the workers 30 s
              automountServiceAccountToken: false
              securityContext:
                runAsNonRoot: true
                runAsUser: 65532
                seccompProfile: {type: RuntimeDefault}
              tolerations:
                - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
              containers:
                - name: node
                  image: rankcoord:local # your training image, with rankcoord's wheel installed
                  command:
                    - coordctl
                    - run
                    - --nnodes=2
                    - --nproc-per-node=gpu
                    - --max-restarts=3
                    - --rdzv-backend=c10d
                    - --rdzv-endpoint=train-node-0-0.train:29400 # the first pod
                  # In place of train.py and its arguments.
                  args:
                    - sh
                    - -c
                    - echo "rank $RANK of $WORLD_SIZE, GPU $LOCAL_RANK, master $MASTER_ADDR:$MASTER_PORT"
                  env:
                    - name: COORD_SECRET
                      valueFrom: {secretKeyRef: {name: train, key: secret}}
                  resources:
                    limits: {nvidia.com/gpu: 8}
                  securityContext:
                    allowPrivilegeEscalation: false
                    capabilities: {drop: [ALL]}
                  volumeMounts:
                    - {name: shm, mountPath: /dev/shm}
              volumes:
                # For NCCL and data loaders, which a container's 64 MB would crash.
                - name: shm
                  emptyDir: {medium: Memory}

# The coordinators, which form one embedded etcd.
apiVersion: v1
kind: Service
metadata:
  name: coordd
  namespace: {{ .Release.Namespace | quote }}
spec:
  clusterIP: None
  # None is ready until it has found the others by name.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: coordd}
  ports:
    - {name: api, port: 7470}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: coordd
  namespace: {{ .Release.Namespace | quote }}
spec:
  serviceName: coordd
  replicas: {{ .Values.coordd.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: coordd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: coordd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {{ toJson .Values.coordd.nodeSelector }}
      tolerations: {{ toJson .Values.coordd.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: coordd}
      containers:
        - name: coordd
          image: {{ .Values.image | quote }}
          command:
            - coordd
            - --listen=:7470
            - --peers={{ include "rankcoord.coordinators" . }}
            # Says which of the peers this is, before DNS knows.
            - --advertise=$(POD_NAME).coordd.{{ .Release.Namespace }}.svc
            - --data-dir=/var/lib/rankcoord
            - --log-format=json
          args: {{ toJson .Values.coordd.args }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # Not a flag, so that coordctl finds it too, under kubectl exec.
            - {name: COORD_SECRET_FILE, value: /etc/rankcoord/secret}
          ports:
            - {name: api, containerPort: 7470}
            - {name: etcd-client, containerPort: 7471}
            - {name: etcd-peer, containerPort: 7472}
            - {name: gossip-tcp, containerPort: 7473}
            - {name: gossip-udp, containerPort: 7473, protocol: UDP}
          # No liveness probe: restarting a member that waits for a quorum brings none.
          readinessProbe:
            httpGet: {scheme: HTTPS, port: 7470, path: /readyz}
            periodSeconds: 5
          resources: {{ toJson .Values.coordd.resources }}
          securityContext: {{ include "rankcoord.confined" . }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/rankcoord}
            - {name: secret, mountPath: /etc/rankcoord, readOnly: true}
      volumes:
        - name: secret
          secret:
            secretName: {{ .Values.secretName | quote }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.coordd.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.coordd.storage | quote }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: coordd
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: coordd}

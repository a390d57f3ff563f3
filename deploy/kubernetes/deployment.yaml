apiVersion: apps/v1
kind: Deployment
metadata:
  name: credence
spec:
  replicas: 3 # up to the number of partitions, by which the shards are dealt out
  # Workers whose model settings differ cannot share a store, so a rolling
  # update could stall. Events wait in Kafka while the pods are replaced.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: credence }
  template:
    metadata:
      labels: { app.kubernetes.io/name: credence }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/scheme: https
        prometheus.io/port: "8480"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set CREDENCE_* variables
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: credence }
      containers:
        - name: credence
          image: credence
          args: [serve]
          envFrom:
            - configMapRef: { name: credence }
          env:
            - name: GOMEMLIMIT # under the limit, so that Go collects before the kernel kills
              value: 1500MiB
          ports:
            - { name: https, containerPort: 8480 }
          # For about a million patients. Every worker holds all evidence and
          # patients who audit, so replicas do not lower this: see docs/performance.md.
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: clients, mountPath: /run/credence/clients, readOnly: true }
            - { name: https, mountPath: /run/credence/https, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: clients
          secret: { secretName: credence-clients, defaultMode: 0440 }
        - name: https
          secret: { secretName: credence-https, defaultMode: 0440 }
        - name: tmp
          emptyDir: { medium: Memory, sizeLimit: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: credence
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: credence }

apiVersion: apps/v1
kind: Deployment
metadata:
  name: costatus
  namespace: costatus
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: costatus
  # With no surge, an update also works where each node has room, or a host port, for only one replica.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: costatus
    spec:
      serviceAccountName: costatus
      nodeSelector:
        kubernetes.io/os: linux
      # Preferred, so that a cluster of one node runs both.
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: costatus
      # No runAsUser: the image has a numeric user, and OpenShift assigns its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: costatus
        # What "make image" builds. No image is published: see docs/install.md.
        image: localhost/costatus:0.1.0
        args:
        - run
        - --namespace=$(POD_NAMESPACE)
        - --leader-elect
        - --listen=[::]:9744
        - --bundles=/bundles
        - --log-format=json
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef: {fieldPath: metadata.namespace}
        ports:
        - {name: metrics, containerPort: 9744}
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 5
          timeoutSeconds: 5
        # The requests cover 1,000 configs: see "Sizing" in docs/performance.md. The limit is 512 MiB for the operator
        # and as much for each of four template workers. A CPU limit would delay the Lease's renewals.
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 2560Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: costatus
  namespace: costatus
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: costatus

apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: misspelt}
spec:
  workloads: [{kind: DaemonSet, namespace: shop, name: agent, critcal: false}]
  timeouts: {error: soon}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: unquoted}
spec: {version: 1.10, bundle: {name: app}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: shop}
spec:
  workloads:
  - {kind: Deployment, namespace: shop, name: extra, critical: false}
  - {kind: StatefulSet, namespace: shop, name: absent}
---
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  clusterNetwork: [{cidr: 172.30.0.0/15, hostPrefix: 31}]
  serviceNetwork: [172.30.0.0/16]
---
apiVersion: operator.openshift.io/v1
kind: Network
metadata: {name: cluster}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: dns}
status:
  conditions:
  - {type: Available, status: True, lastTransitionTime: 2020-01-01T00:00:00Z}
  - {type: Degraded, status: "TRUE", reason: NoUpstream, lastTransitionTime: 2020-01-01T00:00:00Z}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: extra, namespace: shop, generation: 1}
spec: {replicas: 1}
status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manifest, namespace: shop}
spec: {replicas: 2}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: rolling, namespace: shop, generation: 2}
spec: {}
status:
  observedGeneration: 2
  desiredNumberScheduled: 3
  currentNumberScheduled: 3
  updatedNumberScheduled: 1
  numberAvailable: 2
  numberReady: 2
  numberMisscheduled: 0
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: held, namespace: shop, generation: 2}
spec: {replicas: 2, updateStrategy: {type: OnDelete}}
status: {observedGeneration: 2, replicas: 2, availableReplicas: 2, currentRevision: a, updateRevision: b}
---
apiVersion: apps/v1
kind: Deploymnet
metadata: {name: typo, namespace: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exported, namespace: shop, uid: u, generation: 1}
status: {observedGeneration: 1, replicas: 5, updatedReplicas: 5, availableReplicas: 1}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: unsure}
status:
  conditions:
  - {type: Available, status: "True", lastTransitionTime: 2020-01-01T00:00:00Z}
  - {type: Degraded, status: Unknown, reason: NoData, lastTransitionTime: 2020-01-01T00:00:00Z}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: old}
status:
  conditions:
  - {type: Available, status: "True", lastTransitionTime: 2020-01-01T00:00:00Z}
  - {type: Failing, status: "True", reason: Broken, message: it uses the original name, lastTransitionTime: 2020-01-01T00:00:00Z}

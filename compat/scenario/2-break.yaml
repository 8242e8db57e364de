# Changes that leave each object with a reason of its own. tests/compat/scenario.rs makes the rest.
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: overlapping}
spec:
  networkType: Example
  clusterNetwork: [{cidr: 172.30.0.0/15, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: unpullable, namespace: watched, labels: {app: unpullable}}
spec:
  selector: {matchLabels: {app: unpullable}}
  template:
    metadata: {labels: {app: unpullable}}
    spec:
      containers: [{name: main, image: "example.invalid/unpullable:missing"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: stuck, namespace: watched, labels: {app: stuck}}
spec:
  selector: {matchLabels: {app: stuck}}
  template:
    metadata: {labels: {app: stuck}}
    spec:
      containers: [{name: main, image: "example.invalid/stuck:2"}]
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: upgrading}
spec:
  version: "2"
  bundle: {name: app, values: {name: upgrading}}
  timeouts: {rollout: 24h}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: held}
spec:
  version: "2"
  bundle: {name: app, values: {name: held}}
  managementState: Unmanaged
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: removing}
spec:
  managementState: Removed
  timeouts: {error: 1s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: removed}
spec:
  managementState: Removed
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: unsafe}
spec:
  version: "1"
  bundle: {name: app, values: {name: unsafe, port: 81}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: dropped}
spec:
  version: "1"
  workloads: [{kind: Deployment, namespace: watched, name: absent}]
  timeouts: {error: 1s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: invalid}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
  timeouts: {error: 0s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: no-network}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
  clusterConfig: {name: absent}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: taken}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: unreadable}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: forbidden, name: agent}]
  timeouts: {error: 1s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: unrendered}
spec:
  bundle: {name: broken}
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: b-taken}
spec:
  parent: {apiVersion: example.com/v1, kind: Database}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.ready}]
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: dropped}
spec:
  parent: {apiVersion: example.com/v1, kind: Database}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.unknown}]
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: invalid}
spec:
  parent: {apiVersion: config.openshift.io/v1, kind: Network}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.ready}]
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: forbidden}
spec:
  parent: {apiVersion: forbidden.example.com/v1, kind: Vault}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.ready}]
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: not-installed}
spec:
  parent: {apiVersion: example.com/v1, kind: Absent}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.ready}]
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata: {name: b-taken, namespace: watched}
spec:
  selector: {matchLabels: {app: gated}}
  conditionType: example.com/open
  waitFor: {selector: {}}
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata: {name: closed, namespace: watched}
spec:
  selector: {matchLabels: {app: gated}}
  conditionType: example.com/closed
  waitFor: {clusterOperator: no-network}
  latch: false
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata: {name: unanswered, namespace: unanswered}
spec:
  selector: {matchLabels: {app: gated}}
  conditionType: example.com/open
  waitFor: {selector: {}}
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata: {name: unwritable, namespace: watched}
spec:
  selector: {matchLabels: {app: unwritable}}
  conditionType: example.com/open
  waitFor: {selector: {}}

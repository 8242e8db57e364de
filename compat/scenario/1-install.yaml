# Components that install and turn healthy.
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  networkType: Example
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
---
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: overlapping}
spec:
  networkType: Example
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: watched, labels: {app: agent}}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: "example.invalid/agent:1"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: watched, labels: {app: db, database: orders}}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: main, image: "example.invalid/db:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: unpullable, namespace: watched, labels: {app: unpullable}}
spec:
  selector: {matchLabels: {app: unpullable}}
  template:
    metadata: {labels: {app: unpullable}}
    spec:
      containers: [{name: main, image: "example.invalid/unpullable:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: stuck, namespace: watched, labels: {app: stuck}}
spec:
  selector: {matchLabels: {app: stuck}}
  template:
    metadata: {labels: {app: stuck}}
    spec:
      containers: [{name: main, image: "example.invalid/stuck:1"}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: short, namespace: watched, labels: {app: short}}
spec:
  replicas: 2
  selector: {matchLabels: {app: short}}
  template:
    metadata: {labels: {app: short}}
    spec:
      containers: [{name: main, image: "example.invalid/short:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: deleted, namespace: watched, labels: {app: deleted}}
spec:
  selector: {matchLabels: {app: deleted}}
  template:
    metadata: {labels: {app: deleted}}
    spec:
      containers: [{name: main, image: "example.invalid/deleted:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gated, namespace: watched, labels: {app: gated}}
spec:
  selector: {matchLabels: {app: gated}}
  template:
    metadata: {labels: {app: gated}}
    spec:
      readinessGates: [{conditionType: example.com/open}, {conditionType: example.com/closed}]
      containers: [{name: main, image: "example.invalid/gated:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unwritable, namespace: watched, labels: {app: unwritable}}
spec:
  selector: {matchLabels: {app: unwritable}}
  template:
    metadata: {labels: {app: unwritable}}
    spec:
      readinessGates: [{conditionType: example.com/open}]
      containers: [{name: main, image: "example.invalid/unwritable:1"}]
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: watched}
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata: {name: taken}
spec: {}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: healthy}
spec:
  managementState: Managed
  version: "1"
  clusterConfig: {kind: Network, name: cluster}
  bundle: {name: app, values: {name: healthy, password: another-example, nested: {list: [1, two]}}}
  workloads:
  - {kind: DaemonSet, namespace: watched, name: agent}
  - {kind: StatefulSet, namespace: watched, selector: {matchExpressions: [{key: app, operator: In, values: [db]}]}}
  - {kind: Deployment, namespace: watched, selector: {matchLabels: {app: absent}}, critical: false}
  timeouts: {error: 90s, outage: 1.5m, rollout: 20m, shortfall: 1h30m}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: upgrading}
spec:
  version: "1"
  bundle: {name: app, values: {name: upgrading}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: held}
spec:
  version: "1"
  bundle: {name: app, values: {name: held}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: removing}
spec:
  version: "1"
  bundle: {name: app, values: {name: removing}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: removed}
spec:
  version: "1"
  bundle: {name: app, values: {name: removed}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: abandoned}
spec:
  version: "1"
  bundle: {name: app, values: {name: abandoned}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: unsafe}
spec:
  version: "1"
  bundle: {name: app, values: {name: unsafe}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: dropped}
spec:
  version: "1"
  bundle: {name: app, values: {name: dropped}}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: bad-network}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
  clusterConfig: {name: overlapping}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: invalid}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: external}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: agent}]
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: failing}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: unpullable}]
  timeouts: {error: 1s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: hung}
spec:
  version: "1"
  workloads: [{kind: DaemonSet, namespace: watched, name: stuck}]
  timeouts: {rollout: 3s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: short}
spec:
  version: "1"
  workloads: [{kind: StatefulSet, namespace: watched, name: short}]
  timeouts: {shortfall: 1s}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: in-grace}
spec:
  version: "1"
  workloads: [{kind: StatefulSet, namespace: watched, name: short}]
  timeouts: {shortfall: 24h}
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: missing}
spec:
  version: "1"
  workloads: [{kind: Deployment, namespace: watched, name: deleted}]
  timeouts: {error: 1s, outage: 1s}
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata: {name: a-working}
spec:
  parent: {apiVersion: example.com/v1, kind: Database}
  children: {kind: StatefulSet, parentLabel: database}
  fields: [{from: status.readyReplicas, to: status.ready}]
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata: {name: a-open, namespace: watched}
spec:
  selector: {matchLabels: {app: gated}}
  conditionType: example.com/open
  waitFor: {selector: {matchLabels: {app: db}}, minReady: 1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: edited, namespace: watched}

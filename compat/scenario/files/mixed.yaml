apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: overlapping}
spec:
  networkType: Example
  clusterNetwork: [{cidr: 172.30.0.0/15, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
---
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: proposed}
spec:
  version: "1"
  bundle: {name: app, values: {name: proposed}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: watched, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, image: "example.invalid/web:1"}]
---
apiVersion: v1
kind: Namespace
metadata: {name: other}

apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: proposed}
spec:
  version: "1"
  bundle: {name: app, values: {name: proposed}}
---
apiVersion: config.openshift.io/v1
kind: Network
metadata: {name: cluster}
spec:
  networkType: Example
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]

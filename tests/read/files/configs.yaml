apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata:
  name: example-network
spec:
  version: 1.2.0
  clusterConfig:
    name: cluster
  bundle:
    name: example-network
    values:
      mtu: 9000
---
apiVersion: config.openshift.io/v1
kind: Network
metadata:
  name: cluster
spec:
  networkType: Example
  clusterNetwork:
  - cidr: 10.128.0.0/14
    hostPrefix: 23
  serviceNetwork:
  - 172.30.0.0/16

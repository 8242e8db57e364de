# Deploys the bundle in the image. It needs rbac-bundle.yaml, and on plain Kubernetes network.yaml.
# The bundle's images do not exist, so on real nodes this ends as Degraded, with the reason PodsFailing.
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata:
  name: example-network
spec:
  version: "1.0"
  clusterConfig: {kind: Network, name: cluster}
  bundle:
    name: example-network
    values: {mtu: 1400}

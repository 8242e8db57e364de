apiVersion: v1
kind: Namespace
metadata:
  name: example-network
  annotations:
    kubernetes.io/description: An example for costatus. Nothing here provides a network.

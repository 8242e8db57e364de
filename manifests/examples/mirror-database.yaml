# `kubectl get databases -n shop` shows the ready replicas of each Database's StatefulSets.
# Apply rbac-mirror.yaml too, and then mirror-orders.yaml for a Database to look at.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: integer, jsonPath: .status.readyReplicas}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status:
            type: object
            properties:
              phase: {type: string}
              readyReplicas: {type: integer}
---
apiVersion: costatus.dev/v1
kind: StatusMirror
metadata:
  name: shop-databases
spec:
  parent: {apiVersion: example.com/v1, kind: Database}
  children: {kind: StatefulSet, parentLabel: database}
  fields:
  - {from: status.readyReplicas, to: status.readyReplicas}

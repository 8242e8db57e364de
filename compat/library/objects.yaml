# What the program expects to find in the cluster, besides the ClusterOperator CRD.
apiVersion: v1
kind: Namespace
metadata: {name: library}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.library.example.com}
spec:
  group: library.example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {ready: {type: integer}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: library}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: main, image: example.invalid/library:1}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: library, labels: {app: db, database: orders}}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: example.invalid/library:1}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: library}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      readinessGates: [{conditionType: example.com/db-ready}]
      containers: [{name: main, image: example.invalid/library:1}]

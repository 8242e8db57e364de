# What the mirror in mirror-database.yaml needs. The label adds it to the operator's role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-mirror-databases
  labels:
    costatus.dev/aggregate-to-operator: "true"
rules:
- apiGroups: [example.com]
  resources: [databases]
  verbs: [list, watch]
- apiGroups: [example.com]
  resources: [databases/status]
  verbs: [patch]

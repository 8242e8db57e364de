# What ReadinessGates need. The label adds it to the operator's role, for every namespace.
# To allow gates in some namespaces only, drop the label and bind this with a RoleBinding in each.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-gates
  labels:
    costatus.dev/aggregate-to-operator: "true"
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]

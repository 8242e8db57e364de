# What the bundle hello needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-hello
  labels:
    costatus.dev/aggregate-to-operator: "true"
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [greeting]
  verbs: [get, create, patch, delete]

# What the bundle example-network needs. Whoever may write a workload may run any pod, so grant this with care.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-example-network
  labels:
    costatus.dev/aggregate-to-operator: "true"
rules:
# To notice edits and deletions. The base role has this for workloads.
- apiGroups: [""]
  resources: [namespaces, configmaps]
  verbs: [list, watch]
# Objects are created by server-side apply, so even "create" can be limited by name.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [example-network]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [network]
  verbs: [get, create, patch, delete]
- apiGroups: [apps]
  resources: [daemonsets]
  resourceNames: [agent]
  verbs: [get, create, patch, delete]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [controller]
  verbs: [get, create, patch, delete]

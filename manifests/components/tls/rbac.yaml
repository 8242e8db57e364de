apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-metrics-auth
rules:
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: costatus-metrics-auth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: costatus-metrics-auth}
subjects:
- {kind: ServiceAccount, name: costatus, namespace: costatus}
---
# Bind this to whoever scrapes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-metrics-reader
rules:
- nonResourceURLs: [/metrics]
  verbs: [get]

# OpenShift admits the pod only with this. Elsewhere it grants nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: costatus-host-network
  namespace: costatus
rules:
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [hostnetwork-v2]
  verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: costatus-host-network
  namespace: costatus
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: costatus-host-network}
subjects:
- {kind: ServiceAccount, name: costatus, namespace: costatus}

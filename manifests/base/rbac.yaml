# docs/permissions.md says what each rule is for.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: costatus
  namespace: costatus
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus
rules:
- apiGroups: [costatus.dev]
  resources: [operatorconfigs, statusmirrors, readinessgates]
  verbs: [get, list, watch]
- apiGroups: [costatus.dev]
  resources: [operatorconfigs/status, statusmirrors/status, readinessgates/status]
  verbs: [update, patch]
- apiGroups: [config.openshift.io]
  resources: [clusteroperators]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [config.openshift.io]
  resources: [clusteroperators/status]
  verbs: [update]
- apiGroups: [config.openshift.io]
  resources: [networks]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods, services, persistentvolumeclaims]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: costatus
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: costatus}
subjects:
- {kind: ServiceAccount, name: costatus, namespace: costatus}
---
# The cluster fills this role with the rules of every ClusterRole that has the label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-aggregated
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      costatus.dev/aggregate-to-operator: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: costatus-aggregated
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: costatus-aggregated}
subjects:
- {kind: ServiceAccount, name: costatus, namespace: costatus}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: costatus
  namespace: costatus
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, delete]
# RBAC can't limit a create by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [costatus]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: costatus
  namespace: costatus
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: costatus}
subjects:
- {kind: ServiceAccount, name: costatus, namespace: costatus}

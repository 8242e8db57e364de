# What a config needs to judge a custom kind in spec.resources. The label adds it to the operator's role.
# To allow that in some namespaces only, drop the label and bind this with a RoleBinding in each.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: costatus-certificates
  labels:
    costatus.dev/aggregate-to-operator: "true"
rules:
- apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [list, watch]

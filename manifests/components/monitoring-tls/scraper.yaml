# An account that can only read metrics, so that Prometheus need not send its own token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: costatus-scraper
  namespace: costatus
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: costatus-scraper
  namespace: costatus
  annotations:
    kubernetes.io/service-account.name: costatus-scraper
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: costatus-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: costatus-metrics-reader}
subjects:
- {kind: ServiceAccount, name: costatus-scraper, namespace: costatus}

# Reports on workloads that exist already, here those of a kubeadm cluster. The base role is enough.
apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata:
  name: cluster-basics
spec:
  workloads:
  - {kind: DaemonSet, namespace: kube-system, name: kube-proxy}
  - kind: Deployment
    namespace: kube-system
    selector:
      matchLabels: {k8s-app: kube-dns}

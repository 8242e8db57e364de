# ClusterOperator and Network for plain Kubernetes. On OpenShift these would overwrite the cluster's own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds.yaml

# Starts before there is a pod network. It needs the ConfigMap api-server, with the keys host and port.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- path: deployment.yaml
- patch: |-
    apiVersion: v1
    kind: Namespace
    metadata:
      name: costatus
      # No lower level admits the host's network. The pod keeps all its other restrictions.
      labels:
        pod-security.kubernetes.io/enforce: privileged
        pod-security.kubernetes.io/warn: privileged

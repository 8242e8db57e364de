# HTTPS from the Secret costatus-tls, and /metrics only for those who may get it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
patches:
- path: deployment.yaml
- target: {kind: Deployment, name: costatus}
  patch: |-
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert=/tls/tls.crt}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-key=/tls/tls.key}
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --metrics-auth}

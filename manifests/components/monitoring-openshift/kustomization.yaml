# ../monitoring for the openshift overlay. It needs monitoring for user-defined projects.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
- ../monitoring-tls
patches:
- target: {kind: ServiceMonitor, name: costatus}
  patch: |-
    - op: replace
      path: /spec/endpoints/0/tlsConfig/ca
      value:
        configMap: {name: openshift-service-ca.crt, key: service-ca.crt}

# The cluster has its own ClusterOperator and Network CRDs, and its service CA issues the certificate.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
components:
- ../../components/tls
patches:
- patch: |-
    apiVersion: v1
    kind: Service
    metadata:
      name: costatus
      namespace: costatus
      annotations:
        service.beta.openshift.io/serving-cert-secret-name: costatus-tls

# Never apply this to OpenShift: it would overwrite the cluster's ClusterOperator and Network CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../base
- ../../crds/openshift-stand-ins

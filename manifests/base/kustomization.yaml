# What both platforms share. Apply one of ../overlays, not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../crds/costatus
- namespace.yaml
- rbac.yaml
- deployment.yaml
- service.yaml
labels:
- pairs:
    app.kubernetes.io/name: costatus

# An install of your own, with your image and a bundle from a ConfigMap. Copy it, and mend the first path.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../overlays/kubernetes # On OpenShift: overlays/openshift
- rbac.yaml

images:
- name: localhost/costatus
  newName: registry.example/you/costatus # Where you pushed it

configMapGenerator:
- name: bundle-hello
  namespace: costatus
  files:
  - hello/greeting.yaml.j2

patches:
- patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: costatus
      namespace: costatus
    spec:
      template:
        spec:
          containers:
          - name: costatus
            volumeMounts:
            - {name: bundle-hello, mountPath: /bundles/hello, readOnly: true}
          volumes:
          - name: bundle-hello
            configMap: {name: bundle-hello}

apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: shop}
spec:
  resources:
  - {apiVersion: example.com/v1, kind: Queue, namespace: shop, selector: {}}
  - {apiVersion: v1, kind: ConfigMap, namespace: shop, name: settings}
  - {apiVersion: v1, kind: Secret, namespace: shop, name: absent}
  - {apiVersion: batch/v1, kind: Job, namespace: shop, name: setup, critical: false}
  health:
  - group: example.com
    kind: Queue
    ready: [{field: status.mode, in: [Open, 1]}]
    failed: [{condition: Jammed, status: True}]
    messageField: status.note

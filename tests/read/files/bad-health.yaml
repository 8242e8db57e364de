apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: shop}
spec:
  resources:
  - {apiVersion: example.com/v1, kind: Queue, namespace: shop, selector: {}}
  health:
  - {group: example.com, ready: [{field: status..mode, in: [Open]}, {field: status.mode, in: []}]}
  - {group: example.org, ignore: false, failed: [{condition: Jammed, reason: Full}]}
  - {group: "", kind: Secret, ready: [{field: data.key, exists: true}]}

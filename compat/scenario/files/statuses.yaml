apiVersion: example.com/v1
kind: Database
metadata: {name: edited, namespace: watched}
status: {phase: Restored}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: absent, namespace: watched}
status: {phase: Restored}

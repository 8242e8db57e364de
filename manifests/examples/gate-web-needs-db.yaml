# The web pods take no traffic until a database pod is ready. Apply rbac-gate.yaml too.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: costatus.dev/v1
kind: ReadinessGate
metadata:
  name: shop-web-needs-db
  namespace: shop
spec:
  selector:
    matchLabels: {app: web}
  conditionType: example.com/db-ready
  waitFor:
    selector:
      matchLabels: {app: db}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      readinessGates:
      - conditionType: example.com/db-ready
      containers:
      - {name: main, image: "example.com/web:1"}

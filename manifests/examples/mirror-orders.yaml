# A Database and its StatefulSet, for the mirror in mirror-database.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: example.com/v1
kind: Database
metadata:
  name: orders
  namespace: shop
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
  namespace: shop
  labels:
    database: orders
spec:
  replicas: 3
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
      - {name: main, image: "example.com/database:1"}

apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: costatus
  namespace: costatus
  labels:
    app.kubernetes.io/name: costatus
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: costatus
  endpoints:
  - port: metrics
    interval: 30s

apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: costatus
  namespace: costatus
spec:
  endpoints:
  - port: metrics
    interval: 30s
    scheme: https
    authorization:
      credentials: {name: costatus-scraper, key: token}
    tlsConfig:
      serverName: costatus.costatus.svc
      ca:
        secret: {name: costatus-tls, key: ca.crt}

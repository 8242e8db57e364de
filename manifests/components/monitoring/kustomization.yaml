# Scraping over plain HTTP, and alerts. It needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- service-monitor.yaml
- alerts.yaml

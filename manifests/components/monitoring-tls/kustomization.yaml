# ../monitoring for an operator with ../tls. The Secret costatus-tls must hold the CA as ca.crt.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
- ../monitoring
resources:
- scraper.yaml
patches:
- path: service-monitor.yaml

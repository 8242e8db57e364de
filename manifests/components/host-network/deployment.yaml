apiVersion: apps/v1
kind: Deployment
metadata:
  name: costatus
  namespace: costatus
spec:
  template:
    spec:
      hostNetwork: true
      # Cluster DNS needs the pod network.
      dnsPolicy: Default
      priorityClassName: system-cluster-critical
      tolerations:
      - {key: node.kubernetes.io/not-ready, operator: Exists}
      - {key: node.kubernetes.io/network-unavailable, operator: Exists}
      - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      - {key: node-role.kubernetes.io/master, operator: Exists}
      containers:
      - name: costatus
        # The address of the Service "kubernetes" may not work yet.
        env:
        - name: KUBERNETES_SERVICE_HOST
          valueFrom:
            configMapKeyRef: {name: api-server, key: host}
        - name: KUBERNETES_SERVICE_PORT
          valueFrom:
            configMapKeyRef: {name: api-server, key: port}

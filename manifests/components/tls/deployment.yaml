apiVersion: apps/v1
kind: Deployment
metadata:
  name: costatus
  namespace: costatus
spec:
  template:
    spec:
      containers:
      - name: costatus
        livenessProbe:
          httpGet: {scheme: HTTPS}
        readinessProbe:
          httpGet: {scheme: HTTPS}
        volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: costatus-tls}

apiVersion: v1
kind: Service
metadata:
  name: costatus
  namespace: costatus
spec:
  selector:
    app.kubernetes.io/name: costatus
  ports:
  - {name: metrics, port: 9744, targetPort: metrics}

apiVersion: costatus.dev/v1
kind: OperatorConfig
metadata: {name: healthy}
spec:
  version: "1"
  bundle: {name: app, values: {name: healthy, port: 81}}

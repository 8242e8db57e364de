kind: Network
spec: a: b

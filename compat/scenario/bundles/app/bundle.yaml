defaults: {port: 80, password: not-a-real-password}
immutable: [port]

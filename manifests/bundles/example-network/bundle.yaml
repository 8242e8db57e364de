# An example, not a network plugin. Its images do not exist, so its pods run only on the
# simulated nodes of the local cluster. Copy it to start a bundle of your own.
defaults:
  mtu: 1400
  tunnelPort: 4789
  agent:
    image: example.invalid/network-agent
  controller:
    image: example.invalid/network-controller
    replicas: 2

# Nodes on different ports could not reach each other during a rollout.
immutable:
- tunnelPort

# Generated from the Rust types by "make manifests". Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroperators.config.openshift.io
spec:
  group: config.openshift.io
  names:
    kind: ClusterOperator
    plural: clusteroperators
    shortNames:
    - co
    singular: clusteroperator
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.versions[?(@.name==\"operator\")].version"
      name: Version
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Available\")].status"
      name: Available
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Progressing\")].status"
      name: Progressing
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Degraded\")].status"
      name: Degraded
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Available\")].lastTransitionTime"
      name: Since
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Says whether one component is working, changing or broken, and why.
        properties:
          spec:
            description: "Empty: a ClusterOperator exists for its status."
            type: object
          status:
            description: The health and version of the component.
            nullable: true
            properties:
              conditions:
                description: Available, Progressing, Degraded, Failing and Upgradeable, and any that others add.
                items:
                  description: One answer about a component, such as whether it is Available.
                  properties:
                    lastTransitionTime:
                      description: When the answer last changed.
                      format: date-time
                      type: string
                    message:
                      description: Every cause, one to a line, for people.
                      type: string
                    reason:
                      description: The leading cause, as one CamelCase word for alerts to group by.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The question that this condition answers.
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              extension:
                description: The owner's own data. costatus keeps its ledger under the key `costatus`.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              relatedObjects:
                description: What `oc adm inspect` collects for this component.
                items:
                  description: An object that helps to debug the component.
                  properties:
                    group:
                      description: Its API group; empty for the core group.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if it has one.
                      nullable: true
                      type: string
                    resource:
                      description: Its resource, in the plural.
                      type: string
                  required:
                  - group
                  - name
                  - resource
                  type: object
                type: array
              versions:
                description: The entry named `operator` is the version that has been rolled out in full.
                items:
                  description: The version of one part of the component.
                  properties:
                    name:
                      description: The part.
                      type: string
                    version:
                      description: Its version.
                      type: string
                  required:
                  - name
                  - version
                  type: object
                type: array
            type: object
        required:
        - spec
        title: ClusterOperator
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networks.config.openshift.io
spec:
  group: config.openshift.io
  names:
    kind: Network
    plural: networks
    singular: network
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".spec.networkType"
      name: Type
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: The network settings of the whole cluster. By custom there is one, named cluster.
        properties:
          spec:
            description: The address ranges of the cluster.
            properties:
              clusterNetwork:
                description: The ranges that pods get their addresses from.
                items:
                  description: One range of pod addresses.
                  properties:
                    cidr:
                      description: The whole range, as a CIDR.
                      type: string
                    hostPrefix:
                      default: 0
                      description: The prefix length of each node's share. Zero if the plug-in does not divide the range.
                      format: int64
                      minimum: 0.0
                      type: integer
                  type: object
                type: array
              networkType:
                description: The network plug-in that the cluster runs.
                type: string
              serviceNetwork:
                description: "The ranges that Services get their addresses from: one CIDR, or one for each IP family."
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: Network
        type: object
    served: true
    storage: true

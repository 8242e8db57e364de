# Statuses for `costatus restore`. The objects have no spec, so do not apply this file.
apiVersion: v1
items:
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: abandoned
    uid: "4a632644-d2be-41dc-9382-a86223a268fb"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      message: "OperatorConfig: the last accepted config stays in force"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "OperatorConfig: OperatorConfig abandoned was deleted, and its operands still run. To uninstall them, create it again with managementState: Removed. To leave them, delete ClusterOperator abandoned"
      reason: NoOperatorConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "OperatorConfig: OperatorConfig abandoned was deleted, and its operands still run. To uninstall them, create it again with managementState: Removed. To leave them, delete ClusterOperator abandoned"
      reason: NoOperatorConfig
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Degraded
              message: "OperatorConfig abandoned was deleted, and its operands still run. To uninstall them, create it again with managementState: Removed. To leave them, delete ClusterOperator abandoned"
              object: OperatorConfig
              reason: NoOperatorConfig
              since: "2026-12-26T12:51:33.314606984Z"
            - impact: Held
              message: the last accepted config stays in force
              reason: Held
              since: "2026-12-26T12:51:33.314606984Z"
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:33.315024246Z"
    relatedObjects:
    - group: costatus.dev
      name: abandoned
      resource: operatorconfigs
    - group: ""
      name: abandoned
      resource: namespaces
    - group: rbac.authorization.k8s.io
      name: app-abandoned
      resource: clusterroles
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: bad-network
    uid: "7509454f-30d6-497f-9521-9b8ae92e556e"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:22Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:22Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16 overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)"
      reason: InvalidClusterConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16 overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)"
      reason: InvalidClusterConfig
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:22Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig:
            findings:
            - impact: Degraded
              message: "Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16 overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)"
              object: Network
              reason: InvalidClusterConfig
              since: "2026-12-26T12:51:34.670589297Z"
          DaemonSets: {}
          Deployments: {}
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:34.671257418Z"
    relatedObjects:
    - group: costatus.dev
      name: bad-network
      resource: operatorconfigs
    - group: config.openshift.io
      name: overlapping
      resource: networks
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: dropped
    uid: a6451533-9312-4ed7-8160-0e43aa974c25
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      message: "OperatorConfig: to be pruned once the rest has rolled out: ConfigMap dropped/only-in-version-1, ConfigMap dropped/settings, Namespace dropped, Secret dropped/login, Deployment dropped/web and 3 more"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "Deployments: watched/absent does not exist"
      reason: WorkloadMissing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "Deployments: watched/absent does not exist"
      reason: WorkloadMissing
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments:
            findings:
            - impact: Degraded
              message: watched/absent does not exist
              object: watched/absent
              reason: WorkloadMissing
              since: "2026-12-26T12:51:35.872143979Z"
            workloads:
            - downSince: "2026-12-26T12:51:35.872143979Z"
              failingSince: "2026-12-26T12:51:35.872143979Z"
              generation: 0
              name: watched/absent
              neverServed: true
              phase: Missing
              since: "2026-12-26T12:51:35.872143979Z"
          OperatorConfig:
            findings:
            - impact: Note
              message: "to be pruned once the rest has rolled out: ConfigMap dropped/only-in-version-1, ConfigMap dropped/settings, Namespace dropped, Secret dropped/login, Deployment dropped/web and 3 more"
              reason: Deploying
              since: "2026-12-26T12:51:35.852869314Z"
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:37.244481419Z"
    relatedObjects:
    - group: costatus.dev
      name: dropped
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: external
    uid: "0489cff6-a9c5-48fa-879e-ab6b572b7ce0"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Backup: BackupDegraded is True"
      reason: External
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Backup: BackupDegraded is True"
      reason: External
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "Schema: SchemaUpgradeable is False"
      reason: OldFormat
      status: "False"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          Backup:
            findings:
            - impact: Degraded
              message: BackupDegraded is True
              reason: External
              since: "2026-12-26T12:51:33.899650311Z"
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig: {}
          Schema:
            findings:
            - impact: NotUpgradeable
              message: SchemaUpgradeable is False
              reason: OldFormat
              since: "2026-12-26T12:51:34.528971605Z"
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:34.529188541Z"
    relatedObjects:
    - group: costatus.dev
      name: external
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: failing
    uid: "2686df35-de1a-4e32-956e-450ea1ae5dfa"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
      reason: PodsFailing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
      reason: PodsFailing
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets:
            findings:
            - impact: Degraded
              message: "watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
              object: watched/unpullable
              reason: PodsFailing
              since: "2026-12-26T12:51:35.361378339Z"
            - impact: Progressing
              message: "watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
              object: watched/unpullable
              reason: Deploying
              since: "2026-12-26T12:51:34.724203458Z"
            workloads:
            - failingSince: "2026-12-26T12:51:35.361378339Z"
              generation: 2
              marks:
                available: 3
                fresh: 0
                updated: 1
              name: watched/unpullable
              phase: Rolling
              since: "2026-12-26T12:51:35.361378339Z"
              template: "7ac0424a5ee0fdfc"
              uid: "97cd1b5e-f3e2-479f-a149-d4e7edccbe88"
          Deployments: {}
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:36.653613635Z"
    relatedObjects:
    - group: costatus.dev
      name: failing
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: healthy
    uid: "3347b0ff-eebe-406d-8c36-03b085c65c37"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      message: "Deployments: watched/[app=absent] matches nothing"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments:
            findings:
            - impact: Note
              message: watched/[app=absent] matches nothing
              object: watched/[app=absent]
              reason: AsExpected
              since: "2026-12-26T12:51:27.132637874Z"
            workloads:
            - downSince: "2026-12-26T12:51:27.132490789Z"
              generation: 0
              name: watched/[app=absent]
              neverServed: true
              phase: Missing
              since: "2026-12-26T12:51:27.132490789Z"
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:29.245345214Z"
    relatedObjects:
    - group: costatus.dev
      name: healthy
      resource: operatorconfigs
    - group: config.openshift.io
      name: cluster
      resource: networks
    - group: ""
      name: healthy
      resource: namespaces
    - group: ""
      name: watched
      resource: namespaces
    - group: rbac.authorization.k8s.io
      name: app-healthy
      resource: clusterroles
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: held
    uid: d387a3f2-64b8-48d2-a607-2cd2db9123e2
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:28Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      message: |-
        Deployments: held/web is annotated with release 1
        OperatorConfig: the config is Unmanaged, so nothing is applied
        StatusManager: version 2 is held back
      reason: Held
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments:
            findings:
            - impact: Waiting
              message: held/web is annotated with release 1
              object: held/web
              reason: Deploying
              since: "2026-12-26T12:51:35.054769676Z"
          OperatorConfig:
            findings:
            - impact: Held
              message: the config is Unmanaged, so nothing is applied
              reason: Held
              since: "2026-12-26T12:51:35.052323685Z"
          StatefulSets: {}
        target: "2"
        version: "1"
        writtenAt: "2026-12-26T12:51:35.054918795Z"
    relatedObjects:
    - group: costatus.dev
      name: held
      resource: operatorconfigs
    - group: ""
      name: held
      resource: namespaces
    - group: rbac.authorization.k8s.io
      name: app-held
      resource: clusterroles
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: hung
    uid: "9aaa4303-51d4-46db-8371-f73bc076cfd4"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "DaemonSets: watched/stuck is rolling out: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: "DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
      reason: RolloutHung
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: "DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
      reason: RolloutHung
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets:
            findings:
            - impact: Degraded
              message: "watched/stuck makes no progress: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
              object: watched/stuck
              reason: RolloutHung
              since: "2026-12-26T12:51:35.821904868Z"
            - impact: Progressing
              message: "watched/stuck is rolling out: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
              object: watched/stuck
              reason: Deploying
              since: "2026-12-26T12:51:34.762994941Z"
            workloads:
            - failingSince: "2026-12-26T12:51:35.821904868Z"
              generation: 2
              marks:
                available: 3
                fresh: 0
                updated: 1
              name: watched/stuck
              phase: Rolling
              since: "2026-12-26T12:51:35.821904868Z"
              template: "93a1b3790c3975cc"
              uid: a84cbbab-a826-453f-8029-98db7f89b421
          Deployments: {}
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:38.910933556Z"
    relatedObjects:
    - group: costatus.dev
      name: hung
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: in-grace
    uid: "76e04f8e-a238-47e7-954f-37a6233eb8c3"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "False"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig: {}
          StatefulSets:
            findings:
            - countsAt: "2026-12-27T12:51:32.387394291Z"
              impact: Degraded
              message: watched/short has 1 of 2 pods available
              object: watched/short
              reason: PodsUnavailable
              since: "2026-12-26T12:51:32.387394291Z"
            workloads:
            - generation: 1
              name: watched/short
              phase: Short
              since: "2026-12-26T12:51:32.387394291Z"
              template: "4555060a1edad088"
              uid: "4ba42909-b1e7-4bd0-8f87-ea200f133dbb"
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:32.387648988Z"
    relatedObjects:
    - group: costatus.dev
      name: in-grace
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: invalid
    uid: "68991383-4659-4816-9a71-0e89b7177a91"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      message: "OperatorConfig: the last accepted config stays in force"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: "OperatorConfig: spec.timeouts.error: \"0s\" must be longer than zero"
      reason: InvalidOperatorConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: "OperatorConfig: spec.timeouts.error: \"0s\" must be longer than zero"
      reason: InvalidOperatorConfig
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Degraded
              message: "spec.timeouts.error: \"0s\" must be longer than zero"
              object: OperatorConfig
              reason: InvalidOperatorConfig
              since: "2026-12-26T12:51:35.809523261Z"
            - impact: Held
              message: the last accepted config stays in force
              reason: Held
              since: "2026-12-26T12:51:35.809523261Z"
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:35.810081066Z"
    relatedObjects:
    - group: costatus.dev
      name: invalid
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: missing
    uid: "3330a016-718f-4cf8-adcc-e6ff9de7b6b8"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Deployments: watched/deleted does not exist"
      reason: WorkloadUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Deployments: watched/deleted does not exist"
      reason: WorkloadMissing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Deployments: watched/deleted does not exist"
      reason: WorkloadMissing
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments:
            findings:
            - impact: Degraded
              message: watched/deleted does not exist
              object: watched/deleted
              reason: WorkloadMissing
              since: "2026-12-26T12:51:32.894504656Z"
            - impact: Unavailable
              message: watched/deleted does not exist
              object: watched/deleted
              reason: WorkloadUnavailable
              since: "2026-12-26T12:51:32.894504656Z"
            workloads:
            - downSince: "2026-12-26T12:51:32.894504656Z"
              failingSince: "2026-12-26T12:51:32.894504656Z"
              generation: 0
              name: watched/deleted
              phase: Missing
              since: "2026-12-26T12:51:32.894504656Z"
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:33.970496442Z"
    relatedObjects:
    - group: costatus.dev
      name: missing
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: no-network
    uid: ebc0a84e-993c-47fb-8243-4f7b90813636
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "OperatorConfig: no config has been accepted yet"
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterConfig: Network absent does not exist"
      reason: NoClusterConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterConfig: Network absent does not exist"
      reason: NoClusterConfig
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: false
        sources:
          ClusterConfig:
            findings:
            - impact: Degraded
              message: Network absent does not exist
              object: Network
              reason: NoClusterConfig
              since: "2026-12-26T12:51:36.544318072Z"
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Startup
              message: no config has been accepted yet
              reason: Startup
              since: "2026-12-26T12:51:36.544534086Z"
          StatefulSets: {}
        writtenAt: "2026-12-26T12:51:36.547081777Z"
    relatedObjects:
    - group: costatus.dev
      name: no-network
      resource: operatorconfigs
    - group: config.openshift.io
      name: absent
      resource: networks
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: removed
    uid: d92242f3-2306-45ca-ac0b-2a610768c821
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      reason: Removed
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:39Z"
      reason: Removed
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: Removed
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: Removed
      status: "False"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: false
        removed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig: {}
          StatefulSets: {}
        writtenAt: "2026-12-26T12:51:39.034277677Z"
    relatedObjects:
    - group: costatus.dev
      name: removed
      resource: operatorconfigs
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: removing
    uid: "810dc57b-5ae8-450a-961d-410ef6e7652c"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: "OperatorConfig: removing Namespace removing, Secret removing/login"
      reason: Removing
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: "OperatorConfig: Secret removing/login: it has been deleted, and a finalizer still holds it"
      reason: ApplyError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: "OperatorConfig: Secret removing/login: it has been deleted, and a finalizer still holds it"
      reason: ApplyError
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Degraded
              message: "Secret removing/login: it has been deleted, and a finalizer still holds it"
              object: Secret removing/login
              reason: ApplyError
              since: "2026-12-26T12:51:38.729410645Z"
            - impact: Progressing
              message: removing Namespace removing, Secret removing/login
              reason: Removing
              since: "2026-12-26T12:51:35.287559261Z"
          StatefulSets: {}
        version: "1"
        writtenAt: "2026-12-26T12:51:40.246055904Z"
    relatedObjects:
    - group: costatus.dev
      name: removing
      resource: operatorconfigs
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: short
    uid: deea6bb0-722c-4fa7-890e-807db99a0e18
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "StatefulSets: watched/short has 1 of 2 pods available; pod short-1 on node node-2 is not ready"
      reason: PodsUnavailable
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "StatefulSets: watched/short has 1 of 2 pods available; pod short-1 on node node-2 is not ready"
      reason: PodsUnavailable
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig: {}
          StatefulSets:
            findings:
            - impact: Degraded
              message: watched/short has 1 of 2 pods available; pod short-1 on node node-2 is not ready
              object: watched/short
              reason: PodsUnavailable
              since: "2026-12-26T12:51:32.374923087Z"
            workloads:
            - failingSince: "2026-12-26T12:51:32.374923087Z"
              generation: 1
              name: watched/short
              phase: Short
              since: "2026-12-26T12:51:32.374923087Z"
              template: "4555060a1edad088"
              uid: "4ba42909-b1e7-4bd0-8f87-ea200f133dbb"
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:33.418149654Z"
    relatedObjects:
    - group: costatus.dev
      name: short
      resource: operatorconfigs
    - group: ""
      name: watched
      resource: namespaces
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: unreadable
    uid: "62a8f291-d892-45d2-8f12-f20bde1fd386"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "DaemonSets: has not reported yet"
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "StatusManager: installing version 1"
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: "DaemonSets: can't list daemonsets.apps in namespace forbidden: injected by the proxy"
      reason: WatchError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: "DaemonSets: can't list daemonsets.apps in namespace forbidden: injected by the proxy"
      reason: WatchError
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: false
        sources:
          ClusterConfig: {}
          DaemonSets:
            findings:
            - impact: Degraded
              message: "can't list daemonsets.apps in namespace forbidden: injected by the proxy"
              object: "(source)"
              reason: WatchError
              since: "2026-12-26T12:51:37.105848657Z"
          Deployments: {}
          OperatorConfig: {}
          StatefulSets: {}
        target: "1"
        writtenAt: "2026-12-26T12:51:38.110718446Z"
    relatedObjects:
    - group: costatus.dev
      name: unreadable
      resource: operatorconfigs
    - group: ""
      name: forbidden
      resource: namespaces
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: unrendered
    uid: "11fd6d2f-5ea2-4589-85fd-9996ecb46d6f"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "OperatorConfig: no config has been accepted yet"
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined"
      reason: RenderError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined"
      reason: RenderError
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: false
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Degraded
              message: "broken/objects.yaml.j2:4: `values.undefined` is undefined"
              object: OperatorConfig
              reason: RenderError
              since: "2026-12-26T12:51:37.044170565Z"
            - impact: Startup
              message: no config has been accepted yet
              reason: Startup
              since: "2026-12-26T12:51:37.044170565Z"
          StatefulSets: {}
        writtenAt: "2026-12-26T12:51:37.061534071Z"
    relatedObjects:
    - group: costatus.dev
      name: unrendered
      resource: operatorconfigs
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: unsafe
    uid: "3cc0f30a-1bd8-4197-a9b4-c1acd91fb327"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      message: "OperatorConfig: the last accepted config stays in force"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: "OperatorConfig: unsafe change refused: spec.bundle.values.port: is immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180"
      reason: UnsafeChange
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: "OperatorConfig: unsafe change refused: spec.bundle.values.port: is immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180"
      reason: UnsafeChange
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments: {}
          OperatorConfig:
            findings:
            - impact: Degraded
              message: "unsafe change refused: spec.bundle.values.port: is immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180"
              object: OperatorConfig
              reason: UnsafeChange
              since: "2026-12-26T12:51:40.553423088Z"
            - impact: Held
              message: the last accepted config stays in force
              reason: Held
              since: "2026-12-26T12:51:40.553423088Z"
          StatefulSets: {}
        target: "1"
        version: "1"
        writtenAt: "2026-12-26T12:51:40.555470482Z"
    relatedObjects:
    - group: costatus.dev
      name: unsafe
      resource: operatorconfigs
    - group: ""
      name: unsafe
      resource: namespaces
    - group: rbac.authorization.k8s.io
      name: app-unsafe
      resource: clusterroles
    versions:
    - name: operator
      version: "1"
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:53aa778a9b137a0ca7ab79937d069870b14440dae5922f51d940ffa4b178d5cb
    generation: 1
    name: upgrading
    uid: a7b127c2-6d5c-48ab-8925-d27fb47272cd
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:28Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: |-
        Deployments: upgrading/web is rolling out: 1 of 1 pod updated, 1 available, 1 old pod left
        OperatorConfig: to be pruned once the rest has rolled out: ConfigMap upgrading/only-in-version-1
        StatusManager: moving from version 1 to 2
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "False"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Upgradeable
    extension:
      costatus:
        format: 1
        installed: true
        sources:
          ClusterConfig: {}
          DaemonSets: {}
          Deployments:
            findings:
            - countsAt: "2026-12-27T12:51:36.208451578Z"
              impact: Degraded
              message: "upgrading/web makes no progress: 1 of 1 pod updated, 1 available, 1 old pod left"
              object: upgrading/web
              reason: RolloutHung
              since: "2026-12-26T12:51:36.208451578Z"
            - impact: Progressing
              message: "upgrading/web is rolling out: 1 of 1 pod updated, 1 available, 1 old pod left"
              object: upgrading/web
              reason: Deploying
              since: "2026-12-26T12:51:35.396850035Z"
            workloads:
            - generation: 2
              marks:
                available: 1
                fresh: 0
                updated: 1
              name: upgrading/web
              phase: Rolling
              since: "2026-12-26T12:51:36.208451578Z"
              template: fd3407c7884758c8
              uid: "2f4f6272-47ed-4115-b488-a83ca4a4e067"
          OperatorConfig:
            findings:
            - impact: Note
              message: "to be pruned once the rest has rolled out: ConfigMap upgrading/only-in-version-1"
              reason: Deploying
              since: "2026-12-26T12:51:35.635692937Z"
          StatefulSets: {}
        target: "2"
        version: "1"
        writtenAt: "2026-12-26T12:51:37.20743325Z"
    relatedObjects:
    - group: costatus.dev
      name: upgrading
      resource: operatorconfigs
    - group: ""
      name: upgrading
      resource: namespaces
    - group: rbac.authorization.k8s.io
      name: app-upgrading
      resource: clusterroles
    versions:
    - name: operator
      version: "1"
kind: List

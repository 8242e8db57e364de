apiVersion: v1
items:
- apiVersion: config.openshift.io/v1
  kind: Network
  metadata:
    creationTimestamp: "2026-12-26T12:51:18Z"
    generation: 1
    name: cluster
    resourceVersion: "243"
    uid: 6c0549fb-fca1-44b5-a431-5c4e070abc01
  spec:
    clusterNetwork:
    - cidr: 10.128.0.0/14
      hostPrefix: 23
    networkType: Example
    serviceNetwork:
    - 172.30.0.0/16
- apiVersion: config.openshift.io/v1
  kind: Network
  metadata:
    creationTimestamp: "2026-12-26T12:51:18Z"
    generation: 2
    name: overlapping
    resourceVersion: "902"
    uid: 981cf2c0-49f3-42c4-8927-64af7b204112
  spec:
    clusterNetwork:
    - cidr: 172.30.0.0/15
      hostPrefix: 23
    networkType: Example
    serviceNetwork:
    - 172.30.0.0/16
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/owner: config/abandoned
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: abandoned
    resourceVersion: "888"
    uid: 4a632644-d2be-41dc-9382-a86223a268fb
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      message: 'OperatorConfig: the last accepted config stays in force'
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'OperatorConfig: OperatorConfig abandoned was deleted, and its operands
        still run. To uninstall them, create it again with managementState: Removed.
        To leave them, delete ClusterOperator abandoned'
      reason: NoOperatorConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'OperatorConfig: OperatorConfig abandoned was deleted, and its operands
        still run. To uninstall them, create it again with managementState: Removed.
        To leave them, delete ClusterOperator abandoned'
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
              message: 'OperatorConfig abandoned was deleted, and its operands still
                run. To uninstall them, create it again with managementState: Removed.
                To leave them, delete ClusterOperator abandoned'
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
      costatus.dev/owner: config/bad-network
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 1
    name: bad-network
    resourceVersion: "903"
    uid: 7509454f-30d6-497f-9521-9b8ae92e556e
  spec: {}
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
      message: 'ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16
        overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)'
      reason: InvalidClusterConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16
        overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)'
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
              message: 'Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16
                overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)'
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
      costatus.dev/owner: config/dropped
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 1
    name: dropped
    resourceVersion: "1037"
    uid: a6451533-9312-4ed7-8160-0e43aa974c25
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      message: 'OperatorConfig: to be pruned once the rest has rolled out: ConfigMap
        dropped/only-in-version-1, ConfigMap dropped/settings, Namespace dropped,
        Secret dropped/login, Deployment dropped/web and 3 more'
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'Deployments: watched/absent does not exist'
      reason: WorkloadMissing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'Deployments: watched/absent does not exist'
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
              message: 'to be pruned once the rest has rolled out: ConfigMap dropped/only-in-version-1,
                ConfigMap dropped/settings, Namespace dropped, Secret dropped/login,
                Deployment dropped/web and 3 more'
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
      costatus.dev/owner: config/external
    creationTimestamp: "2026-12-26T12:51:23Z"
    generation: 1
    name: external
    resourceVersion: "900"
    uid: 0489cff6-a9c5-48fa-879e-ab6b572b7ce0
  spec: {}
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
      message: 'Backup: BackupDegraded is True'
      reason: External
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Backup: BackupDegraded is True'
      reason: External
      status: "True"
      type: Failing
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'Schema: SchemaUpgradeable is False'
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
      costatus.dev/owner: config/failing
    creationTimestamp: "2026-12-26T12:51:23Z"
    generation: 1
    name: failing
    resourceVersion: "1012"
    uid: 2686df35-de1a-4e32-956e-450ea1ae5dfa
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated,
        2 available; pod unpullable-zj47s on node node-1 can''t pull its image example.invalid/unpullable:missing
        (container main: ImagePullBackOff)'
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated,
        2 available; pod unpullable-zj47s on node node-1 can''t pull its image example.invalid/unpullable:missing
        (container main: ImagePullBackOff)'
      reason: PodsFailing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated,
        2 available; pod unpullable-zj47s on node node-1 can''t pull its image example.invalid/unpullable:missing
        (container main: ImagePullBackOff)'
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
              message: 'watched/unpullable is rolling out: 1 of 3 pods updated, 2
                available; pod unpullable-zj47s on node node-1 can''t pull its image
                example.invalid/unpullable:missing (container main: ImagePullBackOff)'
              object: watched/unpullable
              reason: PodsFailing
              since: "2026-12-26T12:51:35.361378339Z"
            - impact: Progressing
              message: 'watched/unpullable is rolling out: 1 of 3 pods updated, 2
                available; pod unpullable-zj47s on node node-1 can''t pull its image
                example.invalid/unpullable:missing (container main: ImagePullBackOff)'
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
              template: 7ac0424a5ee0fdfc
              uid: 97cd1b5e-f3e2-479f-a149-d4e7edccbe88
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
      costatus.dev/owner: config/healthy
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: healthy
    resourceVersion: "805"
    uid: 3347b0ff-eebe-406d-8c36-03b085c65c37
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      message: 'Deployments: watched/[app=absent] matches nothing'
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
      costatus.dev/owner: config/held
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: held
    resourceVersion: "934"
    uid: d387a3f2-64b8-48d2-a607-2cd2db9123e2
  spec: {}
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
      costatus.dev/owner: config/hung
    creationTimestamp: "2026-12-26T12:51:23Z"
    generation: 1
    name: hung
    resourceVersion: "1089"
    uid: 9aaa4303-51d4-46db-8371-f73bc076cfd4
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'DaemonSets: watched/stuck is rolling out: 1 of 3 pods updated, 2 available;
        pod stuck-ftmlk on node node-1 is not ready'
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: 'DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated,
        2 available; pod stuck-ftmlk on node node-1 is not ready'
      reason: RolloutHung
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: 'DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated,
        2 available; pod stuck-ftmlk on node node-1 is not ready'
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
              message: 'watched/stuck makes no progress: 1 of 3 pods updated, 2 available;
                pod stuck-ftmlk on node node-1 is not ready'
              object: watched/stuck
              reason: RolloutHung
              since: "2026-12-26T12:51:35.821904868Z"
            - impact: Progressing
              message: 'watched/stuck is rolling out: 1 of 3 pods updated, 2 available;
                pod stuck-ftmlk on node node-1 is not ready'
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
              template: 93a1b3790c3975cc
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
      costatus.dev/owner: config/in-grace
    creationTimestamp: "2026-12-26T12:51:23Z"
    generation: 1
    name: in-grace
    resourceVersion: "874"
    uid: 76e04f8e-a238-47e7-954f-37a6233eb8c3
  spec: {}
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
              template: 4555060a1edad088
              uid: 4ba42909-b1e7-4bd0-8f87-ea200f133dbb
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
      costatus.dev/owner: config/invalid
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: invalid
    resourceVersion: "980"
    uid: 68991383-4659-4816-9a71-0e89b7177a91
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      message: 'OperatorConfig: the last accepted config stays in force'
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: 'OperatorConfig: spec.timeouts.error: "0s" must be longer than zero'
      reason: InvalidOperatorConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: 'OperatorConfig: spec.timeouts.error: "0s" must be longer than zero'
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
              message: 'spec.timeouts.error: "0s" must be longer than zero'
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
      costatus.dev/owner: config/missing
    creationTimestamp: "2026-12-26T12:51:24Z"
    generation: 1
    name: missing
    resourceVersion: "895"
    uid: 3330a016-718f-4cf8-adcc-e6ff9de7b6b8
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Deployments: watched/deleted does not exist'
      reason: WorkloadUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Deployments: watched/deleted does not exist'
      reason: WorkloadMissing
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Deployments: watched/deleted does not exist'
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
      costatus.dev/owner: config/no-network
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: no-network
    resourceVersion: "1003"
    uid: ebc0a84e-993c-47fb-8243-4f7b90813636
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'OperatorConfig: no config has been accepted yet'
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterConfig: Network absent does not exist'
      reason: NoClusterConfig
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterConfig: Network absent does not exist'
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
      costatus.dev/owner: config/removed
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: removed
    resourceVersion: "1090"
    uid: d92242f3-2306-45ca-ac0b-2a610768c821
  spec: {}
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
      costatus.dev/owner: config/removing
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: removing
    resourceVersion: "1103"
    uid: 810dc57b-5ae8-450a-961d-410ef6e7652c
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: 'OperatorConfig: removing Namespace removing, Secret removing/login'
      reason: Removing
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: Secret removing/login: it has been deleted, and a
        finalizer still holds it'
      reason: ApplyError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: Secret removing/login: it has been deleted, and a
        finalizer still holds it'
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
              message: 'Secret removing/login: it has been deleted, and a finalizer
                still holds it'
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
      costatus.dev/owner: config/short
    creationTimestamp: "2026-12-26T12:51:23Z"
    generation: 1
    name: short
    resourceVersion: "889"
    uid: deea6bb0-722c-4fa7-890e-807db99a0e18
  spec: {}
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
      message: 'StatefulSets: watched/short has 1 of 2 pods available; pod short-1
        on node node-2 is not ready'
      reason: PodsUnavailable
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'StatefulSets: watched/short has 1 of 2 pods available; pod short-1
        on node node-2 is not ready'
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
              message: watched/short has 1 of 2 pods available; pod short-1 on node
                node-2 is not ready
              object: watched/short
              reason: PodsUnavailable
              since: "2026-12-26T12:51:32.374923087Z"
            workloads:
            - failingSince: "2026-12-26T12:51:32.374923087Z"
              generation: 1
              name: watched/short
              phase: Short
              since: "2026-12-26T12:51:32.374923087Z"
              template: 4555060a1edad088
              uid: 4ba42909-b1e7-4bd0-8f87-ea200f133dbb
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
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: taken
    resourceVersion: "352"
    uid: fbc017a0-c09d-4811-bb77-c1289c52ab36
  spec: {}
- apiVersion: config.openshift.io/v1
  kind: ClusterOperator
  metadata:
    annotations:
      costatus.dev/owner: config/unreadable
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: unreadable
    resourceVersion: "1074"
    uid: 62a8f291-d892-45d2-8f12-f20bde1fd386
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'DaemonSets: has not reported yet'
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'StatusManager: installing version 1'
      reason: Deploying
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: 'DaemonSets: can''t list daemonsets.apps in namespace forbidden: injected
        by the proxy'
      reason: WatchError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: 'DaemonSets: can''t list daemonsets.apps in namespace forbidden: injected
        by the proxy'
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
              message: 'can''t list daemonsets.apps in namespace forbidden: injected
                by the proxy'
              object: (source)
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
      costatus.dev/owner: config/unrendered
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: unrendered
    resourceVersion: "1027"
    uid: 11fd6d2f-5ea2-4589-85fd-9996ecb46d6f
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'OperatorConfig: no config has been accepted yet'
      reason: Startup
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined'
      reason: RenderError
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined'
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
              message: 'broken/objects.yaml.j2:4: `values.undefined` is undefined'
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
      costatus.dev/owner: config/unsafe
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 1
    name: unsafe
    resourceVersion: "1107"
    uid: 3cc0f30a-1bd8-4197-a9b4-c1acd91fb327
  spec: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      reason: AsExpected
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      message: 'OperatorConfig: the last accepted config stays in force'
      reason: AsExpected
      status: "False"
      type: Progressing
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: unsafe change refused: spec.bundle.values.port: is
        immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig
        unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180'
      reason: UnsafeChange
      status: "True"
      type: Degraded
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: unsafe change refused: spec.bundle.values.port: is
        immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig
        unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180'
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
              message: 'unsafe change refused: spec.bundle.values.port: is immutable.
                Undo it, or allow it with: oc annotate --overwrite operatorconfig
                unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180'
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
      costatus.dev/owner: config/upgrading
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: upgrading
    resourceVersion: "1035"
    uid: a7b127c2-6d5c-48ab-8925-d27fb47272cd
  spec: {}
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
              message: 'upgrading/web makes no progress: 1 of 1 pod updated, 1 available,
                1 old pod left'
              object: upgrading/web
              reason: RolloutHung
              since: "2026-12-26T12:51:36.208451578Z"
            - impact: Progressing
              message: 'upgrading/web is rolling out: 1 of 1 pod updated, 1 available,
                1 old pod left'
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
              uid: 2f4f6272-47ed-4115-b488-a83ca4a4e067
          OperatorConfig:
            findings:
            - impact: Note
              message: 'to be pruned once the rest has rolled out: ConfigMap upgrading/only-in-version-1'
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
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 1
    name: bad-network
    resourceVersion: "908"
    uid: 95989bec-46be-4810-8cc6-ebbf6c1e956b
  spec:
    clusterConfig:
      kind: Network
      name: overlapping
    managementState: Managed
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
  status:
    clusterConfig:
      clusterNetwork:
      - cidr: 10.128.0.0/14
        hostPrefix: 23
      networkType: Example
      serviceNetwork:
      - 172.30.0.0/16
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16
        overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)'
      observedGeneration: 1
      reason: InvalidClusterConfig
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:23Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16
        overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)'
      observedGeneration: 1
      reason: InvalidClusterConfig
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 1
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 2
    name: dropped
    resourceVersion: "1043"
    uid: 5506f76e-b8cc-467a-95ed-7e4b7a1c08e4
  spec:
    managementState: Managed
    timeouts:
      error: 1s
    version: "1"
    workloads:
    - critical: true
      kind: Deployment
      name: absent
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'Deployments: watched/absent does not exist'
      observedGeneration: 2
      reason: WorkloadMissing
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'Deployments: watched/absent does not exist'
      observedGeneration: 2
      reason: WorkloadMissing
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 2
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 1
    name: external
    resourceVersion: "899"
    uid: 4dfb12f0-8775-4dca-91db-be075afb87f4
  spec:
    managementState: Managed
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Backup: BackupDegraded is True'
      observedGeneration: 1
      reason: External
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'Backup: BackupDegraded is True'
      observedGeneration: 1
      reason: External
      status: "True"
      type: Stalled
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      reason: no_camel_case
      status: "True"
      type: BackupDegraded
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      reason: OldFormat
      status: "False"
      type: SchemaUpgradeable
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 1
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: failing
    resourceVersion: "1023"
    uid: 1dc6b358-c2f1-40ab-935c-48e0d5d07443
  spec:
    managementState: Managed
    timeouts:
      error: 1s
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: unpullable
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated,
        2 available; pod unpullable-zj47s on node node-1 can''t pull its image example.invalid/unpullable:missing
        (container main: ImagePullBackOff)'
      observedGeneration: 1
      reason: PodsFailing
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated,
        2 available; pod unpullable-zj47s on node node-1 can''t pull its image example.invalid/unpullable:missing
        (container main: ImagePullBackOff)'
      observedGeneration: 1
      reason: PodsFailing
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 1
    name: healthy
    resourceVersion: "816"
    uid: d2047cdf-82ca-4600-9c73-81bcee0a8fe0
  spec:
    bundle:
      name: app
      values:
        name: healthy
        nested:
          list:
          - 1
          - two
        password: another-example
    clusterConfig:
      kind: Network
      name: cluster
    managementState: Managed
    timeouts:
      error: 90s
      outage: 1.5m
      rollout: 20m
      shortfall: 1h30m
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
    - critical: true
      kind: StatefulSet
      namespace: watched
      selector:
        matchExpressions:
        - key: app
          operator: In
          values:
          - db
    - critical: false
      kind: Deployment
      namespace: watched
      selector:
        matchLabels:
          app: absent
  status:
    clusterConfig:
      clusterNetwork:
      - cidr: 10.128.0.0/14
        hostPrefix: 23
      networkType: Example
      serviceNetwork:
      - 172.30.0.0/16
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      observedGeneration: 1
      reason: AsExpected
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Stalled
    desiredWorkloads: 5
    observedGeneration: 1
    readyWorkloads: 4
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 2
    name: held
    resourceVersion: "954"
    uid: 40ad1a61-abd4-4b90-9f81-7ee1d316a963
  spec:
    bundle:
      name: app
      values:
        name: held
    managementState: Unmanaged
    version: "2"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: |-
        Deployments: held/web is annotated with release 1
        OperatorConfig: the config is Unmanaged, so nothing is applied
        StatusManager: version 2 is held back
      observedGeneration: 2
      reason: Held
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:29Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Stalled
    desiredWorkloads: 2
    observedGeneration: 2
    readyWorkloads: 2
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: hung
    resourceVersion: "1091"
    uid: 155da68a-a5fc-49fd-8139-48f61f631717
  spec:
    managementState: Managed
    timeouts:
      rollout: 3s
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: stuck
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated,
        2 available; pod stuck-ftmlk on node node-1 is not ready'
      observedGeneration: 1
      reason: RolloutHung
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:39Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:39Z"
      message: 'DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated,
        2 available; pod stuck-ftmlk on node node-1 is not ready'
      observedGeneration: 1
      reason: RolloutHung
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: in-grace
    resourceVersion: "876"
    uid: 8c05d1e6-4579-441d-ad7d-d9bec29b05d9
  spec:
    managementState: Managed
    timeouts:
      shortfall: 24h
    version: "1"
    workloads:
    - critical: true
      kind: StatefulSet
      name: short
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      observedGeneration: 1
      reason: AsExpected
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    generation: 2
    name: invalid
    resourceVersion: "1002"
    uid: c53c9d3a-591e-4f12-9e83-ab5db27ba1ba
  spec:
    managementState: Managed
    timeouts:
      error: 0s
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'OperatorConfig: spec.timeouts.error: "0s" must be longer than zero'
      observedGeneration: 2
      reason: InvalidOperatorConfig
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'OperatorConfig: spec.timeouts.error: "0s" must be longer than zero'
      observedGeneration: 2
      reason: InvalidOperatorConfig
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 2
    readyWorkloads: 1
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: missing
    resourceVersion: "897"
    uid: d2f82be1-3a92-44ad-ba4c-5ceed2a8b916
  spec:
    managementState: Managed
    timeouts:
      error: 1s
      outage: 1s
    version: "1"
    workloads:
    - critical: true
      kind: Deployment
      name: deleted
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'Deployments: watched/deleted does not exist'
      observedGeneration: 1
      reason: WorkloadMissing
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: 'Deployments: watched/deleted does not exist'
      observedGeneration: 1
      reason: WorkloadMissing
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:35Z"
    generation: 1
    name: no-network
    resourceVersion: "1011"
    uid: cc4848db-39eb-421c-8d93-5ba2fcf92fd2
  spec:
    clusterConfig:
      kind: Network
      name: absent
    managementState: Managed
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterConfig: Network absent does not exist'
      observedGeneration: 1
      reason: NoClusterConfig
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterConfig: Network absent does not exist'
      observedGeneration: 1
      reason: NoClusterConfig
      status: "True"
      type: Stalled
    desiredWorkloads: 0
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 2
    name: removed
    resourceVersion: "1092"
    uid: ce915514-855c-4ea6-ba59-bc9053164939
  spec:
    managementState: Removed
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:39Z"
      observedGeneration: 2
      reason: Removed
      status: "True"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:39Z"
      observedGeneration: 2
      reason: Removed
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 2
      reason: Removed
      status: "False"
      type: Stalled
    desiredWorkloads: 0
    observedGeneration: 2
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 2
    name: removing
    resourceVersion: "1104"
    uid: e3a52511-7bd0-4688-9f75-fbfb4055e8a0
  spec:
    managementState: Removed
    timeouts:
      error: 1s
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: 'OperatorConfig: Secret removing/login: it has been deleted, and a
        finalizer still holds it'
      observedGeneration: 2
      reason: ApplyError
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: Secret removing/login: it has been deleted, and a
        finalizer still holds it'
      observedGeneration: 2
      reason: ApplyError
      status: "True"
      type: Stalled
    desiredWorkloads: 0
    observedGeneration: 2
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: short
    resourceVersion: "890"
    uid: bab0ed82-dfd0-43bd-9554-a8d835d7a869
  spec:
    managementState: Managed
    timeouts:
      shortfall: 1s
    version: "1"
    workloads:
    - critical: true
      kind: StatefulSet
      name: short
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'StatefulSets: watched/short has 1 of 2 pods available; pod short-1
        on node node-2 is not ready'
      observedGeneration: 1
      reason: PodsUnavailable
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:26Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: 'StatefulSets: watched/short has 1 of 2 pods available; pod short-1
        on node node-2 is not ready'
      observedGeneration: 1
      reason: PodsUnavailable
      status: "True"
      type: Stalled
    desiredWorkloads: 1
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: taken
    resourceVersion: "1000"
    uid: d72da512-bf87-4dd2-8bb4-58aea07824d4
  spec:
    managementState: Managed
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: watched
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterOperator taken belongs to another operator; choose another
        name, or hand it over with: oc annotate --overwrite clusteroperator taken
        costatus.dev/owner=config/taken'
      observedGeneration: 1
      reason: NameTaken
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterOperator taken belongs to another operator; choose another
        name, or hand it over with: oc annotate --overwrite clusteroperator taken
        costatus.dev/owner=config/taken'
      observedGeneration: 1
      reason: NameTaken
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: 'ClusterOperator taken belongs to another operator; choose another
        name, or hand it over with: oc annotate --overwrite clusteroperator taken
        costatus.dev/owner=config/taken'
      observedGeneration: 1
      reason: NameTaken
      status: "True"
      type: Stalled
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: unreadable
    resourceVersion: "1076"
    uid: 87f20886-0200-4f98-b231-0aaf73ebe265
  spec:
    managementState: Managed
    timeouts:
      error: 1s
    version: "1"
    workloads:
    - critical: true
      kind: DaemonSet
      name: agent
      namespace: forbidden
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'DaemonSets: can''t list daemonsets.apps in namespace forbidden: injected
        by the proxy'
      observedGeneration: 1
      reason: WatchError
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: 'DaemonSets: can''t list daemonsets.apps in namespace forbidden: injected
        by the proxy'
      observedGeneration: 1
      reason: WatchError
      status: "True"
      type: Stalled
    desiredWorkloads: 0
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: unrendered
    resourceVersion: "1039"
    uid: c733e273-4320-404f-b017-eaee51c704d0
  spec:
    bundle:
      name: broken
    managementState: Managed
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined'
      observedGeneration: 1
      reason: RenderError
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      observedGeneration: 1
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined'
      observedGeneration: 1
      reason: RenderError
      status: "True"
      type: Stalled
    desiredWorkloads: 0
    observedGeneration: 1
    readyWorkloads: 0
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    annotations:
      costatus.dev/allow-unsafe-change: e05ced2f2c81abeb
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 3
    name: unsafe
    resourceVersion: "1108"
    uid: 46ff982a-d9d1-4fc7-aff8-d621c7c209e7
  spec:
    bundle:
      name: app
      values:
        name: unsafe
        port: 82
    managementState: Managed
    version: "1"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: unsafe change refused: spec.bundle.values.port: is
        immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig
        unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180'
      observedGeneration: 3
      reason: UnsafeChange
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:30Z"
      observedGeneration: 3
      reason: AsExpected
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: 'OperatorConfig: unsafe change refused: spec.bundle.values.port: is
        immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig
        unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180'
      observedGeneration: 3
      reason: UnsafeChange
      status: "True"
      type: Stalled
    desiredWorkloads: 2
    observedGeneration: 3
    readyWorkloads: 2
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    creationTimestamp: "2026-12-26T12:51:20Z"
    generation: 2
    name: upgrading
    resourceVersion: "1042"
    uid: de9b9280-b158-4f33-b41b-a88fbe6bbd1f
  spec:
    bundle:
      name: app
      values:
        name: upgrading
    managementState: Managed
    timeouts:
      rollout: 24h
    version: "2"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: |-
        Deployments: upgrading/web is rolling out: 1 of 1 pod updated, 1 available, 1 old pod left
        OperatorConfig: to be pruned once the rest has rolled out: ConfigMap upgrading/only-in-version-1
        StatusManager: moving from version 1 to 2
      observedGeneration: 2
      reason: Deploying
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: |-
        Deployments: upgrading/web is rolling out: 1 of 1 pod updated, 1 available, 1 old pod left
        OperatorConfig: to be pruned once the rest has rolled out: ConfigMap upgrading/only-in-version-1
        StatusManager: moving from version 1 to 2
      observedGeneration: 2
      reason: Deploying
      status: "True"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:24Z"
      observedGeneration: 2
      reason: AsExpected
      status: "False"
      type: Stalled
    desiredWorkloads: 2
    observedGeneration: 2
    readyWorkloads: 1
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: a-working
    resourceVersion: "545"
    uid: 2eb34a77-4496-407f-9e6c-67c3564eb4f6
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.ready
    parent:
      apiVersion: example.com/v1
      kind: Database
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      observedGeneration: 1
      reason: AsExpected
      status: "True"
      type: Ready
    observedGeneration: 1
    parents: 2
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: b-taken
    resourceVersion: "1015"
    uid: 93bdce3e-f71f-464a-859a-2183c27f0739
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.ready
    parent:
      apiVersion: example.com/v1
      kind: Database
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: StatusMirror a-working already writes status.ready of Database
      observedGeneration: 1
      reason: FieldTaken
      status: "False"
      type: Ready
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    generation: 1
    name: dropped
    resourceVersion: "1040"
    uid: e156dbdd-1326-4d38-9146-7f7df54d6372
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.unknown
    parent:
      apiVersion: example.com/v1
      kind: Database
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'watched/edited: the API server dropped status.unknown; the schema
        of example.com/v1 Database must have each field as an integer'
      observedGeneration: 1
      reason: FieldDropped
      status: "False"
      type: Ready
    observedGeneration: 1
    parents: 2
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: forbidden
    resourceVersion: "1054"
    uid: 5795a13f-7c64-4092-9113-e42ab0d621ef
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.ready
    parent:
      apiVersion: forbidden.example.com/v1
      kind: Vault
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'missing permission: grant "list" on vaults.forbidden.example.com'
      observedGeneration: 1
      reason: PermissionMissing
      status: "False"
      type: Ready
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: invalid
    resourceVersion: "1029"
    uid: 06e1049a-f0bc-4daa-b34b-a4269c13176f
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.ready
    parent:
      apiVersion: config.openshift.io/v1
      kind: Network
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'spec.parent.apiVersion: a mirror never writes to kinds in config.openshift.io'
      observedGeneration: 1
      reason: InvalidSpec
      status: "False"
      type: Ready
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: StatusMirror
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: not-installed
    resourceVersion: "1057"
    uid: 85bb5a50-1bef-455b-a6d1-e9894219e276
  spec:
    children:
      kind: StatefulSet
      parentLabel: database
    fields:
    - from: status.readyReplicas
      to: status.ready
    parent:
      apiVersion: example.com/v1
      kind: Absent
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: the cluster does not serve Absent in example.com/v1; install its CRD
      observedGeneration: 1
      reason: ParentNotInstalled
      status: "False"
      type: Ready
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: ReadinessGate
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: unanswered
    namespace: unanswered
    resourceVersion: "1064"
    uid: d1f209ac-79af-4e90-9d30-c2130010b09b
  spec:
    conditionType: example.com/open
    latch: true
    selector:
      matchLabels:
        app: gated
    waitFor:
      selector: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'can''t list pods in namespace unanswered: injected by the proxy'
      observedGeneration: 1
      reason: WatchError
      status: "False"
      type: Ready
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: ReadinessGate
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    generation: 1
    name: a-open
    namespace: watched
    resourceVersion: "553"
    uid: 0805cab1-60d2-4191-abd7-0aaba88ff422
  spec:
    conditionType: example.com/open
    latch: true
    selector:
      matchLabels:
        app: gated
    waitFor:
      minReady: 1
      selector:
        matchLabels:
          app: db
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:25Z"
      message: done waiting for 1 ready pod matching app=db
      observedGeneration: 1
      reason: Open
      status: "True"
      type: Ready
    observedGeneration: 1
    open: true
    openPods: 1
    pods: 1
- apiVersion: costatus.dev/v1
  kind: ReadinessGate
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: b-taken
    namespace: watched
    resourceVersion: "1053"
    uid: 5c2f190c-f212-4d5b-aad8-587f0e54b1d1
  spec:
    conditionType: example.com/open
    latch: true
    selector:
      matchLabels:
        app: gated
    waitFor:
      selector: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'example.com/open is left alone where others write it: gated-6b975588b9-589rf
        (by ReadinessGate a-open)'
      observedGeneration: 1
      reason: ConditionTaken
      status: "False"
      type: Ready
    observedGeneration: 1
    open: true
    openPods: 1
    pods: 1
- apiVersion: costatus.dev/v1
  kind: ReadinessGate
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: closed
    namespace: watched
    resourceVersion: "1075"
    uid: 885cccb4-705a-4d00-b337-459abb66e482
  spec:
    conditionType: example.com/closed
    latch: false
    selector:
      matchLabels:
        app: gated
    waitFor:
      clusterOperator: no-network
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:38Z"
      message: waiting for ClusterOperator no-network to be Available
      observedGeneration: 1
      reason: Closed
      status: "True"
      type: Ready
    observedGeneration: 1
    open: false
    openPods: 0
    pods: 1
- apiVersion: costatus.dev/v1
  kind: ReadinessGate
  metadata:
    creationTimestamp: "2026-12-26T12:51:37Z"
    generation: 1
    name: unwritable
    namespace: watched
    resourceVersion: "1065"
    uid: 676a9f96-d003-4384-8b9e-62957ef574bc
  spec:
    conditionType: example.com/open
    latch: true
    selector:
      matchLabels:
        app: unwritable
    waitFor:
      selector: {}
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: 'watched/unwritable-5d7f4ffb86-7v6zj: can''t patch pods/status in namespace
        watched: injected by the proxy'
      observedGeneration: 1
      reason: WriteError
      status: "False"
      type: Ready
    observedGeneration: 1
    open: true
    openPods: 0
    pods: 1
kind: List
metadata:
  resourceVersion: ""

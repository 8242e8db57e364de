# Statuses for `costatus restore`. The objects have no spec, so do not apply this file.
apiVersion: v1
items:
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:6223f29faab8672a5d096f3ff3a19a6b6015270a33a46a4f70af233218333dc6
    generation: 1
    name: bad-network
    uid: "95989bec-46be-4810-8cc6-ebbf6c1e956b"
  status:
    clusterConfig:
      clusterNetwork:
      - cidr: "10.128.0.0/14"
        hostPrefix: 23
      networkType: Example
      serviceNetwork:
      - "172.30.0.0/16"
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16 overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)"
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
      message: "ClusterConfig: Network overlapping: spec.serviceNetwork[0]: 172.30.0.0/16 overlaps 172.30.0.0/15 (spec.clusterNetwork[0].cidr)"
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
    annotations:
      costatus.dev/spec-digest: sha256:5b48be1ce752eee4ec9980e86b0e206ce0cbc92248462ec5205013f340f72ada
    generation: 2
    name: dropped
    uid: "5506f76e-b8cc-467a-95ed-7e4b7a1c08e4"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "Deployments: watched/absent does not exist"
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
      message: "Deployments: watched/absent does not exist"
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
    annotations:
      costatus.dev/spec-digest: sha256:e0186f19c9079611f3ed6e89a48cd410897e7f694c2bbdfa787eb58dec666fb0
    generation: 1
    name: external
    uid: "4dfb12f0-8775-4dca-91db-be075afb87f4"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "Backup: BackupDegraded is True"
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
      message: "Backup: BackupDegraded is True"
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
    annotations:
      costatus.dev/spec-digest: sha256:e6a1f13d8f496dc362a3a22ad292e1742604e7de31c422c2474879e445328c0c
    generation: 1
    name: failing
    uid: "1dc6b358-c2f1-40ab-935c-48e0d5d07443"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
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
      message: "DaemonSets: watched/unpullable is rolling out: 1 of 3 pods updated, 2 available; pod unpullable-zj47s on node node-1 can't pull its image example.invalid/unpullable:missing (container main: ImagePullBackOff)"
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
    annotations:
      costatus.dev/spec-digest: sha256:3ccd123dc60c857a2aec100462ca425ee4c4d2dbe31d5db34bfcc81eba635334
    generation: 1
    name: healthy
    uid: d2047cdf-82ca-4600-9c73-81bcee0a8fe0
  status:
    clusterConfig:
      clusterNetwork:
      - cidr: "10.128.0.0/14"
        hostPrefix: 23
      networkType: Example
      serviceNetwork:
      - "172.30.0.0/16"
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
    annotations:
      costatus.dev/spec-digest: sha256:a712ca14a84572c83c09569f30b9c890b33e7142b5316aac21de255430811889
    generation: 2
    name: held
    uid: "40ad1a61-abd4-4b90-9f81-7ee1d316a963"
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
    annotations:
      costatus.dev/spec-digest: sha256:2a201266d4abdf1667a29f9898a7fadcb505470ec190e4d6cbc02cfec3726418
    generation: 1
    name: hung
    uid: "155da68a-a5fc-49fd-8139-48f61f631717"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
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
      message: "DaemonSets: watched/stuck makes no progress: 1 of 3 pods updated, 2 available; pod stuck-ftmlk on node node-1 is not ready"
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
    annotations:
      costatus.dev/spec-digest: sha256:7f95faaf187ec3e486170294b3b27d650643b74d4162ec7521e0601cf5657c68
    generation: 1
    name: in-grace
    uid: "8c05d1e6-4579-441d-ad7d-d9bec29b05d9"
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
    annotations:
      costatus.dev/spec-digest: sha256:648ca1264910d98387bcb08536e20072ea31533c9d21ce51cf77cbf9466cfc28
    generation: 2
    name: invalid
    uid: c53c9d3a-591e-4f12-9e83-ab5db27ba1ba
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "OperatorConfig: spec.timeouts.error: \"0s\" must be longer than zero"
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
      message: "OperatorConfig: spec.timeouts.error: \"0s\" must be longer than zero"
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
    annotations:
      costatus.dev/spec-digest: sha256:048e4237066806a5ee6026ff0e8197ef63d65efd9f93f39b452bd5f2b85089b3
    generation: 1
    name: missing
    uid: d2f82be1-3a92-44ad-ba4c-5ceed2a8b916
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:34Z"
      message: "Deployments: watched/deleted does not exist"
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
      message: "Deployments: watched/deleted does not exist"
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
    annotations:
      costatus.dev/spec-digest: sha256:98f066752c54b513216488ade2b9bc23a1c16932dc8177b1211c50ef501821c5
    generation: 1
    name: no-network
    uid: cc4848db-39eb-421c-8d93-5ba2fcf92fd2
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterConfig: Network absent does not exist"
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
      message: "ClusterConfig: Network absent does not exist"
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
    annotations:
      costatus.dev/spec-digest: sha256:0675bdfba61b78cd15f1a6677218df48860e99bdb46569f6af6366294395ddc6
    generation: 2
    name: removed
    uid: ce915514-855c-4ea6-ba59-bc9053164939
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
    annotations:
      costatus.dev/spec-digest: sha256:9b6375abd1bead9c5c538a114e0f1865f5aba51a2d535b54ea2806e44c66339d
    generation: 2
    name: removing
    uid: e3a52511-7bd0-4688-9f75-fbfb4055e8a0
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:35Z"
      message: "OperatorConfig: Secret removing/login: it has been deleted, and a finalizer still holds it"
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
      message: "OperatorConfig: Secret removing/login: it has been deleted, and a finalizer still holds it"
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
    annotations:
      costatus.dev/spec-digest: sha256:59b85d02d88e5c8f2fbd77ff46524c148ed03db5464ae9d9b7c88b0f8b437e0d
    generation: 1
    name: short
    uid: bab0ed82-dfd0-43bd-9554-a8d835d7a869
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:33Z"
      message: "StatefulSets: watched/short has 1 of 2 pods available; pod short-1 on node node-2 is not ready"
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
      message: "StatefulSets: watched/short has 1 of 2 pods available; pod short-1 on node node-2 is not ready"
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
    annotations:
      costatus.dev/spec-digest: sha256:e0186f19c9079611f3ed6e89a48cd410897e7f694c2bbdfa787eb58dec666fb0
    generation: 1
    name: taken
    uid: d72da512-bf87-4dd2-8bb4-58aea07824d4
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterOperator taken belongs to another operator; choose another name, or hand it over with: oc annotate --overwrite clusteroperator taken costatus.dev/owner=config/taken"
      observedGeneration: 1
      reason: NameTaken
      status: "False"
      type: Ready
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterOperator taken belongs to another operator; choose another name, or hand it over with: oc annotate --overwrite clusteroperator taken costatus.dev/owner=config/taken"
      observedGeneration: 1
      reason: NameTaken
      status: "False"
      type: Reconciling
    - lastTransitionTime: "2026-12-26T12:51:36Z"
      message: "ClusterOperator taken belongs to another operator; choose another name, or hand it over with: oc annotate --overwrite clusteroperator taken costatus.dev/owner=config/taken"
      observedGeneration: 1
      reason: NameTaken
      status: "True"
      type: Stalled
    observedGeneration: 1
- apiVersion: costatus.dev/v1
  kind: OperatorConfig
  metadata:
    annotations:
      costatus.dev/spec-digest: sha256:24dfb592a5152c45b5d5159a153c2e8a38b61ac40b4b323d00c5414d9f921279
    generation: 1
    name: unreadable
    uid: "87f20886-0200-4f98-b231-0aaf73ebe265"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "DaemonSets: can't list daemonsets.apps in namespace forbidden: injected by the proxy"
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
      message: "DaemonSets: can't list daemonsets.apps in namespace forbidden: injected by the proxy"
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
    annotations:
      costatus.dev/spec-digest: sha256:57f1987683e488db43c7b93ee02650587f98933b2a7f5eb36a4d90e807f198b1
    generation: 1
    name: unrendered
    uid: c733e273-4320-404f-b017-eaee51c704d0
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:37Z"
      message: "OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined"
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
      message: "OperatorConfig: broken/objects.yaml.j2:4: `values.undefined` is undefined"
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
      costatus.dev/spec-digest: sha256:c47eab8a90939b1339977d891545185d4b9d8d17c570c8245dccf79808f45f51
    generation: 3
    name: unsafe
    uid: "46ff982a-d9d1-4fc7-aff8-d621c7c209e7"
  status:
    conditions:
    - lastTransitionTime: "2026-12-26T12:51:40Z"
      message: "OperatorConfig: unsafe change refused: spec.bundle.values.port: is immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180"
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
      message: "OperatorConfig: unsafe change refused: spec.bundle.values.port: is immutable. Undo it, or allow it with: oc annotate --overwrite operatorconfig unsafe costatus.dev/allow-unsafe-change=5c9d74b4c2b72180"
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
    annotations:
      costatus.dev/spec-digest: sha256:658843118a8946dca4a3e84bc9f8732154e63ea2b22a73fad69c8d0fd6cca61e
    generation: 2
    name: upgrading
    uid: de9b9280-b158-4f33-b41b-a88fbe6bbd1f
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
kind: List

apiVersion: v1
items:
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","bundle":{"name":"app","values":{"name":"abandoned","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":80}}},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"ConfigMap","namespace":"abandoned","name":"only-in-version-1","resource":"configmaps","uid":"f208ef01-5220-4a84-aa4a-6156ba9e835c","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"abandoned","name":"settings","resource":"configmaps","uid":"be8b20f8-d1e3-4cd1-8a08-ba56e673753b","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"abandoned","resource":"namespaces","uid":"e6d56de2-1c15-4d69-8e88-8980f60374c7","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"abandoned","name":"login","resource":"secrets","uid":"d40b39e3-e0f8-41b5-a5d3-aa0078776dc6","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"abandoned","name":"web","resource":"deployments","uid":"ffacb895-eb6e-4797-a994-ceedd9a05239","generation":1,"fields":"9f36a6da296bfff2","digest":"38161a5063c33a91"},{"group":"apps","kind":"StatefulSet","namespace":"abandoned","name":"cache","resource":"statefulsets","nonCritical":true,"uid":"38003d96-b7da-4942-981e-c404ba12ac83","generation":1,"fields":"2dca2180dfe0cd22","digest":"0460cf02ed20358d"},{"group":"batch","kind":"Job","namespace":"abandoned","name":"migrate","resource":"jobs","uid":"83bcf2ca-c6c1-452a-9bd0-829868b6aa3d","fields":"8a4be07621eb73dd","digest":"88c6366d7ed350c9"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-abandoned","resource":"clusterroles","uid":"1fb2d99e-29d6-42d2-8864-35114dd98a67","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-abandoned
    namespace: costatus
    resourceVersion: "614"
    uid: aa5dbadc-8d63-4faf-8d3e-ac005c377f9b
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","clusterConfig":{"kind":"Network","name":"overlapping"},"workloads":[{"kind":"DaemonSet","namespace":"watched","name":"agent","critical":true}]},"cluster":{"networkType":"Example","clusterNetwork":[{"cidr":"10.128.0.0/14","hostPrefix":23}],"serviceNetwork":["172.30.0.0/16"]},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-bad-network
    namespace: costatus
    resourceVersion: "415"
    uid: a4c9a69c-1ffc-44ca-aac7-6d3ab4f4b0eb
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"Deployment","namespace":"watched","name":"absent","critical":true}],"timeouts":{"error":"1s"}},"version":"1"},"dropped":{"spec":{"managementState":"Managed","version":"1","bundle":{"name":"app","values":{"name":"dropped","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":80}}},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"ConfigMap","namespace":"dropped","name":"only-in-version-1","resource":"configmaps","stale":true,"uid":"998e9e1a-d9d0-4aee-a938-ecd8ea5b4eb8","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"dropped","name":"settings","resource":"configmaps","stale":true,"uid":"48643e33-78f4-48b8-9a45-2761e7401eab","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"dropped","resource":"namespaces","stale":true,"uid":"bef9a692-aeab-45b6-823f-7b99d65831b3","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"dropped","name":"login","resource":"secrets","stale":true,"uid":"5f79592a-1005-47ad-80ca-f3cd71b1eeb6","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"dropped","name":"web","resource":"deployments","stale":true,"uid":"bd2200d3-0cc5-4f5c-ac96-282d4c101414","generation":1,"fields":"9f36a6da296bfff2","digest":"135533804315787f"},{"group":"apps","kind":"StatefulSet","namespace":"dropped","name":"cache","resource":"statefulsets","stale":true,"nonCritical":true,"uid":"92d356d8-f87f-41f4-b9ba-aaa4ce6928fc","generation":1,"fields":"2dca2180dfe0cd22","digest":"acbbf7e26cf27588"},{"group":"batch","kind":"Job","namespace":"dropped","name":"migrate","resource":"jobs","stale":true,"uid":"8eaec403-5661-47bd-ab9f-a399608bba5e","fields":"8a4be07621eb73dd","digest":"0293dc82eed6133b"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-dropped","resource":"clusterroles","stale":true,"uid":"255b9c05-9b76-4b75-98b2-b2c2f419c421","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-dropped
    namespace: costatus
    resourceVersion: "969"
    uid: 75e50f1e-fb3d-44ed-ad52-b17b333201a7
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"DaemonSet","namespace":"watched","name":"agent","critical":true}]},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:24Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-external
    namespace: costatus
    resourceVersion: "481"
    uid: 82953ac5-db29-4167-9c24-eb1585eef2bb
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"DaemonSet","namespace":"watched","name":"unpullable","critical":true}],"timeouts":{"error":"1s"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:24Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-failing
    namespace: costatus
    resourceVersion: "480"
    uid: dfb8fae4-22c3-4928-9d5e-5e6015c14bd1
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","clusterConfig":{"kind":"Network","name":"cluster"},"bundle":{"name":"app","values":{"name":"healthy","nested":{"list":[1,"two"]},"password":"costatus.dev/withheld:f997e0de1b8cf4cd","port":80}},"workloads":[{"kind":"DaemonSet","namespace":"watched","name":"agent","critical":true},{"kind":"StatefulSet","namespace":"watched","selector":{"matchExpressions":[{"key":"app","operator":"In","values":["db"]}]},"critical":true},{"kind":"Deployment","namespace":"watched","selector":{"matchLabels":{"app":"absent"}},"critical":false}],"timeouts":{"error":"90s","outage":"1.5m","rollout":"20m","shortfall":"1h30m"}},"cluster":{"networkType":"Example","clusterNetwork":[{"cidr":"10.128.0.0/14","hostPrefix":23}],"serviceNetwork":["172.30.0.0/16"]},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"ConfigMap","namespace":"healthy","name":"only-in-version-1","resource":"configmaps","uid":"625cbfce-b603-4589-bfb9-4116e44a2c60","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"healthy","name":"settings","resource":"configmaps","uid":"f240395c-1ba1-4330-b18a-efaf3fe4a89b","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"healthy","resource":"namespaces","uid":"e349b80b-f364-44ea-a4af-6c79af4023ff","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"healthy","name":"login","resource":"secrets","uid":"f875ad5e-6b12-4a13-90ef-889c35079b37","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"healthy","name":"web","resource":"deployments","uid":"87f1bab3-fd59-49f4-96e7-3959f380980e","generation":1,"fields":"9f36a6da296bfff2","digest":"a6c7d9b3581b591a"},{"group":"apps","kind":"StatefulSet","namespace":"healthy","name":"cache","resource":"statefulsets","nonCritical":true,"uid":"c4e1eb03-bf31-4eef-98a2-6da1a0f00bac","generation":1,"fields":"2dca2180dfe0cd22","digest":"866ffea2b4fdb427"},{"group":"batch","kind":"Job","namespace":"healthy","name":"migrate","resource":"jobs","uid":"b1c6dc47-63a6-4151-8508-8f1177b5a015","fields":"8a4be07621eb73dd","digest":"e0fb46c781ad4527"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-healthy","resource":"clusterroles","uid":"a7d532ca-5c80-4b1d-9125-8313d53fbe58","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-healthy
    namespace: costatus
    resourceVersion: "585"
    uid: 5324aa3a-16b2-4888-98a8-e6fbf02f1e95
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Unmanaged","version":"1","bundle":{"name":"app","values":{"name":"held","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":80}}},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"ConfigMap","namespace":"held","name":"only-in-version-1","resource":"configmaps","uid":"f25fb5bd-b4cb-45d1-ab3b-988da9570412","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"held","name":"settings","resource":"configmaps","uid":"d23167d2-9f70-4fb3-bd6d-05de59213adf","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"held","resource":"namespaces","uid":"117c2542-9e15-41c6-8d62-e2373391d942","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"held","name":"login","resource":"secrets","uid":"28061f2a-4c8e-47e6-9599-11758b4a7911","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"held","name":"web","resource":"deployments","uid":"2450888c-759c-40df-a54a-611f8a1edbbd","generation":1,"fields":"9f36a6da296bfff2","digest":"d72b5a7a5a3e141f"},{"group":"apps","kind":"StatefulSet","namespace":"held","name":"cache","resource":"statefulsets","nonCritical":true,"uid":"8ec1ae2d-d4a1-4696-ae14-6d443df23179","generation":1,"fields":"2dca2180dfe0cd22","digest":"ae0a021f2f588101"},{"group":"batch","kind":"Job","namespace":"held","name":"migrate","resource":"jobs","uid":"9452233f-7b69-4b85-ba69-0b327f5e66c9","fields":"8a4be07621eb73dd","digest":"2f57a9a16aea7769"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-held","resource":"clusterroles","uid":"16449256-9223-42d7-ae08-bb4b1dcfa724","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-held
    namespace: costatus
    resourceVersion: "926"
    uid: 9bc32180-4f52-447c-91f1-602a29e7cf62
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"DaemonSet","namespace":"watched","name":"stuck","critical":true}],"timeouts":{"rollout":"3s"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:24Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-hung
    namespace: costatus
    resourceVersion: "484"
    uid: a7eea3ce-e2ee-4d3c-8f32-284fa13c1603
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"StatefulSet","namespace":"watched","name":"short","critical":true}],"timeouts":{"shortfall":"24h"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:25Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-in-grace
    namespace: costatus
    resourceVersion: "533"
    uid: b65ba820-36d6-48e6-a705-0d6083802153
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"DaemonSet","namespace":"watched","name":"agent","critical":true}]},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-invalid
    namespace: costatus
    resourceVersion: "448"
    uid: b79588de-a3b5-4cfb-85ab-9786866f393e
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"Deployment","namespace":"watched","name":"deleted","critical":true}],"timeouts":{"error":"1s","outage":"1s"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:25Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-missing
    namespace: costatus
    resourceVersion: "534"
    uid: 628d3022-e2a3-417a-adec-3347c70906f7
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Removed"}},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-removed
    namespace: costatus
    resourceVersion: "1088"
    uid: 75c0ddd6-fb58-458b-9ab5-38c8e68bf1c3
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Removed","version":"1","bundle":{"name":"app","values":{"name":"removing","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":80}},"timeouts":{"error":"1s"}},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"Namespace","name":"removing","resource":"namespaces","stale":true,"uid":"72a97ffc-baa3-4be7-95cd-cd00526ada74","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"removing","name":"login","resource":"secrets","stale":true,"uid":"387aed7f-dcce-4f74-9205-3d3568299e1d","fields":"51fabc4843e1b331","pruneError":"it
      has been deleted, and a finalizer still holds it"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-removing
    namespace: costatus
    resourceVersion: "1083"
    uid: 81822d4c-1633-4e10-8e44-a886325f21ed
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"StatefulSet","namespace":"watched","name":"short","critical":true}],"timeouts":{"shortfall":"1s"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:24Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-short
    namespace: costatus
    resourceVersion: "520"
    uid: 9d33c0db-5632-463e-82fb-91c413fa9616
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","workloads":[{"kind":"DaemonSet","namespace":"forbidden","name":"agent","critical":true}],"timeouts":{"error":"1s"}},"version":"1"},"unsafeChanges":0}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:36Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-unreadable
    namespace: costatus
    resourceVersion: "1025"
    uid: 00659850-4073-4fee-9b65-18397b010d90
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"1","bundle":{"name":"app","values":{"name":"unsafe","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":81}}},"version":"1","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":1,"inventory":[{"kind":"ConfigMap","namespace":"unsafe","name":"only-in-version-1","resource":"configmaps","uid":"db04c43a-d86c-413e-a530-65fdaea5b2d9","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"unsafe","name":"settings","resource":"configmaps","uid":"b1826afd-ffd0-4964-bb73-39cb44d55d15","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"unsafe","resource":"namespaces","uid":"c024f19e-577a-42d3-b86f-64ca769afc85","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"unsafe","name":"login","resource":"secrets","uid":"8a69ae65-835e-47aa-a163-654e195c9b3a","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"unsafe","name":"web","resource":"deployments","uid":"b2300d88-0c13-4d0c-aaf7-6817b85108e9","generation":1,"fields":"9f36a6da296bfff2","digest":"46e8d43495367e3a"},{"group":"apps","kind":"StatefulSet","namespace":"unsafe","name":"cache","resource":"statefulsets","nonCritical":true,"uid":"211fc5ae-dab1-4784-a973-03e7eb95bb63","generation":1,"fields":"2dca2180dfe0cd22","digest":"c3e6493a852a7305"},{"group":"batch","kind":"Job","namespace":"unsafe","name":"migrate","resource":"jobs","uid":"d19712e2-90ae-47a8-954f-85ff3d7e42be","fields":"8a4be07621eb73dd","digest":"8b1628e8ccc5663e"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-unsafe","resource":"clusterroles","uid":"7138a2bf-d901-4193-b1f5-1e7a52bb2061","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:22Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-unsafe
    namespace: costatus
    resourceVersion: "1096"
    uid: d99ad47d-2202-4604-8ab0-bc08123ff65c
- apiVersion: v1
  data:
    record.json: '{"format":1,"accepted":{"spec":{"managementState":"Managed","version":"2","bundle":{"name":"app","values":{"name":"upgrading","password":"costatus.dev/withheld:5a5fc9270faaeeab","port":80}},"timeouts":{"rollout":"24h"}},"version":"2","bundleDigest":"sha256:6da98ef605c9f8497bfd555c2c7816cdcf327d4147640d2379e7d48eaae171d8","immutable":["port"]},"unsafeChanges":0,"inventory":[{"kind":"ConfigMap","namespace":"upgrading","name":"only-in-version-1","resource":"configmaps","stale":true,"uid":"30496d50-d990-4019-b043-0828f0f01de6","fields":"3a7a46906444a477"},{"kind":"ConfigMap","namespace":"upgrading","name":"settings","resource":"configmaps","uid":"d7cf5af4-0770-4b78-aae5-29a7ccc204ee","fields":"78a0b8c3ef3f1da8"},{"kind":"Namespace","name":"upgrading","resource":"namespaces","uid":"b7bf8bb4-1a04-4ee9-97da-99544057fab1","fields":"3a7a46906444a477"},{"kind":"Secret","namespace":"upgrading","name":"login","resource":"secrets","uid":"1e370fc3-ea8c-4c12-ba49-e84613f9264e","fields":"51fabc4843e1b331"},{"group":"apps","kind":"Deployment","namespace":"upgrading","name":"web","resource":"deployments","uid":"2f4f6272-47ed-4115-b488-a83ca4a4e067","generation":2,"fields":"9f36a6da296bfff2","digest":"21a34d109bafaeb6"},{"group":"apps","kind":"StatefulSet","namespace":"upgrading","name":"cache","resource":"statefulsets","nonCritical":true,"uid":"b2f1277b-c3a5-4db4-b53f-ebb39dc2a345","generation":1,"fields":"2dca2180dfe0cd22","digest":"36e5b7a4756b26fd"},{"group":"batch","kind":"Job","namespace":"upgrading","name":"migrate","resource":"jobs","uid":"23eeb930-f3b4-42cf-bf38-31260ca91dff","fields":"8a4be07621eb73dd","digest":"ce85cb57d44752c7"},{"group":"rbac.authorization.k8s.io","kind":"ClusterRole","name":"app-upgrading","resource":"clusterroles","uid":"83dba4e1-d4b3-43b9-9613-91388d6a01ca","fields":"80835a00126e468a"}]}'
  kind: ConfigMap
  metadata:
    creationTimestamp: "2026-12-26T12:51:21Z"
    labels:
      costatus.dev/applied-record: "true"
    name: applied-upgrading
    namespace: costatus
    resourceVersion: "955"
    uid: 58bb7a70-3e51-4c39-92c3-30bf019450e8
kind: List
metadata:
  resourceVersion: ""

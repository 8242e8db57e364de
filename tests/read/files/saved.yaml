apiVersion: example.com/v1
kind: Queue
metadata: {namespace: shop, name: orders}
status: {mode: Open}
---
apiVersion: example.com/v1
kind: Queue
metadata: {namespace: shop, name: refunds}
status: {mode: Open, note: a message is too large, conditions: [{type: Jammed, status: "True"}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: settings}
---
apiVersion: batch/v1
kind: Job
metadata: {namespace: shop, name: setup}
status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, message: it ran for too long}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: shop, name: backup, uid: a}
status: {lastScheduleTime: "2026-03-02T00:00:00Z", lastSuccessfulTime: "2026-03-02T00:01:00Z"}
---
# Its CronJob has succeeded since.
apiVersion: batch/v1
kind: Job
metadata: {namespace: shop, name: backup-1, ownerReferences: [{kind: CronJob, name: backup, uid: a, controller: true}]}
status: {conditions: [{type: Failed, status: "True", lastTransitionTime: "2026-03-01T00:01:00Z"}]}
---
apiVersion: v1
kind: Pod
metadata: {namespace: shop, name: alone}
status: {phase: Succeeded}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: setup-x
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: setup, uid: b, controller: true}]
status: {phase: Failed}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web, uid: c}
status: {loadBalancer: {}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: shop, name: web-x, labels: {kubernetes.io/service-name: web}}
endpoints: [{conditions: {ready: true}}]
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: db, uid: d}
status: {loadBalancer: {}}

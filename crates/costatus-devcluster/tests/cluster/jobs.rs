//! The real controllers of Jobs and volumes, over the simulated kubelet.

use crate::{expect, get, shared};

#[tokio::test]
async fn a_finished_job_is_cleaned_up_with_its_pod() {
    let cluster = shared().await;
    cluster.kubelet().hold("brief:1");
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: brief}, spec: {ttlSecondsAfterFinished: 0,
        template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'brief:1'}]}}}}";
    cluster.apply(job).await.unwrap();
    expect(cluster, "pods -l job-name=brief", "{.items[*].status.phase}", "Running").await;
    cluster.kubelet().heal("brief:1");
    expect(cluster, "jobs,pods -l job-name=brief", "{.items[*].kind}", "").await;
}

#[tokio::test]
async fn a_cron_job_learns_of_its_jobs_success() {
    let cluster = shared().await;
    let cron_job = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: yearly}, spec: {schedule: '@yearly',
        jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'c:1'}]}}}}}}";
    cluster.apply(cron_job).await.unwrap();
    cluster.kubectl(&["create", "job", "by-hand", "--from=cronjob/yearly"]).await.unwrap().ok().unwrap();
    expect(cluster, "job by-hand", "{.status.conditions[?(@.type=='Complete')].status}", "True").await;
    let ended = get(cluster, "job by-hand", "{.status.completionTime}").await.unwrap();
    expect(cluster, "cronjob yearly", "{.status.lastSuccessfulTime}", &ended).await;
}

#[tokio::test]
async fn a_claim_is_bound_to_a_volume_and_can_be_deleted() {
    let cluster = shared().await;
    let yaml = "
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk},
 spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], csi: {driver: example.com, volumeHandle: disk}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    cluster.apply(yaml).await.unwrap();
    expect(cluster, "pvc data", "{.status.phase}", "Bound").await;
    cluster.kubectl(&["delete", "pvc/data", "pv/disk", "--wait=false"]).await.unwrap().ok().unwrap();
    expect(cluster, "pvc/data pv/disk --ignore-not-found", "{..uid}", "").await;
}

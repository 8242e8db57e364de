//! The modules `mirror` and `gate`.

use std::convert::Infallible;
use std::fmt::{Debug, Display};

use anyhow::Result;
use costatus_manager::WorkloadKind;
use costatus_manager::gate::{self, Gate, Tally, WaitFor};
use costatus_manager::mirror::{self, Cause, Mirror, Problem};
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, PostParams};
use kube::{Api, Client};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{NAMESPACE, app, until};

pub async fn check(client: &Client) -> Result<()> {
    implements!(Mirror, Gate => Debug + Send + Sync + 'static);
    implements!(mirror::Report, gate::Report => Clone + Debug + Default + Eq + Send + Sync);
    implements!(Tally => Copy + Debug + Default + Eq);
    implements!(Cause => Copy + Debug + Display + Eq);
    implements!(Problem => std::error::Error + Clone + Eq + Send + Sync + 'static);
    has_fields!(mirror::Report { parents: Option<usize>, problem: Option<Problem> });
    has_fields!(gate::Report { tally: Option<Tally>, problem: Option<gate::Problem> });
    has_fields!(Tally { open: bool, pods: u32, open_pods: u32, undeclared: u32 });
    has_fields!(gate::Problem { cause: gate::Cause, message: String });

    macro_rules! spelled_as_named {
        ($($name:ident)+) => {$(assert_eq!(Cause::$name.to_string(), stringify!($name));)+};
    }
    spelled_as_named! {
        InvalidSpec ParentNotInstalled PermissionMissing WatchError WriteError FieldDropped FieldTaken
        ConditionTaken InternalError
    }
    assert_eq!(Problem::new(Cause::WriteError, "it failed").to_string(), "it failed");

    a_mirror_fills_its_parent(client).await?;
    a_gate_opens(client).await
}

async fn a_mirror_fills_its_parent(client: &Client) -> Result<()> {
    let no_fields: costatus_api::StatusMirrorSpec =
        mirror::Spec::new("library.example.com/v1", "Database", WorkloadKind::StatefulSet);
    let refused: Option<Problem> = Mirror::new(client.clone(), &no_fields).err();
    assert_eq!(refused.map(|problem| problem.cause), Some(Cause::InvalidSpec));

    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("library.example.com", "v1", "Database"));
    let databases = Api::<DynamicObject>::namespaced_with(client.clone(), NAMESPACE, &kind);
    databases.create(&PostParams::default(), &DynamicObject::new("orders", &kind)).await?;
    let spec = no_fields.parent_label("database").field("status.readyReplicas", "status.ready");
    let mirror = Mirror::new(client.clone(), &spec)?.within(NAMESPACE)?;
    let (sender, last) = watch::channel(mirror::Report::default());
    let running: JoinHandle<Infallible> =
        tokio::spawn(mirror.run(move |report: &mirror::Report| drop(sender.send_replace(report.clone()))));
    until("the count", async || Ok(databases.get("orders").await?.data["status"]["ready"] == 2)).await?;
    until("the mirror's report", async || Ok(last.borrow().parents == Some(1))).await?;
    running.abort();
    Ok(())
}

async fn a_gate_opens(client: &Client) -> Result<()> {
    let built_in: costatus_api::ReadinessGateSpec =
        gate::Spec::new(app("web"), "Ready", WaitFor::cluster_operator("dns"));
    let refused: Option<gate::Problem> = Gate::new(client.clone(), NAMESPACE, &built_in).err();
    assert_eq!(refused.map(|problem| problem.cause), Some(gate::Cause::InvalidSpec));

    let spec = gate::Spec::new(app("web"), "example.com/db-ready", WaitFor::pods(app("db"), 2)).latch(false);
    let gate = Gate::new(client.clone(), NAMESPACE, &spec)?;
    let (sender, last) = watch::channel(gate::Report::default());
    let running: JoinHandle<Infallible> =
        tokio::spawn(gate.run(move |report: &gate::Report| drop(sender.send_replace(report.clone()))));
    let is_open = |tally: Tally| tally.open && tally.open_pods == 1;
    until("the gate's report", async || Ok(last.borrow().tally.is_some_and(is_open))).await?;

    let pods = Api::<Pod>::namespaced(client.clone(), NAMESPACE);
    let web = pods.list(&ListParams::default().labels("app=web")).await?;
    let mut conditions = web.into_iter().filter_map(|pod| pod.status?.conditions).flatten();
    assert!(conditions.any(|it| it.type_ == "example.com/db-ready" && it.status == "True"));
    running.abort();
    Ok(())
}

//! The OperatorConfig's own status. The library writes its conditions, and this adds the other fields.

use costatus_api::{NetworkSpec, OperatorConfig};
use costatus_manager::{Output, Published};
use kube::runtime::reflector::ObjectRef;
use serde::Serialize;

use crate::shared::Component;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    /// `None` is written as null, which removes the field.
    cluster_config: Option<NetworkSpec>,
    ready_workloads: usize,
    desired_workloads: usize,
}

pub(crate) fn output(component: &Component) -> Output {
    let in_force = component.in_force.subscribe();
    let fields = move |status: &Published| {
        // `costatus wait` takes these values as proof that the status is about them.
        let in_force = in_force.borrow().clone().filter(|it| status.answered == Some(it.revision))?;
        let Published { ready_workloads, desired_workloads, .. } = *status;
        Some(Fields { cluster_config: in_force.values, ready_workloads, desired_workloads })
    };
    Output::conditions_and_fields(ObjectRef::<OperatorConfig>::new(&component.name), fields)
}

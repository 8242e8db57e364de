//! Uses every library item that the last release documented, and checks what each does.
//!
//! It stands for a user's operator that was written against that release. If a change to the library breaks it,
//! mend the library. Add to this program only after a release. It needs a cluster with `objects.yaml`.

#![allow(deprecated, reason = "an item may be deprecated, but must keep working")]

/// Compiles only if each type has these traits.
macro_rules! implements {
    ($($type:ty),+ => $($traits:tt)+) => {{
        fn check<T: $($traits)+>() {}
        $(check::<$type>();)+
    }};
}

/// Compiles only if the struct has these public fields, of these types.
macro_rules! has_fields {
    ($type:ty { $($field:ident: $field_type:ty),+ $(,)? }) => {
        $(let _: fn(&$type) -> &$field_type = |value| &value.$field;)+
    };
}

mod election;
mod mirror_and_gate;
mod status_manager;
mod values;
mod wire_types;

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{Client, Config};

const NAMESPACE: &str = "library";

#[tokio::main]
async fn main() -> Result<()> {
    wire_types::check()?;
    values::check();

    let mut config = Config::infer().await?;
    config.default_retry = false;
    let client = Client::try_from(config)?;
    mirror_and_gate::check(&client).await?;
    status_manager::check(&client).await?;
    election::check(&client).await
}

fn app(name: &str) -> LabelSelector {
    LabelSelector { match_labels: Some([("app".into(), name.into())].into()), ..LabelSelector::default() }
}

/// Waits until `test` passes, for at most a minute.
async fn until(what: &str, mut test: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let passed = async {
        while !test().await? {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    };
    tokio::time::timeout(Duration::from_mins(1), passed)
        .await
        .with_context(|| format!("waiting for {what}"))?
}

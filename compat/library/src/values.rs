//! `Finding`, `Reason`, `Timeouts` and `Error`.

use std::fmt::{Debug, Display};
use std::time::Duration;

use costatus_manager::{Error, Finding, Reason, Timeouts};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn check() {
    implements!(Finding, Reason => Clone + Debug + Ord + Send + Sync + 'static);
    implements!(Reason => Display + Serialize + DeserializeOwned + From<String> + Into<String>);
    implements!(Timeouts => Copy + Debug + Default + Eq + Send + Sync);
    implements!(Error => std::error::Error + Clone + Eq + Send + Sync + 'static);

    let Timeouts { error, outage, rollout, shortfall, .. } = Timeouts::default();
    assert_eq!([error, outage, rollout, shortfall], [2, 2, 10, 15].map(Duration::from_mins));

    macro_rules! spelled_as_named {
        ($($name:ident)+) => {$(
            assert_eq!(Reason::$name.as_str(), stringify!($name));
            assert_eq!(Reason::from(stringify!($name)), Reason::$name);
        )+};
    }
    spelled_as_named! {
        AsExpected Startup Deploying Held Removing Removed WorkloadUnavailable InvalidClusterConfig NoClusterConfig
        InvalidOperatorConfig NoOperatorConfig UnsafeChange RenderError ApplyError WorkloadMissing PodsFailing
        RolloutHung PodsUnavailable WatchError InternalError NameTaken External
    }
    assert!(matches!(Reason::from("BackupFailed"), Reason::Custom { .. }));
    assert_eq!(Reason::from("BackupFailed").to_string(), "BackupFailed");
    assert_eq!(Reason::from("not camel case"), Reason::External);
}

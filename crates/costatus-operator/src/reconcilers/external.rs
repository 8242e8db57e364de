//! Other programs as sources, through the conditions that they set on the OperatorConfig.

use std::convert::Infallible;
use std::sync::Arc;

use costatus_kube::Wake;
use costatus_manager::ExternalSources;

use crate::config_watch::{ConfigState, ConfigWatch};
use crate::shared::Component;

pub(crate) async fn reconcile(component: Arc<Component>, sources: ExternalSources) -> Result<(), Infallible> {
    let wake = Wake::default();
    let mut config = ConfigWatch::new(&component.context.watches, &component.name, &wake);
    loop {
        match config.current() {
            ConfigState::Present(config) => sources.set(&config.foreign_conditions),
            ConfigState::Deleted => sources.set(&[]),
            // The last conditions stand. The OperatorConfig source reports that the config can't be read.
            ConfigState::Undecodable(_) | ConfigState::NotSynced(_) => {}
        }
        wake.notified().await;
    }
}

//! What the tests have asked of the nodes.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

/// How the containers of an image behave, init containers included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Behaviour {
    /// Ready after a moment.
    Healthy,
    /// Ready this long after the pod reached its node. Containers that already run are left alone.
    StartsAfter(Duration),
    /// Running, but never ready. An init container never finishes.
    Unready,
    /// `CrashLoopBackOff`.
    CrashLoop,
    /// `ImagePullBackOff`.
    PullError,
    /// `CreateContainerConfigError`.
    ConfigError,
    /// Ready for this long, then unready for as long, and so on.
    Flap(Duration),
}

#[derive(Clone, Default)]
pub(super) struct Rules {
    pub(super) images: HashMap<String, Behaviour>,
    pub(super) unready_pods: HashSet<(String, String)>,
    pub(super) down_nodes: HashSet<String>,
    pub(super) rewrite_until: HashMap<String, Instant>,
}

impl Rules {
    pub(super) fn behaviour(&self, image: &str) -> Behaviour {
        let name = image.rsplit('/').next().unwrap_or(image);
        let tag = name.split_once(':').map_or("", |(_, tag)| tag);
        match self.images.get(image) {
            Some(behaviour) => *behaviour,
            None if tag.contains("crashloop") => Behaviour::CrashLoop,
            None if tag.contains("missing") => Behaviour::PullError,
            None => Behaviour::Healthy,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tag_picks_a_default_behaviour() {
        let rules = Rules::default();
        assert_eq!(rules.behaviour("app:2-crashloop"), Behaviour::CrashLoop);
        assert_eq!(rules.behaviour("localhost:5000/app:missing"), Behaviour::PullError);
        assert_eq!(rules.behaviour("localhost:5000/missing/crashloop"), Behaviour::Healthy);
    }
}

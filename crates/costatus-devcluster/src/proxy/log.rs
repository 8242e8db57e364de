//! The requests that the proxy has seen.

use std::time::Instant;

use super::Effect;

/// One request, as it arrived.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProxiedRequest {
    /// When it arrived.
    pub at: Instant,
    /// Empty unless its token is one that the proxy gave out, and is still valid.
    pub user: String,
    /// Its HTTP method.
    pub method: String,
    /// Its path and query.
    pub target: String,
    /// What a fault did to it.
    pub effect: Option<Effect>,
}

impl ProxiedRequest {
    /// The target without its query.
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// A parameter of the query, still percent-encoded.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        let mut pairs = self.target.split_once('?')?.1.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// Whether it is a watch.
    pub fn is_watch(&self) -> bool {
        matches!(self.parameter("watch"), Some("true" | "1"))
    }

    /// Whether it is a GET of a collection that is no watch.
    pub fn is_list(&self) -> bool {
        let segments: Vec<_> = self.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let (["api", _, rest @ ..] | ["apis", _, _, rest @ ..]) = segments.as_slice() else { return false };
        self.method == "GET" && !self.is_watch() && matches!(rest, [_] | ["namespaces", _, _])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_get_of_a_collection_is_a_list() {
        let is_list = |target: &str| {
            let (at, method, target) = (Instant::now(), "GET".into(), target.into());
            ProxiedRequest { at, user: String::new(), method, target, effect: None }.is_list()
        };
        let lists = ["/api/v1/namespaces", "/api/v1/namespaces/a/pods?&limit=5", "/apis/apps/v1/daemonsets?"];
        assert_eq!(lists.map(is_list), [true; 3]);
        let others = ["/apis/apps/v1", "/api/v1/namespaces/a", "/api/v1/pods?&watch=true", "/version"];
        assert_eq!(others.map(is_list), [false; 4]);
    }
}

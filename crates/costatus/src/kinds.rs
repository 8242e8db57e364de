//! Matches what a user typed against the kinds that a cluster serves.

use std::collections::HashSet;

use anyhow::anyhow;
use costatus_kube::discovery::Kind;

use crate::connect::Cluster;

/// Why a name gives no single kind.
#[derive(Debug, thiserror::Error)]
enum NameError {
    #[error("the cluster has no kind {typed:?}; `kubectl api-resources` lists them")]
    Unknown { typed: String },
    #[error("the cluster has no kind {typed:?}; did you mean {}?", near.join(" or "))]
    Misspelt { typed: String, near: Vec<String> },
    #[error("{typed:?} names more than one kind; use {}", candidates.join(" or "))]
    Ambiguous { typed: String, candidates: Vec<String> },
}

/// The kind that a user named as in kubectl: `deploy`, `Deployment`, `deployments.apps`, `deployments.v1.apps`.
pub async fn resolve(cluster: &Cluster, typed: &str) -> anyhow::Result<Kind> {
    let served = cluster.kinds().await?;
    find(&served.kinds, typed).cloned().map_err(|error| match served.unavailable.as_slice() {
        [] => anyhow!(error),
        unavailable => anyhow!("{error} (discovery failed for {})", unavailable.join(", ")),
    })
}

/// `kinds` is in the order of discovery: the core group first, and each group's preferred version first.
fn find<'a>(kinds: &'a [Kind], typed: &str) -> Result<&'a Kind, NameError> {
    let lower = typed.to_lowercase();
    let (name, qualifier) = lower.split_once('.').unwrap_or((&lower, ""));
    let named = || kinds.iter().filter(|kind| names(kind).any(|known| known == name));
    let mut matches: Vec<_> = named().filter(|kind| is_in(kind, qualifier)).collect();
    if matches.is_empty() {
        // kubectl takes the start of a group too: `networks.config`.
        matches.extend(named().filter(|kind| kind.resource.group.starts_with(qualifier)));
    }
    let Some(first) = matches.first() else { return Err(unknown(kinds, typed, name)) };
    // kubectl would take the first of two custom kinds. For a write, that is too much of a guess.
    let candidates = distinct(matches.iter().copied());
    if candidates.len() > 1 && !is_built_in(first) {
        return Err(NameError::Ambiguous { typed: typed.to_owned(), candidates });
    }
    Ok(first)
}

fn names(kind: &Kind) -> impl Iterator<Item = String> {
    let all = [&kind.resource.kind, &kind.resource.plural].into_iter().chain(&kind.aliases);
    all.filter(|name| !name.is_empty()).map(|name| name.to_lowercase())
}

fn is_in(kind: &Kind, qualifier: &str) -> bool {
    let (group, version) = (&kind.resource.group, &kind.resource.version);
    ["", group, version, &format!("{version}.{group}")].contains(&qualifier)
}

fn is_built_in(kind: &Kind) -> bool {
    let group = &kind.resource.group;
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|rest| !rest.contains('.'))
}

fn distinct<'a>(kinds: impl Iterator<Item = &'a Kind>) -> Vec<String> {
    let mut seen = HashSet::new();
    kinds.map(Kind::name).filter(|name| seen.insert(name.clone())).collect()
}

fn unknown(kinds: &[Kind], typed: &str, name: &str) -> NameError {
    let distance = |kind| names(kind).map(|known| strsim::damerau_levenshtein(&known, name)).min();
    let best = kinds.iter().filter_map(distance).min().filter(|best| *best <= (name.len() / 3).min(3));
    let mut near = distinct(kinds.iter().filter(|kind| best.is_some() && distance(kind) == best));
    near.truncate(4);
    let typed = typed.to_owned();
    if near.is_empty() { NameError::Unknown { typed } } else { NameError::Misspelt { typed, near } }
}

#[cfg(test)]
mod tests {
    use kube::core::{ApiResource, GroupVersion};

    use super::*;

    fn resolve(typed: &str) -> Result<String, String> {
        let kinds: Vec<_> = [
            ("v1", "Event", "ev"),
            ("apps/v1", "Deployment", "deploy"),
            ("events.k8s.io/v1", "Event", "ev"),
            ("config.openshift.io/v2", "Network", "net"),
            ("config.openshift.io/v1", "Network", "net"),
            ("operator.openshift.io/v1", "Network", "opnet"),
        ]
        .into_iter()
        .map(|(version, kind, short)| Kind {
            resource: ApiResource::from_gvk(&version.parse::<GroupVersion>().unwrap().with_kind(kind)),
            namespaced: true,
            subresources: Vec::new(),
            aliases: vec![short.to_owned()],
        })
        .collect();
        find(&kinds, typed).map(|kind| kind.resource.api_version.clone()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_kind_is_named_as_in_kubectl() {
        for typed in ["deploy", "Deployment", "DEPLOYMENTS", "deployment.apps", "deployments.v1.apps"] {
            assert_eq!(resolve(typed).unwrap(), "apps/v1");
        }
        assert_eq!(resolve("ev").unwrap(), "v1");
        assert_eq!(resolve("events.events.k8s.io").unwrap(), "events.k8s.io/v1");
        assert_eq!(resolve("network.config").unwrap(), "config.openshift.io/v2");
        assert_eq!(resolve("networks.v1.config.openshift.io").unwrap(), "config.openshift.io/v1");
    }

    #[test]
    fn a_name_that_two_custom_kinds_share_is_refused() {
        let error = resolve("network").unwrap_err();
        assert!(
            error.ends_with("use network.config.openshift.io or network.operator.openshift.io"),
            "{error}"
        );
    }

    #[test]
    fn an_unknown_kind_suggests_the_near_ones() {
        for typed in ["deploymnet", "deployment.aps"] {
            assert!(resolve(typed).unwrap_err().ends_with("did you mean deployment.apps?"));
        }
        assert!(resolve("zebra").unwrap_err().ends_with("lists them"));
    }
}

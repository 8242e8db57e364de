//! The annotations by which a bundle's author, or an admin, says how an object is to be treated.

/// Allows a replacement when a field can't be changed.
pub(super) const REPLACE_ANNOTATION: &str = "costatus.dev/replace";
/// Each of these, with that value, forbids deleting the object.
pub(super) const KEEP_ANNOTATIONS: [(&str, &str); 2] =
    [("costatus.dev/prune", "false"), ("helm.sh/resource-policy", "keep")];
const HOOK_ANNOTATION: &str = "helm.sh/hook";
/// The hooks that Helm runs neither in an install nor in an upgrade.
const OTHER_HOOKS: [&str; 7] =
    ["pre-delete", "post-delete", "pre-rollback", "post-rollback", "test", "test-success", "test-failure"];

/// What the annotations of a manifest or of a live object say about deleting it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Annotations {
    /// The object is never deleted.
    pub keep: bool,
    /// The object may be deleted and created again.
    pub replace: bool,
}

impl Annotations {
    /// `value` gives the value of one annotation.
    pub fn read<'a>(value: impl Fn(&str) -> Option<&'a str>) -> Self {
        // Helm takes its value in any case and with spaces around it, and so must we, or we would delete more.
        let is = |key, wanted: &str| value(key).is_some_and(|text| text.trim().eq_ignore_ascii_case(wanted));
        Self {
            keep: KEEP_ANNOTATIONS.iter().any(|(key, wanted)| is(key, wanted)),
            replace: is(REPLACE_ANNOTATION, "true"),
        }
    }
}

/// Whether the object has Helm hooks, and all of them are for a delete, a rollback or a test.
pub(super) fn is_only_for_other_hooks<'a>(value: impl Fn(&str) -> Option<&'a str>) -> bool {
    let is_other = |hook: &str| OTHER_HOOKS.iter().any(|other| hook.trim().eq_ignore_ascii_case(other));
    value(HOOK_ANNOTATION).is_some_and(|hooks| hooks.split(',').all(is_other))
}

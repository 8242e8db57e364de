//! The costatus operator: config reconcilers, bundles, mirrors, gates and HTTP.

pub mod bundle;
pub mod files;

//! The costatus operator: config reconcilers, bundles, mirrors, gates and HTTP.

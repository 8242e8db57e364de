//! The sources that come with the library. Any other is a task of yours with a [`Reporter`](crate::Reporter).

pub(crate) mod controller;
pub(crate) mod external;
mod list;
pub(crate) mod resources;
pub(crate) mod workloads;

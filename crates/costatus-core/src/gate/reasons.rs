//! The reasons on a gate's pod condition. They are stored in pods, and are how a gate recognizes a condition
//! that it wrote. Never change them.

pub(super) const OPEN: &str = "CostatusGateOpen";
pub(super) const CLOSED: &str = "CostatusGateClosed";

//! End-to-end tests: the built binary against a real API server. One test binary keeps linking quick.

mod carry;
mod deploy;
mod edit;
mod merging;
mod read;
mod support;

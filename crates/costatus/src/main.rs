//! The costatus binary: the operator and the command line.

mod cli;
mod commands;
mod connect;
mod edit;
mod exit;
mod kinds;
mod output;
mod read;

// The work is mostly waiting. A thread for each core of a large node would only take memory.
#[tokio::main(worker_threads = 2)]
async fn main() -> std::process::ExitCode {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    exit::report(cli::parse().run().await)
}

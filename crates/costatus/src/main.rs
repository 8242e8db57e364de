//! The costatus binary: the operator and the command line.

mod cli;
mod commands;
mod connect;
mod edit;
mod exit;
mod kinds;
mod output;
mod read;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    exit::report(cli::parse().run().await)
}

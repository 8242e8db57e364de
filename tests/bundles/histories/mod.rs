//! Plays random histories of three bundles against the API server, and kills the operator as it goes.
//!
//! `script` makes a history from a seed, `world` is what the configs want at one moment of it, and `play` carries it
//! out. `check` judges each round by the audit log, the live objects and the statuses. It shares no code with the
//! planner. See "Bundle histories" in docs/development.md.

mod check;
mod live;
mod objects;
mod play;
mod script;
mod world;

use anyhow::{Context, Result, ensure};

use crate::support::TestEnv;

/// Its ten rounds have a takeover, a replacement, a move, a kept object and an empty file.
const DEFAULT_SEEDS: &str = "2";
const DEFAULT_ROUNDS: &str = "10";

#[tokio::test]
async fn no_history_loses_or_leaks_an_object_and_diff_foretells_each() -> Result<()> {
    let setting = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
    let seeds = setting("COSTATUS_HISTORY_SEEDS", DEFAULT_SEEDS);
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let rounds = setting("COSTATUS_HISTORY_ROUNDS", DEFAULT_ROUNDS).parse()?;
    let mut failed = Vec::new();
    for seed in first.parse::<u64>()?..=last.parse()? {
        if let Err(error) = play_history(seed, rounds).await {
            println!("{error:?}");
            failed.push(seed);
        }
    }
    ensure!(failed.is_empty(), "the seeds {failed:?} failed");
    Ok(())
}

async fn play_history(seed: u64, rounds: usize) -> Result<()> {
    let script = script::generate(seed, rounds);
    let env = TestEnv::new(format!("history{seed}x").leak()).await?;
    let mut player = play::Player::new(&env).await?;
    for (done, round) in script.iter().enumerate() {
        player.play(round).await.with_context(|| {
            let history: Vec<_> = (1..).zip(&script[..=done]).map(|(n, it)| format!("{n}. {it}")).collect();
            format!(
                "COSTATUS_HISTORY_SEEDS={seed} fails in the last of these rounds:\n{}",
                history.join("\n")
            )
        })?;
    }
    println!("Seed {seed} passes: {:?}", player.tally);
    Ok(())
}

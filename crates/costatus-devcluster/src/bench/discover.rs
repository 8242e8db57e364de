//! `costatus discover`, beside the list that kubectl makes of the same workloads.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::probe::median;
use super::report::Check;
use super::setup::Bench;
use crate::{Operator, Output};

const RUNS: usize = 5;

impl Bench {
    pub(super) async fn discover(&self) -> Result<()> {
        let costatus = Operator::command(&self.run.command);
        let (mut tables, mut configs, mut lists, mut add_ons) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for _ in 0..RUNS {
            let (time, table) = timed(costatus.run(&self.cluster, &["discover", "-A"])).await?;
            add_ons = table.lines().skip(1).filter(|line| !line.starts_with(' ')).count();
            tables.push(time);
            configs.push(timed(costatus.run(&self.cluster, &["discover", "-A", "-o", "yaml"])).await?.0);
            lists.push(timed(self.cluster.kubectl(&["get", "deploy,ds,sts", "-A", "-o", "json"])).await?.0);
        }
        self.section(&format!("discover -A, finding {add_ons} add-ons"));
        let list = median(lists);
        self.row("kubectl get deploy,ds,sts -o json", &format!("{list:.2?}"));
        for (what, time) in [("the table", median(tables)), ("-o yaml", median(configs))] {
            let figure = format!("{time:.2?}, {:.2} x kubectl", time.div_duration_f64(list));
            self.checked(what, &figure, Check::ratio(time, list, 1.0));
        }
        Ok(())
    }
}

async fn timed(command: impl Future<Output = Result<Output>>) -> Result<(Duration, String)> {
    let start = Instant::now();
    let stdout = command.await?.ok()?;
    Ok((start.elapsed(), stdout))
}

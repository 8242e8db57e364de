//! Carries out the rounds of a history, and has each checked.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use anyhow::{Context, Result, bail};
use costatus_devcluster::{Effect, Fault, Injected, Operator, PATIENCE, Proxy, wait_for};
use futures::future::try_join_all;
use kube::Client;

use super::check::deletions::{self, Evidence};
use super::check::forecast::{self, Forecast, Outcome};
use super::check::rest;
use super::live::{self, InheritedMarks, Snapshot};
use super::objects::{Object, Variant, storage_class};
use super::script::Round;
use super::world::{CONFIGS, World};
use crate::support::TestEnv;

pub struct Player<'a> {
    env: &'a TestEnv,
    client: Client,
    proxy: Proxy,
    operator: Operator,
    world: World,
    /// The UIDs of the objects that kubectl installed, and that no config has been seen to own.
    foreign: BTreeSet<String>,
    marks: InheritedMarks,
    /// How often each thing has happened, to show what a seed covers.
    pub tally: BTreeMap<String, usize>,
}

impl<'a> Player<'a> {
    pub async fn new(env: &'a TestEnv) -> Result<Self> {
        for shape in [0, 1] {
            env.apply(&storage_class(shape)).await?;
        }
        let (operator, proxy) = env.operator_behind_a_proxy(&[]).await?;
        let (client, world) = (env.cluster.client()?, World::new());
        let mut player = Self {
            env,
            client,
            proxy,
            operator,
            world,
            foreign: BTreeSet::new(),
            marks: InheritedMarks::new(),
            tally: BTreeMap::new(),
        };
        player.kill().await?;
        for config in CONFIGS {
            player.publish(config).await?;
        }
        Ok(player)
    }

    pub async fn play(&mut self, round: &Round) -> Result<()> {
        if round.while_down {
            self.kill().await?;
        }
        if let Some((object, variant)) = round.kubectl {
            self.install_with_kubectl(object, variant).await?;
        }
        let mark = self.env.cluster.audit_mark().await?;
        let before = self.snapshot().await?;

        let mut kills = round.kills.iter().copied();
        let mut worlds = vec![self.world.clone()];
        let mut limit = if round.while_down { None } else { self.allow_writes(kills.next()) };
        for &(config, edit) in &round.edits {
            self.world.edit(config, edit);
            worlds.push(self.world.clone());
            self.publish(config).await?;
        }
        let mut forecasts = Vec::new();
        if round.while_down {
            worlds = vec![self.world.clone()];
            if round.finishes {
                forecasts = try_join_all(CONFIGS.map(|config| self.diff(config))).await?;
            }
            limit = self.start(kills.next())?;
        }
        let ending = self.run(limit, kills, round.finishes).await;

        // A wrong delete is the better explanation if the operator then never comes to rest.
        let (test, after) = (self.env.name, self.snapshot().await?);
        let requests = self.env.requests(mark).await?;
        let evidence =
            Evidence { test, worlds: &worlds, before: &before, after: &after, requests: &requests };
        self.count("deletes", deletions::check(&evidence)?);
        ending?;
        for (config, (forecast, listed_by_others)) in CONFIGS.into_iter().zip(forecasts) {
            forecast::check(
                &forecast,
                &Outcome {
                    test,
                    config,
                    world: &self.world,
                    before: &before,
                    after: &after,
                    listed_by_others,
                },
            )?;
            forecast.objects.iter().for_each(|entry| self.count(&format!("diff {:?}", entry.action), 1));
        }
        Ok(())
    }

    /// Lets the operator work, and kills it whenever it has used up its writes.
    async fn run(
        &mut self,
        mut limit: Option<Injected>,
        mut kills: impl ExactSizeIterator<Item = usize>,
        finishes: bool,
    ) -> Result<()> {
        loop {
            let is_cut_off = || limit.as_ref().is_some_and(|limit| limit.hits() > 0);
            let at_rest = || async { if is_cut_off() { Ok(()) } else { self.check_rest().await } };
            wait_for("the operator to come to rest", PATIENCE, at_rest).await?;
            if !is_cut_off() {
                self.proxy.heal();
                // A write may have been caught just before the heal, and would wait for ever.
                if !is_cut_off() {
                    return Ok(());
                }
            }
            self.kill().await?;
            self.count("kills at work", 1);
            let snapshot = self.snapshot().await?;
            for config in CONFIGS {
                let record = live::record(&self.client, self.env.name, config).await?;
                rest::all_are_listed(&snapshot, config, &record)?;
            }
            if kills.len() == 0 && !finishes {
                return Ok(());
            }
            limit = self.start(kills.next())?;
        }
    }

    async fn check_rest(&self) -> Result<()> {
        let (client, test) = (&self.client, self.env.name);
        let snapshot = live::snapshot(client, test, &self.marks).await?;
        rest::objects(&self.world, &snapshot, &self.foreign)?;
        for config in CONFIGS {
            rest::record(&self.world, &snapshot, config, &live::record(client, test, config).await?)?;
            rest::status(&self.world, &snapshot, config, &live::status(client, test, config).await?)?;
        }
        Ok(())
    }

    /// Lets so many writes through, or all. The next one waits in the proxy, and shows as a hit.
    fn allow_writes(&self, count: Option<usize>) -> Option<Injected> {
        count.map(|count| self.proxy.inject(Fault::new(Effect::Silence).writes().after(count)))
    }

    fn start(&mut self, writes: Option<usize>) -> Result<Option<Injected>> {
        self.proxy.drop_connections();
        self.proxy.heal();
        let limit = self.allow_writes(writes);
        self.operator.respawn()?;
        Ok(limit)
    }

    async fn kill(&mut self) -> Result<()> {
        self.proxy.drain().await?;
        self.operator.kill();
        Ok(())
    }

    /// Writes the config's files, and then its spec.
    async fn publish(&self, name: &str) -> Result<()> {
        let config = &self.world.0[name];
        for (file, text) in config.texts(name) {
            let file = format!("{name}/{file}");
            let path = self.env.bundles().join(&file);
            let on_disk = match std::fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => None,
                read => Some(read?),
            };
            match text.map(|text| self.env.fill(&text)) {
                text if text == on_disk => {}
                Some(text) => self.env.write(&file, &text)?,
                None => std::fs::remove_file(path)?,
            }
        }
        let (version, state) = (config.version, if config.removed { "Removed" } else { "Managed" });
        let spec = format!(
            "version: '{version}', managementState: {state}, bundle: {{name: {name}}}, timeouts: {{error: 1s}}"
        );
        self.env.config_named(&format!("NAME-{name}"), &spec).await
    }

    async fn install_with_kubectl(&mut self, object: Object, variant: Variant) -> Result<()> {
        if self.snapshot().await?.contains_key(&object) {
            return Ok(());
        }
        let manifest = self.env.fill(&object.manifest("kubectl", variant));
        self.env
            .cluster
            .kubectl_with_stdin(&["apply", "--validate=false", "-f", "-"], &manifest)
            .await?
            .ok()?;
        let installed = self.snapshot().await?.remove(&object).context("kubectl's object is missing")?;
        self.marks.extend(variant.keep.map(|mark| (installed.uid.clone(), mark)));
        self.foreign.insert(installed.uid);
        self.count("kubectl installs", 1);
        Ok(())
    }

    /// The forecast, and the objects that the other configs' records listed when it was made.
    async fn diff(&self, config: &str) -> Result<(Forecast, BTreeSet<Object>)> {
        let bundles = self.env.bundles().display();
        let line = format!("diff NAME-{config} -o json -n NAME-operator --bundles {bundles}");
        let output = self.env.costatus(&line).await?;
        if !matches!(output.code, Some(0 | 1)) {
            bail!("{config}'s diff could not run: {}", output.stderr);
        }
        let mut listed_by_others = BTreeSet::new();
        for other in CONFIGS.into_iter().filter(|other| *other != config) {
            listed_by_others.extend(live::record(&self.client, self.env.name, other).await?.inventory);
        }
        Ok((serde_json::from_str(&output.stdout)?, listed_by_others))
    }

    async fn snapshot(&mut self) -> Result<Snapshot> {
        let snapshot = live::snapshot(&self.client, self.env.name, &self.marks).await?;
        snapshot
            .values()
            .filter(|live| !live.owners.is_empty())
            .for_each(|live| _ = self.foreign.remove(&live.uid));
        Ok(snapshot)
    }

    fn count(&mut self, what: &str, times: usize) {
        *self.tally.entry(what.to_owned()).or_default() += times;
    }
}

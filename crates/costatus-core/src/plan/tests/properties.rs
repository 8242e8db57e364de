//! Random histories of edits to a config and to its objects.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

use super::rig::*;
use crate::plan::*;

const OBJECTS: [&str; 8] = [
    "Namespace/ns",
    "Secret/a",
    "Secret/b",
    "Deployment/a",
    "Job/a",
    "Thing/a",
    "ValidatingWebhookConfiguration/a",
    "PersistentVolumeClaim/a",
];

/// Something that happens to one object between two reconciles.
#[derive(Clone, Copy, Debug)]
enum Event {
    Deleted,
    Edited,
    Scaled,
    TakenByAnotherConfig,
    GainsAFinalizer,
    WritesAreRefused,
    Heals,
}

#[derive(Clone, Debug)]
struct Step {
    events: Vec<(&'static str, Event)>,
    config: CurrentConfig,
    published: PublishedRevisions,
}

fn any_config() -> impl Strategy<Value = CurrentConfig> {
    let states = select(&["Managed", "Managed", "Managed", "Unmanaged", "Removed"][..]);
    let contents = select(&["1", "2", "ttlSecondsAfterFinished"][..]);
    let deploys = (subsequence(&OBJECTS[..], 1..=8), contents, states, any::<bool>(), 0..8).prop_map(
        |(names, content, state, is_served, port)| {
            let mut objects: Vec<_> = names.iter().map(|name| format!("{name}={content}")).collect();
            objects.extend((!is_served && port == 0).then(|| "Unserved/a".to_owned()));
            let values = json!({"objects": objects, "port": port / 7});
            config(json!({"managementState": state, "bundle": {"name": "b", "values": values}}))
        },
    );
    let others = select(vec![
        CurrentConfig::deleted(NAME),
        config(json!({})),
        config(json!({"bundle": {"name": "absent"}})),
        config(json!({"workloads": [{"kind": "DaemonSet", "namespace": "ns", "name": "a"}]})),
    ]);
    prop_oneof![3 => deploys, 1 => others]
}

fn any_history() -> impl Strategy<Value = Vec<Step>> {
    use Event::*;
    let event = select(
        &[Deleted, Edited, Scaled, TakenByAnotherConfig, GainsAFinalizer, WritesAreRefused, Heals][..],
    );
    let events = prop::collection::vec((select(&OBJECTS[..]), event), 0..3);
    let step = (events, any_config(), select(&[CAUGHT_UP, ANSWERED, BEHIND][..]));
    prop::collection::vec(
        step.prop_map(|(events, config, published)| Step { events, config, published }),
        1..10,
    )
}

fn play(rig: &mut Rig, step: &Step) -> Reconciled {
    for (name, event) in &step.events {
        let id = id(name);
        match (event, rig.live.get_mut(&id)) {
            (Event::Deleted, _) => drop(rig.live.remove(&id)),
            (Event::Edited, Some(live)) => live.owned_fields.clear(),
            (Event::Scaled, Some(live)) => live.generation = live.generation.map(|generation| generation + 1),
            (Event::TakenByAnotherConfig, Some(live)) => live.owner = Some("config/other".into()),
            (Event::GainsAFinalizer, _) => rig.held.extend([id]),
            (Event::WritesAreRefused, _) => rig.refused.extend([id]),
            (Event::Heals, _) => {
                rig.held.remove(&id);
                rig.refused.remove(&id);
            }
            (_, None) => {}
        }
    }
    rig.reconcile(&step.config, step.published)
}

proptest! {
    #[test]
    fn planning_again_after_a_plan_has_been_carried_out_changes_nothing(history in any_history()) {
        let mut rig = Rig::default();
        for step in &history {
            let first = play(&mut rig, step);
            let record = rig.record.clone();
            let again = rig.reconcile(&step.config, step.published);
            prop_assert_eq!(&again.writes, &[""; 0]);
            prop_assert_eq!(&rig.record, &record);
            prop_assert_eq!(again.findings, first.findings);
            prop_assert_eq!(again.expectations, first.expectations);

            rig.restart();
            prop_assert_eq!(rig.reconcile(&step.config, step.published).writes, [""; 0]);
            prop_assert_eq!(&rig.record, &record);
        }
    }

    #[test]
    fn every_object_of_ours_is_in_the_inventory(history in any_history()) {
        let mut rig = Rig::default();
        for step in &history {
            play(&mut rig, step);
            for (id, _) in rig.live.iter().filter(|(_, live)| live.is_owned_by(NAME)) {
                prop_assert!(rig.record.inventory.iter().any(|item| item.id == *id), "{id} has leaked");
            }
        }
    }
}

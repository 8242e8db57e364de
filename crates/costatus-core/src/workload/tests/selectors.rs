use costatus_api::WorkloadKind::Deployment;
use serde_json::{Value, json};

use super::rig::{Rig, object, with};
use crate::selector::Selector;
use crate::status::{AVAILABLE, DEGRADED, PROGRESSING};
use crate::testing::minutes;
use crate::workload::{Expected, Pick};

pub fn labelled(name: &str, counts: [u32; 4]) -> Value {
    with(with(object(1, counts), "metadata name", name), "metadata labels app", "x")
}

pub fn selecting(objects: &[Value]) -> Rig {
    selecting_at_least(1, objects)
}

fn selecting_at_least(min_count: usize, objects: &[Value]) -> Rig {
    let selector =
        Selector::new(&serde_json::from_value(json!({"matchLabels": {"app": "x"}})).unwrap()).unwrap();
    Rig::new(Deployment, vec![Expected { min_count, ..Expected::new("ns", Pick::Labels(selector)) }], objects)
}

#[test]
fn a_selector_hands_its_outage_on_while_the_operator_is_down() {
    let replace = |rig: &mut Rig, successor: Option<&str>| {
        rig.objects.clear();
        let created = (rig.world.now + minutes(1)).to_string();
        successor.map(|name| {
            rig.store(&with(labelled(name, [1, 1, 1, 0]), "metadata creationTimestamp", created))
        });
        rig.restart(minutes(2));
    };
    let mut rig = selecting(&[labelled("a", [1; 4])]);
    replace(&mut rig, Some("b"));
    assert_eq!(rig.row(), "1 Available Deploying");
    rig.pass(minutes(10));
    let since =
        |rig: &Rig| [AVAILABLE, DEGRADED].map(|type_| rig.world.condition(type_).last_transition_time);
    let began = since(&rig);
    for successor in [None, Some("c"), Some("d")] {
        replace(&mut rig, successor);
        assert!(rig.row().starts_with("1 WorkloadUnavailable") && rig.world.condition(DEGRADED).is_true());
        assert_eq!(since(&rig), began);
    }
    rig.objects.clear();
    rig.store(&labelled("e", [1; 4]));
    rig.restart(minutes(1));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_selector_hands_its_outage_on_from_one_workload_to_the_next() {
    let mut rig = selecting(&[labelled("a", [1; 4]), labelled("b", [1; 4])]);
    rig.delete("a");
    rig.pass(minutes(5));
    assert_eq!(rig.row(), "1 Available");
    rig.delete("b");
    rig.pass(minutes(2));
    assert_eq!(rig.row(), "1 WorkloadUnavailable WorkloadMissing");
    assert!(rig.message(DEGRADED).starts_with("Deployments: ns/[app=x] matches nothing"));
    rig.set(&labelled("c", [1, 1, 1, 0]));
    assert_eq!(rig.row(), "1 WorkloadUnavailable Deploying PodsUnavailable");
    rig.set(&labelled("c", [1; 4]));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_selector_that_has_served_is_an_outage_when_only_a_new_member_is_left() {
    for while_down in [false, true] {
        let mut rig = selecting(&[labelled("a", [1; 4])]);
        rig.set(&with(labelled("b", [1, 1, 1, 0]), "metadata creationTimestamp", rig.world.now.to_string()));
        rig.pass(minutes(3));
        assert_eq!(rig.row(), "1 Available Deploying");
        if while_down {
            rig.objects.remove("ns/a");
            rig.restart(minutes(1));
        } else {
            rig.delete("a");
        }
        rig.becomes("1 WorkloadUnavailable Deploying", 120..=120);
        rig.set(&labelled("b", [1; 4]));
        assert_eq!(rig.row(), "1 Available");
    }
}

#[test]
fn fewer_members_than_min_count_are_a_missing_workload_and_no_outage() {
    let mut rig = selecting_at_least(2, &[labelled("a", [1; 4])]);
    assert_eq!(rig.row(), "- Startup Deploying");
    rig.set(&labelled("b", [1; 4]));
    assert_eq!(rig.row(), "1 Available");
    rig.delete("b");
    rig.pass(minutes(1));
    rig.restart(minutes(0));
    rig.becomes("1 Available WorkloadMissing", 60..=60);
    rig.says(DEGRADED, "ns/[app=x] matches 1 of the 2 workloads that it needs");
    rig.restart(minutes(10));
    rig.set(&labelled("c", [1, 1, 1, 0]));
    rig.pass(minutes(5));
    assert_eq!(rig.row(), "1 Available Deploying PodsUnavailable");
    rig.set(&labelled("c", [1; 4]));
    assert_eq!((rig.row(), rig.story()), ("1 Available".into(), "+Available +Degraded -Degraded".into()));
}

#[test]
fn a_member_that_goes_is_noted_for_an_hour_or_until_it_is_back() {
    let mut rig = selecting(&[labelled("a", [1; 4]), labelled("b", [1; 4])]);
    for comes_back in [true, false] {
        rig.delete("b");
        rig.restart(minutes(59));
        assert_eq!(rig.row(), "1 Available");
        rig.says(PROGRESSING, "ns/[app=x] no longer matches ns/b");
        if comes_back {
            rig.set(&labelled("b", [1; 4]))
        } else {
            rig.pass(minutes(1))
        }
        assert_eq!(rig.message(PROGRESSING), "");
    }
}

#[test]
fn a_member_in_foreground_deletion_is_no_outage_while_others_serve() {
    let mut rig = selecting(&[labelled("a", [1; 4]), labelled("b", [1; 4])]);
    rig.set(&with(labelled("b", [1; 4]), "metadata deletionTimestamp", rig.world.now.to_string()));
    rig.pass(minutes(3));
    assert_eq!(rig.row(), "1 Available");
}

#[test]
fn a_selector_whose_served_member_is_scaled_to_zero_has_an_outage() {
    let mut rig = selecting(&[labelled("a", [1; 4])]);
    rig.set(&with(labelled("b", [1, 1, 1, 0]), "metadata creationTimestamp", rig.world.now.to_string()));
    rig.set(&labelled("a", [0; 4]));
    rig.pass(minutes(30));
    assert!(rig.row().contains("WorkloadUnavailable"), "{}", rig.row());
}

#[test]
fn a_new_member_does_not_take_over_the_failure_of_a_selector_that_is_still_too_few() {
    let mut rig = selecting_at_least(3, &["a", "b", "c"].map(|name| labelled(name, [1; 4])));
    rig.delete("b");
    rig.delete("c");
    rig.pass(minutes(3));
    rig.set(&with(labelled("d", [1, 1, 1, 0]), "metadata creationTimestamp", rig.world.now.to_string()));
    let message = rig.message(DEGRADED);
    assert!(!message.contains("ns/d"), "{message}");
}

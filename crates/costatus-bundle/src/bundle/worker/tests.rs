use std::thread;
use std::time::Duration;

use rustix::process::{Signal, kill_process, test_kill_process};
use serde_json::{Map, Value, json};

use super::slots::Slots;
use super::*;
use crate::bundle::Bundle;
use crate::files::Fault;

pub(super) const ENTRY: &str = "bundle::worker::tests::an_ordinary_process_does_not_become_a_worker";

/// Also the `main` of the workers that the unit tests start.
#[test]
fn an_ordinary_process_does_not_become_a_worker() {
    if std::env::args().any(|argument| argument == FLAG) {
        child::serve();
    }
    // As a worker, this process would exit with a failure.
    serve_if_worker();
}

const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn bundle(files: &[(&str, &str)]) -> Bundle {
    Bundle::from_files("b", files.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect())
        .unwrap()
}

fn inputs(values: &Map<String, Value>) -> Inputs<'_> {
    Inputs { values, cluster: None, version: None }
}

/// The error of a template that has `limits`.
fn fault(template: &str, limits: Limits) -> Error {
    let (bundle, values) = (bundle(&[("a.yaml.j2", template)]), Map::new());
    let mut renderer = Renderer { limits, ..Renderer::new(&bundle.content, &inputs(&values)) };
    let rendered = renderer.render(&bundle.content.files[0], &mut Budget::default());
    rendered.map(drop).expect_err(&template[..template.len().min(300)])
}

fn assert_stopped(template: &str, limits: Limits, expected: &str) {
    let error = fault(template, limits);
    let start = &template[..template.len().min(300)];
    assert!(error.file == "b/a.yaml.j2" && error.cause.contains(expected), "{start}: {error}");
    assert_eq!(error.fault, Fault::File);
}

#[test]
fn a_value_that_contains_itself_fills_only_the_workers_stack() {
    let cycles = "{% set n = namespace() %}{% set n.me = n %}{% set m = namespace() %}{% set m.me = m %}";
    for expression in [
        "n ~ ''",
        "n | string",
        "[n] | join",
        "'%s' | format(n)",
        "n == m",
        "n < m",
        "n in [m]",
        "[n, m] | sort",
    ] {
        assert_stopped(&format!("{cycles}a: {{{{ {expression} }}}}"), Limits::default(), "MiB of stack");
    }
}

#[test]
fn a_long_chain_fills_only_the_workers_stack() {
    for link in [" + x", " ~ x", " and x", ".a", "[0]", "()", " | abs", " if x else x"] {
        let template = format!("a: {{{{ x{} }}}}", link.repeat(200_000));
        assert_stopped(&template, Limits::default(), "limit");
    }
    let branches = format!("{{% if x %}}{}{{% endif %}}", "{% elif x %}".repeat(200_000));
    assert_stopped(&branches, Limits::default(), "limit");
}

#[test]
fn dropping_a_deep_value_fills_only_the_workers_stack() {
    let template = "{% set n = namespace(a=1) %}{% for i in range(20000) %}\
        {% set n.a = [[[[[[[[[[n.a]]]]]]]]]] %}{% endfor %}";
    assert_stopped(template, Limits::default(), "MiB of stack");
}

/// Makes `n.a` and `n.b` equal lists with 2^60 items each, in a few hundred steps.
const SHARED_PARTS: &str = "{% set n = namespace(a=[1], b=[1]) %}{% for i in range(60) %}\
    {% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}";

#[test]
fn one_endless_instruction_runs_out_of_processor_time() {
    let limits = Limits { cpu_seconds: 1, ..Limits::default() };
    for expression in ["n.a == n.b", "[n.a, n.b] | unique"] {
        assert_stopped(&format!("{SHARED_PARTS}a: {{{{ {expression} }}}}"), limits, "1 s of processor time");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn one_greedy_instruction_runs_out_of_memory() {
    let limits = Limits { memory_mib: 64, ..Limits::default() };
    let shared_text = SHARED_PARTS.replace("[1]", "['x' * 100000]");
    for template in [
        format!("{shared_text}a: {{{{ n.a ~ '' }}}}"),
        format!("{shared_text}a: {{{{ n.a | pprint }}}}"),
        "a: {{ 'x' * 90000000 }}".into(),
        // Here it is the objects that are too large.
        format!("{{% for i in range(9999) %}}\n- {}1{}\n{{% endfor %}}", "{a: ".repeat(99), "}".repeat(99)),
    ] {
        assert_stopped(&template, limits, "64 MiB of memory");
    }
}

#[test]
fn a_panic_of_the_engine_is_an_error_of_the_template() {
    // minijinja 3.1 passes this precision on to Rust's formatter, which refuses it.
    assert_stopped("a: {{ '%.99999f' | format(1) }}", Limits::default(), "the template engine failed");
    // Its parser lets an expression pass as the name of an import.
    assert_stopped("{% import 'a' as x ~ y %}", Limits::default(), "the template engine failed");
}

#[test]
fn an_error_is_short_whatever_name_it_quotes() {
    let error = fault("{% include 'é' * 1000000 %}", Limits::default());
    assert!(error.cause.contains("not found") && error.cause.len() <= 1000);
}

#[test]
fn a_value_cannot_turn_into_structure_on_its_way_back() {
    let template = "a: {{ {'$serde_json::private::RawValue': '[1]'} }}";
    assert_stopped(template, Limits::default(), "is reserved");
}

#[test]
fn the_deepest_object_and_every_kind_of_number_come_back_whole() {
    let mut deep = json!([0.1, 1.0, 1e300, u64::MAX, i64::MIN, "\n\0"]);
    for _ in 0..118 {
        deep = json!([deep]);
    }
    let values = Map::from_iter([("deep".to_owned(), deep.clone())]);
    let bundle = bundle(&[("a.yaml.j2", &format!("{OBJECT}a: {{{{ values.deep }}}}"))]);
    assert_eq!(bundle.render(&inputs(&values)).unwrap()[0].object["a"], deep);
}

#[test]
fn the_file_that_kills_the_worker_is_the_one_named() {
    let chain = format!("{{{{ x{} }}}}", " + x".repeat(200_000));
    let cycle = "{% set n = namespace() %}{% set n.me = n %}{{ n ~ '' }}";
    for (name, killer) in [("b.yaml.j2", chain.as_str()), ("_b.j2", &chain), ("b.yaml.j2", cycle)] {
        let bundle = bundle(&[("a.yaml.j2", OBJECT), (name, killer), ("c.yaml.j2", "")]);
        assert_eq!(bundle.render(&inputs(&Map::new())).unwrap_err().file, format!("b/{name}"));
    }
}

#[test]
fn a_bundle_with_no_template_compiles_none_of_its_other_files() {
    let chain = format!("{{{{ x{} }}}}", " + x".repeat(200_000));
    let bundle = bundle(&[("README.md", &chain), ("a.yaml", OBJECT)]);
    assert_eq!(bundle.render(&inputs(&Map::new())).unwrap().len(), 1);
}

#[test]
fn templates_and_manifests_share_one_budget() {
    // Each file copies about 400,000 values, and the limit is a million.
    let file = |name: &str| {
        format!("{}a: &a {}\nb: [*a, *a, *a]", OBJECT.replace("name: a", name), "x".repeat(3_200_000))
    };
    let (a, b, c) = (file("name: a"), file("name: b"), file("name: c"));
    let bundle = bundle(&[("a.yaml", &a), ("b.yaml.j2", &b), ("c.yaml", &c)]);
    assert_eq!(bundle.render(&inputs(&Map::new())).map(drop).unwrap_err().file, "b/c.yaml");
}

/// The error of a second request, after the worker has been sent `signal`. The worker must be gone in the end.
fn fault_after(signal: Signal) -> Error {
    let (bundle, values) = (bundle(&[("a.yaml.j2", OBJECT)]), Map::new());
    let limits = Limits { silence: Duration::from_secs(5), ..Limits::default() };
    let mut renderer = Renderer { limits, ..Renderer::new(&bundle.content, &inputs(&values)) };
    renderer.render(&bundle.content.files[0], &mut Budget::default()).unwrap();
    let pid = renderer.process.as_ref().unwrap().pid();
    kill_process(pid, signal).unwrap();
    if signal == Signal::STOP {
        rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
    }
    let error = renderer.render(&bundle.content.files[0], &mut Budget::default()).unwrap_err();
    drop(renderer);
    assert!(test_kill_process(pid).is_err());
    error
}

#[test]
fn a_worker_that_is_killed_is_worth_another_try() {
    let error = fault_after(Signal::KILL);
    assert!(error.fault == Fault::Uncertain && error.cause.contains("ended early (signal: 9"), "{error}");
}

#[test]
fn a_worker_that_stands_still_is_given_up() {
    let error = fault_after(Signal::STOP);
    assert!(error.fault == Fault::Uncertain && error.cause.ends_with("the limit of 5 s"), "{error}");
}

#[test]
fn no_more_run_at_once_than_there_are_slots() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    let (slots, running) = (Slots::new(2), AtomicUsize::new(0));
    let work = || {
        for _ in 0..200 {
            let _slot = slots.acquire();
            assert!(running.fetch_add(1, SeqCst) < 2);
            thread::yield_now();
            running.fetch_sub(1, SeqCst);
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(work)));
}

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use proptest::prelude::*;
use serde_json::json;

use super::*;

/// Three lines, so a test's own text starts on line 4.
const HEAD: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

fn bundle(files: &[(&str, &str)]) -> Result<Bundle, Error> {
    Bundle::from_files("b", files.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect())
}

fn render(files: &[(&str, &str)], values: &Value) -> Result<Vec<Document>, Error> {
    bundle(files)?.render(&Inputs {
        values: values.as_object().unwrap(),
        cluster: None,
        version: Some("1.0"),
    })
}

/// What `body` adds to an object.
fn fields(body: &str, values: &Value) -> Result<Value, Error> {
    let text = format!("{HEAD}{body}");
    let files = [("a.yaml.j2", text.as_str()), ("part.j2", "included: {{ values.s }}"), ("bad.j2", "\n{{ }")];
    let mut documents = render(&files, values)?;
    assert_eq!(documents.len(), 1);
    documents[0].object.retain(|key, _| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
    Ok(documents.remove(0).object.into())
}

fn fault(body: &str) -> String {
    fields(body, &json!({"s": "hunter2", "null": null, "map": {"a": 1}})).unwrap_err().to_string()
}

#[test]
fn a_whole_value_keeps_its_type() {
    for value in [json!(1400), json!("1400"), json!(true), json!(""), json!(null), json!([1.5, {"a": "no"}])]
    {
        let found = fields("a: {{ values.v }}\nb: [{{ values.v }}]\nc: {{ version }}", &json!({"v": value}));
        assert_eq!(found.unwrap(), json!({"a": value, "b": [value], "c": "1.0"}));
    }
}

#[test]
fn inside_a_longer_quoted_or_block_scalar_a_value_is_text() {
    let body = "a: {{ 1 }}{{ 4 }}\nb: '{{ true }}'\nc: |\n  mtu={{ 1400 }}\nd: \"{{ [1, 'a'] }}\"\ne: !!str {{ 1 }}\nf: x{{ 1 if false }}";
    let expected = json!({"a": "14", "b": "true", "c": "mtu=1400\n", "d": "[1,\"a\"]", "e": "1", "f": "x"});
    assert_eq!(fields(body, &json!({})).unwrap(), expected);
}

#[test]
fn filters_see_the_real_text_of_a_block() {
    let body = "{% set conf %}mtu={{ values.mtu }}{% endset %}a: {{ conf | b64encode }}\nb: {{ conf == 'mtu=9' }}\n\
        c: {% filter upper %}{{ conf }}{% endfilter %}\nd: {% raw %}'{{ x }}'{% endraw %}\ne: {{ [1] | tojson(indent=1) }}";
    let expected = json!({"a": "bXR1PTk=", "b": true, "c": "MTU=9", "d": "{{ x }}", "e": "[\n 1\n]"});
    assert_eq!(fields(body, &json!({"mtu": 9})).unwrap(), expected);
}

const EVERY_ROUTE: &str = r#"whole: {{ values.s }}
longer: a{{ values.s }}z
double: "{{ values.s }}"
single: '{{ values.s }}'
flow: [{{ values.s }}, {k: {{ values.s }}}]
block: |
  {{ values.s }}
# {{ values.s }}
safe: {{ values.s | safe }}
json: {{ values.s | tojson }}
indent: {{ ("x" ~ values.s) | indent(0) | first }}
{% macro m(x) %}<{{ x | safe }}{{ caller() if caller is defined }}>{% endmacro -%}
macro: {{ m(values.s) }}
call: {% call m("") %}{{ values.s }}{% endcall %}
{% set captured %}{{ values.s }}{% endset -%}
set: {{ captured | safe }}
filter: {% filter replace("@", values.s) %}@{% endfilter %}
escaped: {% autoescape true %}{{ values.s | safe }}{% endautoescape %}
inherited: {% block b %}{{ values.s }}{% endblock %}
{% include "part.j2" %}
keys:
  {{ values.s }}: 1
last: end
"#;

proptest! {
    #[test]
    fn no_string_changes_the_structure(pieces in prop::collection::vec(prop_oneof![
        3 => prop::sample::select(vec![
            "\n", "\n---\n", "\nevil: 1\n", ": ", "- ", " #", "\"", "'", "\\", "}", "]", ",", "&a", "*a", "<<",
            "!!int ", "|", "{{ 7 * 7 }}", "{% include 'part.j2' %}", "\u{fdd0}0\u{fdd1}", "\u{fdd0}", "\0", "\r",
            "null", "0644", "  ",
        ]).prop_map(String::from),
        1 => "(?s).{0,4}",
    ], 0..5)) {
        let s = pieces.concat();
        let expected = json!({
            "whole": s, "longer": format!("a{s}z"), "double": s, "single": s, "flow": [s, {"k": s}],
            "block": format!("{s}\n"), "safe": s, "json": json!(s).to_string(), "indent": "x",
            "macro": format!("<{s}>"), "call": format!("<{s}>"), "set": s, "filter": s, "escaped": s,
            "inherited": s, "included": s, "keys": {&s: 1}, "last": "end",
        });
        prop_assert_eq!(fields(EVERY_ROUTE, &json!({"s": s})).unwrap(), expected);
    }
}

#[test]
fn indented_text_stays_one_scalar() {
    let found = fields("a:\n  b: {{ values.s | indent(2) }}", &json!({"s": "x\nc: 1"}));
    assert_eq!(found.unwrap(), json!({"a": {"b": "x\n  c: 1"}}));
}

#[test]
fn a_block_captures_the_same_text_whatever_the_line_ends() {
    let body = "{% set text %}x\r\ny{% endset %}a: {{ text }}\r\n";
    assert_eq!(fields(body, &json!({})).unwrap(), json!({"a": "x\ny"}));
}

#[test]
fn errors_give_the_line_of_the_template() {
    for (body, expected) in [
        ("a: 1\nb: {{ values.nope }}", "b/a.yaml.j2:5: `values.nope` is undefined"),
        ("a: {{ cluster.networkType }}", "b/a.yaml.j2:4: `cluster` is undefined; set spec.clusterConfig"),
        ("a: {{ [values.nope] }}", "b/a.yaml.j2:4: undefined value"),
        ("a: {{ values.nope | tojson }}", "b/a.yaml.j2:4: undefined value"),
        ("{% for i in range(9) %}\nk{{ i }}: 1\n{% endfor %}\nx: a: b", "b/a.yaml.j2:7: invalid YAML"),
        (
            "{% if false %}\n\n\n{% endif %}\n{{ 'kind' }}: Secret",
            "b/a.yaml.j2:8: the key \"kind\" appears twice",
        ),
        ("a: x{{ values.null }}", "b/a.yaml.j2:4: a null value cannot be part of a text"),
        ("included: 1\n{% include 'part.j2' %}", "b/part.j2:1: the key \"included\" appears twice"),
        ("{% include 'bad.j2' %}", "b/bad.j2:2: syntax error"),
        ("{% if %}", "b/a.yaml.j2:4: syntax error"),
        ("---\n{{ values.map }}", "b/a.yaml.j2:5: an expression cannot be a whole object"),
        (
            "---\nkind: List\nitems: {{ [values.map] }}",
            "b/a.yaml.j2:6: an expression cannot be a whole object",
        ),
        ("<<: {{ values.map }}", "b/a.yaml.j2:4: an expression cannot be merged"),
        ("---\nkind: A", "b/a.yaml.j2:5: the object has no apiVersion"),
    ] {
        let actual = fault(body);
        assert!(actual.starts_with(expected), "{actual}\nexpected {expected}");
    }
}

#[test]
fn a_slip_of_copy_and_paste_is_named_with_the_line_of_the_template() {
    let text = fault("{% if false %}\n\n{% endif %}\na:\u{a0}1\nb: 2");
    assert!(text.ends_with("(line 7 has a no-break space after a colon)"), "{text}");
}

#[test]
fn errors_never_quote_a_value() {
    for expression in [
        "values.s | int",
        "values.s | float",
        "values.s + 1",
        "values.s | round",
        "values.s()",
        "range(values.s)",
        "values.map[values.s]",
        "values.map[values.s].x",
        "'%d' | format(values.s)",
    ] {
        let text = fault(&format!("a: {{{{ {expression} }}}}"));
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_template_that_runs_away_is_stopped() {
    for (body, expected) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "limit of 3000000 steps",
        ),
        ("{% set x = 'x' * 1000000 %}{% for a in range(99) %}#{{ x }}\n{% endfor %}", "the limit of"),
        (
            "{% set n = namespace(a=[]) %}{% for i in range(99) %}{% set n.a = [n.a, n.a] %}{% endfor %}a: {{ n.a }}",
            "steps",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion limit"),
        ("{% include 'a.yaml.j2' %}", "recursion limit"),
    ] {
        let actual = fault(body);
        assert!(actual.contains(expected), "{actual}");
    }
}

#[test]
fn a_loop_renders_two_thousand_objects() {
    let text = "{% for i in range(2000) %}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c{{ i }}}\n{% endfor %}";
    let documents = render(&[("a.yaml.j2", text)], &json!({})).unwrap();
    assert_eq!(documents.len(), 2000);
    assert_eq!(documents[1999].identity().unwrap().name, "c1999");
    assert_eq!(documents[1999].origin.to_string(), "b/a.yaml.j2:3");
}

#[test]
fn a_files_name_decides_how_it_is_used() {
    let object = |name: &str| HEAD.replace("name: a", &format!("name: '{name}'"));
    let (plain, template, published) =
        (object("{{ version }}"), object("v{{ version }}"), object("published"));
    let files = [
        ("README.md", "{{ not a template"),
        ("_part.yaml.j2", HEAD),
        ("a.YAML", &plain),
        ("b.Yml.J2", &template),
        ("bundle.yaml", &published),
        ("logo.png", "\0\0\0"),
    ];
    let documents = render(&files, &json!({})).unwrap();
    let names: Vec<_> = documents.iter().map(|document| document.identity().unwrap().name).collect();
    assert_eq!(names, ["{{ version }}", "v1.0", "published"]);
}

#[test]
fn the_same_object_twice_is_an_error() {
    let other_version = HEAD.replace("v1", "v2");
    let twice = render(&[("a.yaml", HEAD), ("b.yaml", &other_version)], &json!({})).unwrap_err();
    assert_eq!(twice.to_string(), "b/b.yaml:1: ConfigMap a is rendered twice; the first is at b/a.yaml:1");
}

#[test]
fn a_bundle_that_renders_no_object_is_an_error() {
    assert!(
        render(&[("a.yaml.j2", "# nothing")], &json!({})).unwrap_err().cause.contains("renders no objects")
    );
}

#[test]
fn given_values_merge_over_the_defaults() {
    let bundle =
        bundle(&[("bundle.yaml", "defaults: {a: {b: 1, c: [1, 2]}, d: 1}\nimmutable: [a.b]")]).unwrap();
    let values = bundle.values(json!({"a": {"c": [3]}, "e": 2}).as_object().unwrap());
    assert_eq!(Value::from(values), json!({"a": {"b": 1, "c": [3]}, "d": 1, "e": 2}));
    assert_eq!(bundle.immutable(), ["a.b"]);
}

#[test]
fn a_slip_in_the_settings_is_an_error() {
    for (text, expected) in [
        ("imutable: [a]", "unknown field \"imutable\""),
        ("immutable: a", "immutable is a string, not a list"),
        ("immutable: [values.a]", "must not start with"),
        ("immutable: [.a]", "is not keys joined by dots"),
        ("defaults: [a]", "defaults is a list, not a mapping"),
    ] {
        assert!(bundle(&[("bundle.yaml", text)]).unwrap_err().cause.contains(expected), "{text}");
    }
}

#[test]
fn the_digest_follows_names_and_text_but_not_line_ends() {
    let digest = |name, text| bundle(&[(name, text)]).unwrap().digest;
    assert_eq!(digest("a.yaml", "a: 1\n"), digest("a.yaml", "\u{feff}a: 1\r\n"));
    assert_ne!(digest("a.yaml", "a: 1\n"), digest("a.yaml", "a: 2\n"));
    assert_ne!(digest("a.yaml", "a: 1\n"), digest("b.yaml", "a: 1\n"));
}

/// A temporary folder with the empty bundle `bundles/b`, and `outside/a.yaml`.
fn bundles_and_outside() -> (tempfile::TempDir, PathBuf, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let (bundles, outside) = (root.path().join("bundles"), root.path().join("outside"));
    fs::create_dir_all(bundles.join("b")).unwrap();
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("a.yaml"), HEAD).unwrap();
    (root, bundles, outside)
}

fn load_error(bundles: &Path, name: &str) -> String {
    Bundle::load(bundles, name).unwrap_err().cause
}

#[test]
fn a_bundles_name_cannot_be_a_path() {
    let (_root, bundles, outside) = bundles_and_outside();
    for name in ["../outside", outside.to_str().unwrap(), "..", ".", "", "b/../../outside"] {
        assert!(load_error(&bundles, name).contains("that of one folder"), "{name}");
    }
}

#[test]
fn an_unknown_bundle_names_those_that_exist() {
    let (_root, bundles, _) = bundles_and_outside();
    assert!(load_error(&bundles, "c").ends_with("which has b"));
}

#[test]
fn a_template_cannot_include_a_file_outside_the_bundle() {
    let (_root, bundles, outside) = bundles_and_outside();
    for path in ["../../outside/a.yaml", outside.join("a.yaml").to_str().unwrap()] {
        fs::write(bundles.join("b/a.yaml.j2"), format!("{{% include '{path}' %}}")).unwrap();
        let inputs = Inputs { values: &Map::new(), cluster: None, version: None };
        assert!(
            Bundle::load(&bundles, "b").unwrap().render(&inputs).unwrap_err().cause.contains("not found")
        );
    }
}

#[test]
fn a_link_cannot_lead_out_of_the_bundle() {
    let (_root, bundles, outside) = bundles_and_outside();
    for (link, name) in [("linked", "linked"), ("b/sub", "b"), ("b/..data", "b")] {
        symlink(&outside, bundles.join(link)).unwrap();
        assert!(load_error(&bundles, name).contains("leads out of"), "{link}");
        fs::remove_file(bundles.join(link)).unwrap();
    }
}

/// Updates a mounted ConfigMap the way the kubelet does.
fn publish(mount: &Path, revision: usize) {
    let data = format!("..{revision}");
    fs::create_dir_all(mount.join(&data)).unwrap();
    for name in ["a.yaml", "b.yaml"] {
        fs::write(mount.join(&data).join(name), format!("revision: {revision}")).unwrap();
        if revision == 0 {
            symlink(format!("..data/{name}"), mount.join(name)).unwrap();
        }
    }
    symlink(&data, mount.join("..data_tmp")).unwrap();
    fs::rename(mount.join("..data_tmp"), mount.join("..data")).unwrap();
    if let Some(old) = revision.checked_sub(1) {
        fs::remove_dir_all(mount.join(format!("..{old}"))).unwrap();
    }
}

#[test]
fn a_mounted_config_map_is_never_read_half_swapped() {
    let bundles = tempfile::tempdir().unwrap();
    let (mount, done) = (bundles.path().join("b"), AtomicBool::new(false));
    publish(&mount, 0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (1..300).for_each(|revision| publish(&mount, revision));
            done.store(true, Ordering::Relaxed);
        });
        for _ in (0..100_000).take_while(|_| !done.load(Ordering::Relaxed)) {
            match Bundle::load(bundles.path(), "b") {
                Ok(bundle) => assert!(matches!(&bundle.content.files[..], [a, b] if a.text == b.text)),
                Err(error) => assert!(error.cause.contains("kept changing"), "{error}"),
            }
        }
    });
    assert_eq!(Bundle::load(bundles.path(), "b").unwrap().content.files[1].text, "revision: 299");
}

#[test]
fn the_fingerprint_moves_only_when_files_do() {
    let bundles = tempfile::tempdir().unwrap();
    let mut seen = std::collections::HashSet::new();
    let mut assert_new = || {
        assert!(seen.insert(fingerprint(bundles.path(), "b").unwrap()));
        assert!(seen.contains(&fingerprint(bundles.path(), "b").unwrap()));
    };
    assert_new();
    for revision in 0..2 {
        publish(&bundles.path().join("b"), revision);
        assert_new();
    }
    fs::write(bundles.path().join("b/a.yaml"), "edited: in place").unwrap();
    assert_new();
}

#[test]
fn the_example_bundle_renders_the_clusters_networks() {
    let bundles = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../manifests/bundles");
    let bundle = Bundle::load(&bundles, "example-network").unwrap();
    let cluster = json!({"networkType": "Example", "serviceNetwork": ["172.30.0.0/16"],
        "clusterNetwork": [{"cidr": "10.128.0.0/14", "hostPrefix": 23}, {"cidr": "fd01::/48"}]});
    let values = bundle.values(&Map::new());
    let documents =
        bundle.render(&Inputs { values: &values, cluster: Some(&cluster), version: Some("2.0") }).unwrap();

    let ids: Vec<_> = documents.iter().map(|document| document.identity().unwrap().to_string()).collect();
    assert_eq!(
        ids,
        [
            "Namespace example-network",
            "ConfigMap example-network/network",
            "DaemonSet example-network/agent",
            "Deployment example-network/controller"
        ]
    );
    assert_eq!(
        documents[1].object["data"],
        json!({"clusterNetwork": "10.128.0.0/14,fd01::/48",
        "serviceNetwork": "172.30.0.0/16", "mtu": "1400", "tunnelPort": "4789"})
    );
    let agent = &documents[2].object;
    assert_eq!(agent["metadata"]["annotations"]["release.openshift.io/version"], "2.0");
    assert_eq!(
        agent["spec"]["template"]["spec"]["containers"][0]["image"],
        "example.invalid/network-agent:2.0"
    );
}

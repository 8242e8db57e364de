use std::fmt::Write;
use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

const SAMPLE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: café\ndata:\n  text: |\n    one\n    two\n";

fn objects(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    from_bytes("f", bytes.as_ref()).unwrap().into_iter().map(|document| document.object.into()).collect()
}

fn to_yaml(value: &Value) -> String {
    super::to_yaml(value).unwrap()
}

fn lines(text: &str) -> Vec<usize> {
    from_bytes("f", text.as_bytes()).unwrap().iter().map(|document| document.origin.line).collect()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    from_bytes("f", bytes.as_ref()).unwrap_err().to_string()
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_object() {
    let expected = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "café"},
        "data": {"text": "one\ntwo\n"}});
    for text in [SAMPLE.to_owned(), format!("{expected:#}\n")] {
        for text in [text.clone(), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
            for text in [format!("\u{feff}{text}"), text] {
                let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
                let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
                for bytes in [text.into_bytes(), little, big] {
                    assert_eq!(objects(bytes), std::slice::from_ref(&expected));
                }
            }
        }
    }
}

#[test]
fn empty_and_comment_only_documents_are_skipped() {
    assert_eq!(
        lines("# head\n---\n---\n# nothing\n---\na: 1\n...\n---\nnull\n--- # c\n\u{feff}b: 2\n---\n"),
        [6, 11]
    );
    assert!(lines("").is_empty());
}

#[test]
fn a_byte_order_mark_inside_a_value_is_data() {
    assert_eq!(objects("a: '}\u{feff}{'"), [json!({"a": "}\u{feff}{"})]);
    assert_eq!(objects("{\"a\": \"}\u{feff}{\"}"), [json!({"a": "}\u{feff}{"})]);
}

#[test]
fn a_byte_order_mark_left_by_joining_files_is_named() {
    let documents = from_bytes("f", format!("\u{feff}{SAMPLE}---\n\u{feff}{SAMPLE}").as_bytes()).unwrap();
    assert_eq!(documents[0].identity().unwrap().name, "café");
    let error = documents[1].identity().unwrap_err().to_string();
    assert!(error.starts_with("f:10: a key starts with a byte order mark"), "{error}");
}

#[test]
fn utf_32_is_refused() {
    for text in [SAMPLE.to_owned(), format!("\u{feff}{SAMPLE}")] {
        for to_bytes in [u32::to_le_bytes, u32::to_be_bytes] {
            let bytes: Vec<u8> = text.chars().flat_map(|c| to_bytes(c.into())).collect();
            assert!(error(bytes).contains("UTF-8"));
        }
    }
}

#[test]
fn yaml_that_starts_like_json_is_yaml() {
    for text in [r#"{"a": {b: 1}}"#, r#"{"a": {"b": 1},}"#, r#"{"a": {"b": 1}} # note"#] {
        assert_eq!(objects(text), [json!({"a": {"b": 1}})], "{text}");
    }
}

#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    let table = json!({
        "0644": 420, "0o644": 420, "0x1F": 31, "-0b11": -3, "1_000": 1000, "+1": 1, "08": 8, "1e3": 1000,
        "1.0": 1, "1.10": 1.1, ".5": 0.5, "1.": 1, "yes": true, "Off": false, "n": false, "~": null, "": null,
        "yEs": "yEs", "1.2.3": "1.2.3", "2024-01-02": "2024-01-02", "1:30": "1:30", "0x": "0x", "-inf": "-inf",
        "1e999": "1e999", "=": "=", "._5": "._5", "'0644'": "0644", "!!str 1": "1", "!!int '1'": 1,
        "!!binary aGk=": "hi", "!other 1": "1", "18446744073709551615": u64::MAX,
    });
    for (text, value) in table.as_object().unwrap() {
        assert_eq!(objects(format!("v: {text}\n")), [json!({"v": value})], "{text}");
    }
    assert_eq!(objects("80: a\non: b\n"), [json!({"80": "a", "true": "b"})]);
}

#[test]
fn anchors_and_merge_keys_expand_as_in_kubectl() {
    let text =
        "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {<<: [*a, *b], p: 3}\nd: {p: 4, <<: *a}\ne: {'<<': *b}\n";
    let object = &objects(text)[0];
    assert_eq!(object["c"], json!({"p": 3, "q": 1, "r": 2}));
    assert_eq!(object["d"], json!({"p": 1, "q": 1}));
    assert_eq!(object["e"], json!({"<<": {"q": 2, "r": 2}}));
}

#[test]
fn the_items_of_a_list_are_documents_with_their_own_lines() {
    assert_eq!(lines("apiVersion: v1\nitems:\n- kind: A\n  ports: [1]\n- kind: B\nkind: List\n"), [3, 5]);
    assert_eq!(lines("{\"kind\": \"List\", \"items\": [\n{},\n\n{}]}"), [2, 4]);
    assert!(lines("kind: List\nitems:\n").is_empty());
    assert_eq!(
        objects("{apiVersion: v1, kind: PodList, items: [{}]}"),
        [json!({"apiVersion": "v1", "kind": "Pod"})]
    );
}

#[test]
fn a_named_object_whose_kind_ends_in_list_stays_whole() {
    assert_eq!(objects("kind: AllowList\nmetadata: {name: a}\nitems: [x]\n")[0]["items"], json!(["x"]));
}

#[test]
fn json_values_may_follow_each_other() {
    assert_eq!(lines("{\"a\": 1}{\"a\": 2}\n{\n\t\"a\": 3\n}\n"), [1, 1, 2]);
    assert_eq!(lines("{\"a\": 1}\n---\n{\"a\": 2}\n"), [1, 3]);
    assert_eq!(objects(r#"{"a": "\ud83d\ude00\/"}"#), [json!({"a": "😀/"})]);
}

#[test]
fn errors_give_the_line_and_the_cause() {
    for (text, expected) in [
        (&b"a: 1\nb: 2\na: 3\n"[..], "f:3: the key \"a\" appears twice"),
        (b"{}\n{\"a\": 1,\n\"a\": 2}", "f:3: the key \"a\" appears twice"),
        (b"a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n  k: 3\n", "f:5: the key \"k\" appears twice"),
        (b"a: 1\n---\n- a\n", "f:3: expected lines of the form `field: value`, found a list"),
        (b"a: 1\nb: caf\xe9\n", "f:2: the text is not valid UTF-8"),
        (b"a: 1\n\0b: 2\n", "f:2: a control character"),
        (b"a:\n\tb: 2\n", "f:2: invalid YAML"),
        (b"a:\n\xc2\xa0\xc2\xa0b: 2\n", "f:2: a no-break space"),
        (b"{\"a\": 1\n\"b\": 2}", "f:2: invalid JSON: expected `,` or `}`"),
        (b"a: 1\nb: {{ values.b }}\n", "f:2: a key is a mapping; if this is {{ a template }}"),
        (b"apiVersion: v1\nitems:\n- kind: A\n", "f:1: the object has items, but not `kind: List`"),
        (b"a: .inf\n", "f:1: infinity and NaN"),
        (b"a: &a [*a]\n", "f:1: an alias refers to a value that contains it"),
        (b"kind: List\nitem: []\n", "f:1: the List has no items field"),
    ] {
        let actual = error(text);
        assert!(actual.starts_with(expected), "{actual}");
    }
}

#[test]
fn a_slip_of_copy_and_paste_is_named() {
    assert!(error("```yaml\na: 1\n```\n").ends_with("(line 1 has a Markdown fence)"));
    assert!(error("// note\n{\n\"a\": 1}").ends_with("(line 1 has a comment that does not start with #)"));
    assert!(error("a:\u{a0}1\nb: 2\n").ends_with("(line 1 has a no-break space after a colon)"));
}

#[test]
fn errors_never_quote_a_value() {
    for value in
        ["*§§", "\"§§", "\"\\§§\"", "@§§", "!!int §§", "§§: §§", "[§§", "|§§", "!§§!x y", "!!binary §§"]
    {
        for secret in ["§§", "hunter2"] {
            let text =
                error(format!("kind: Secret\nstringData:\n  password: {}\n", value.replace("§§", secret)));
            assert!(!text.contains(['§', '@']) && !text.contains("hunter"), "{text}");
        }
    }
    assert!(!error("hunter2").contains("hunter"));
    assert!(!error(r#"{"password": hunter2"": }"#).contains("hunter"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut bomb = String::from("a0: &a0 [x, x]\n");
    for level in 1..60 {
        writeln!(bomb, "a{level}: &a{level} [*a{0}, *a{0}]", level - 1).unwrap();
    }
    assert!(error(bomb).contains("aliases expand to more than"));
    assert!(
        error(format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(99))).contains("aliases expand")
    );

    let nested = |depth, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    for text in [
        format!("a: {}", nested(100_000, "")),
        format!("{{\"a\": {}}}", nested(100_000, "")),
        "- ".repeat(100_000),
        format!("a: &a {}\nb: {}", nested(100, ""), nested(100, "*a")),
    ] {
        assert!(error(text).contains("nested more than 120 levels"));
    }
    assert!(from_reader("f", std::io::repeat(b' ')).unwrap_err().cause.contains("limit of 64 MiB"));
}

#[test]
fn what_the_reader_itself_copies_counts_against_the_limit() {
    let (long, items) = ("x".repeat(1 << 20), "{},".repeat(200));
    for text in [
        format!("kind: PodList\napiVersion: {long}\nitems: [{items}]"),
        format!("kind: PodList\napiVersion: {{? {long}: 1}}\nitems: [{items}]"),
        format!("apiVersion: v1\nkind: {long}List\nitems: [{items}]"),
        format!("a: {}{{? {long}{long}: 1}}{}", "{<<: ".repeat(100), "}".repeat(100)),
    ] {
        assert!(error(text).contains("limit of 5000000 values"));
    }
    for text in [
        "---\na: 1\n".repeat(200),
        "{}".repeat(200),
        format!("kind: List\nitems: [{items}]"),
        format!("kind: List\nitems: [{{kind: List, items: [{items}]}}]"),
        format!(r#"{{"kind": "List", "items": [{items}{{}}]}}"#),
    ] {
        assert!(from_bytes(&long, text.as_bytes()).unwrap_err().cause.contains("limit of 5000000 values"));
    }
}

#[test]
fn the_key_that_makes_serde_json_parse_a_string_is_refused() {
    let json = r#"{"a": {"$serde_json::private::RawValue": "[1]"}}"#;
    assert_eq!(serde_json::from_str::<Value>(json).unwrap(), json!({"a": [1]}));
    assert!(error(json.replace("{\"$", "{\"b\": 1, \"$")).contains("is reserved"));
    assert!(error(format!("# YAML\n{json}")).contains("is reserved"));
}

#[test]
fn ten_megabytes_in_two_thousand_objects_are_read() {
    let mut object = String::from("---\nkind: CustomResourceDefinition\nspec:\n  properties:\n");
    for field in 0..55 {
        let description = "Says what this field is for, at the usual length.";
        writeln!(object, "    field{field}:\n      description: {description}\n      type: string").unwrap();
    }
    let text = object.repeat(2000);
    assert!(text.len() > 10 << 20);
    assert_eq!(lines(&text).len(), 2000);
}

#[test]
fn a_folder_gives_its_manifests_in_name_order() {
    let folder = tempfile::tempdir().unwrap();
    assert!(read(folder.path()).unwrap_err().cause.contains("has no *.yaml"));
    fs::create_dir(folder.path().join("c")).unwrap();
    for name in ["b.YML", "a.json", "c/d.Yaml", "notes.txt", "._a.yaml"] {
        fs::write(folder.path().join(name), json!({"file": name}).to_string()).unwrap();
    }
    std::os::unix::fs::symlink("..", folder.path().join("c/loop")).unwrap();
    let found: Vec<_> = read(folder.path()).unwrap().into_iter().map(|d| d.object["file"].clone()).collect();
    assert_eq!(found, ["a.json", "b.YML", "c/d.Yaml"]);
}

#[test]
fn a_broken_link_is_an_error_only_if_it_is_named_as_a_manifest() {
    for (link, is_error) in [("b.yaml", true), ("notes.txt", false), (".#a.yaml", false)] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.yaml"), SAMPLE).unwrap();
        std::os::unix::fs::symlink("absent", folder.path().join(link)).unwrap();
        let blamed = read(folder.path()).err().map(|error| error.file);
        assert_eq!(blamed, is_error.then(|| folder.path().join(link).display().to_string()));
    }
}

#[test]
fn an_identity_names_the_field_that_is_wrong() {
    let fault = |text: &str| from_bytes("f", text.as_bytes()).unwrap()[0].identity().unwrap_err().to_string();
    assert_eq!(fault("kind: A"), "f:1: the object has no apiVersion");
    assert_eq!(
        fault("{apiVersion: v1, kind: A, metadata: {name: ''}}"),
        "f:1: the object has no metadata.name"
    );
    assert_eq!(
        fault("{apiVersion: v1, kind: A, metadata: {name: 1}}"),
        "f:1: metadata.name is a number, not a string; put it in quotes"
    );
}

#[test]
fn strings_that_look_like_other_types_are_written_in_quotes() {
    for text in
        ["yes", "y", "0644", "1e3", "1.0", "null", "~", "", "1:30", "2024-01-02", "<<", "=", "0xA", ".inf"]
    {
        assert_eq!(to_yaml(&json!({text: text})), format!("\"{text}\": \"{text}\"\n"));
    }
}

#[test]
fn yaml_is_laid_out_as_kubectl_does() {
    let value = json!({"a": [{"b": "100Mi", "c": [[1, 2], {}]}], "d": {"e": "one\ntwo\n", "f": "\u{1b}[0m"}});
    let expected =
        "a:\n- b: 100Mi\n  c:\n  - - 1\n    - 2\n  - {}\nd:\n  e: |\n    one\n    two\n  f: \"\\u001b[0m\"\n";
    assert_eq!(to_yaml(&value), expected);
}

/// serde-saphyr alone writes these marks as they are, and a terminal would reorder the line.
#[test]
fn marks_that_reorder_text_are_written_as_escapes() {
    let value = json!({"k\u{202e}": ["a\u{2067}\u{1}", "one\n\u{2066}two\n", "a\u{2067}\\x01"]});
    let expected = r#""k\u202e":
- "a\u2067\u0001"
- "one\n\u2066two\n"
- "a\u2067\\x01"
"#;
    assert_eq!(to_yaml(&value), expected);
    assert!(serde_saphyr::to_string(&value).unwrap().contains('\u{202e}'));
}

#[test]
fn a_long_line_is_not_folded() {
    let text = "some words ".repeat(20) + "end";
    assert_eq!(to_yaml(&json!({"a": text})), format!("a: {text}\n"));
}

fn any_value() -> impl Strategy<Value = Value> {
    let text = || prop_oneof![4 => "[-a-c0-2ex.:#|>'\"\\\\ \n\t\r\u{85}\u{a0}\u{2028}\u{feff}]{0,8}", 4 => "(?s).{0,8}", 1 => "k{1100}"];
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => any::<i32>().prop_map(|whole| (f64::from(whole) + 0.25).into()),
        6 => text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn what_is_written_reads_back_the_same(value in any_value()) {
        let object = json!({"v": value});
        prop_assert_eq!(objects(to_yaml(&object)), [object]);
    }

    #[test]
    fn any_text_gives_documents_or_an_error_with_a_line(text in "[-a1:,&*!<?|>#%'\"{}\\[\\] \n\té]{0,40}") {
        if let Err(error) = from_bytes("f", text.as_bytes()) {
            prop_assert!(error.line.is_some_and(|line| line >= 1), "{error}");
        }
    }
}

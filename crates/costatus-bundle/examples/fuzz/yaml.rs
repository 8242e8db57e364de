//! Makes YAML and JSON files.

use fastrand::Rng;

use crate::{pick, several};

#[rustfmt::skip]
pub const TOKENS: &[&str] = &[
    "[", "]", "{", "}", ",", ": ", "? ", "- ", "\n", "\r", " ", "\t", "#", "\"", "'", "\\", "|", ">+9", "&a ", "*a ",
    "*a,", "<<: ", "{<<: ", "{a: ", "{\"a\":", "---\n", "...\n", "!", "!!set ", "!e!x ", "%TAG !e! tag:e,\n",
    "%YAML 1.1\n", "\\u", "\u{feff}", "\u{a0}", "\u{85}", "\u{2028}", "\u{fdd0}", "\u{ffff}", "😀", "0", "_", "e9",
];

#[rustfmt::skip]
const SCALARS: &[&str] = &[
    "a", "b c", "é", "~", "yes", "0644", "0x_f", "-0", "1.10", "1e308", "1e999", "-.5", "18446744073709551616",
    "-9223372036854775808", "2001-01-01", "''", "'it''s'", "'<<'", "'---'", "'a: b #c'", "\"\\0\\e\\N\\L\\ufeff\"",
    "\" a\\n\\tb \\n\\n\"", "\"a\\n  b\\n...\\n\"", "\"\\U0001F600\"", "!!str 1", "!!int 1", "!!float 1",
    "!!binary aGk=", "!x y", "*a", "*b", "List", "PodList",
];
const KEYS: &[&str] =
    &["a", "b", "c", "d", "e", "1", "on", "'x y'", "\"\\n\"", "<<", "kind", "items", "apiVersion"];
const JSON_SCALARS: &[&str] = &[
    "null",
    "true",
    "-0",
    "1.0",
    "1e308",
    "18446744073709551616",
    "\"\"",
    "\"\\ud83d\\ude00\"",
    "\"PodList\"",
];

pub fn file(rng: &mut Rng) -> String {
    match rng.u8(..100) {
        0 => aliases_of_aliases(rng),
        1..20 => several(rng, 3, "\n", |rng| json_object(rng, 4)),
        20..30 => {
            let items = several(rng, 5, ", ", |rng| flow_mapping(rng, 2));
            format!(
                "kind: {}\napiVersion: {}\nitems: [{items}]\n",
                pick(rng, &["List", "PodList"]),
                flow(rng, 1)
            )
        }
        _ => several(rng, 3, "\n---\n", |rng| format!("x: &a {{k: 1}}\nz: &b [*a]{}", block_mapping(rng, 0))),
    }
}

fn aliases_of_aliases(rng: &mut Rng) -> String {
    let shape = pick(rng, &["[*a]", "[*a]", "{<<: *a}", "{<<: [*a, *a]}", "{k: *a}", "[*a, *a]"]);
    let levels = (0..rng.u8(..200) >> rng.u8(..6)).map(|level| format!("k{level}: &a {shape}\n"));
    format!("k: &a {{k: {}}}\n{}", "x".repeat(1 << rng.u8(8..14)), levels.collect::<Vec<_>>().concat())
}

fn block_mapping(rng: &mut Rng, indent: usize) -> String {
    several(rng, 3, "", |rng| format!("\n{:indent$}{}: {}", "", pick(rng, KEYS), block(rng, indent + 2)))
}

fn block(rng: &mut Rng, indent: usize) -> String {
    match rng.u8(..if indent > 10 { 4 } else { 8 }) {
        0..3 => flow(rng, 3),
        3 => {
            let lines = several(rng, 3, "", |rng| format!("\n{:indent$}{}", "", pick(rng, TOKENS)));
            format!("{}{lines}", pick(rng, &["|", ">", "|-", ">+", "|2"]))
        }
        4 => several(rng, 3, "", |rng| format!("\n{:indent$}- {}", "", block(rng, indent + 2))),
        _ => format!("{}{}", pick(rng, &["", "", "&a", "&b", "!!map"]), block_mapping(rng, indent)),
    }
}

fn flow(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..if depth == 0 { 1 } else { 4 }) {
        0 | 1 => pick(rng, SCALARS).into(),
        2 => format!("{}[{}]", pick(rng, &["", "&b "]), several(rng, 3, ", ", |rng| flow(rng, depth - 1))),
        _ => flow_mapping(rng, depth - 1),
    }
}

fn flow_mapping(rng: &mut Rng, depth: u8) -> String {
    format!("{{{}}}", several(rng, 3, ", ", |rng| format!("{}: {}", pick(rng, KEYS), flow(rng, depth))))
}

fn json_object(rng: &mut Rng, depth: u8) -> String {
    let entry = |rng: &mut Rng| format!("{:?}: {}", pick(rng, KEYS), json(rng, depth));
    format!("{{{}}}", several(rng, 3, ",\n", entry))
}

fn json(rng: &mut Rng, depth: u8) -> String {
    match rng.u8(..if depth == 0 { 1 } else { 3 }) {
        0 => pick(rng, JSON_SCALARS).into(),
        1 => format!("[{}]", several(rng, 3, ",", |rng| json(rng, depth - 1))),
        _ => json_object(rng, depth - 1),
    }
}

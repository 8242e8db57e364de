//! Makes templates that put huge, deep, shared and circular values through each operator, filter and statement.

use fastrand::Rng;

use crate::{pick, several};

#[rustfmt::skip]
pub const TOKENS: &[&str] = &[
    "{{", "}}", "{%", "%}", "{#", "-", "(", "[", "{", "'", " + 1", " ~ n.a", "not ", ".a", "[0]", "()", " | list",
    " if 1 else 1", "{% if 1 %}", "{% elif 0 %}", "{% raw %}", "{{ 1 }}", "\n", "\n---\n", "&a ", "*a", "\u{fdd0}", "é",
];

#[rustfmt::skip]
const ATOMS: &[&str] = &[
    "n.a", "n.a", "n.b", "n.b", "n", "x", "m", "0", "1", "-1", "3", "0.5", "1e308", "99999", "9223372036854775807",
    "-170141183460469231731687303715884105727", "none", "true", "''", "'a'", "'é,😀'", "'%s'", "'%99999999d'",
    "'%.99999f'", "[]", "[3, 1]", "(1, 'a')", "{'a': 1}", "range(9)", "values.text", "values.list", "values.map",
];

#[rustfmt::skip]
const OPERATORS: &[&str] =
    &["+", "-", "*", "/", "//", "%", "**", "~", "~", "==", "==", "!=", "<", ">=", "in", "not in", "and", "or"];

/// Each `_` stands for an argument.
#[rustfmt::skip]
const FILTERS: &[&str] = &[
    "abs", "attr(_)", "b64encode", "batch(_)", "batch(_, _)", "bool", "capitalize", "chain(_)", "default(_)",
    "dictsort", "escape", "first", "float", "format(_)", "groupby('a')", "indent(_)", "int", "items", "join", "join(_)",
    "last", "length", "lines", "list", "lower", "map('string')", "map(attribute=_)", "max", "min", "pprint",
    "reject('eq', _)", "replace(_, _)", "reverse", "round(_)", "safe", "select", "selectattr('a')", "slice(_)",
    "slice(_, _)", "sort", "split", "split(_, _)", "string", "sum", "title", "tojson", "tojson(_)", "trim(_)", "unique",
    "upper", "zip(_)",
];

#[rustfmt::skip]
const FORMS: &[&str] = &[
    "[_, _]", "(_, _)", "{_: _}", "(_)[_]", "(_)[_:_]", "(_)[::_]", "(_).a", "-(_)", "(not _)", "(_ if _ else _)",
    "range(_)", "range(_, _, _)", "dict(a=_)", "dict(**_)", "namespace(a=_)", "m(_)", "m(*_)", "(_ is divisibleby(_))",
    "(_ is sameas(_))", "(_ is startingwith(_))", "(_ is odd)",
];

/// Each `@` stands for more statements.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "\n- {{ _ }}", "\n- {{ _ }}", "\n- \"a{{ _ }}\"", "\n- {{ _ }}: 1", "\n- |\n  {{ _ }}", "\n- {{ _ | length }}",
    "{% set x = _ %}", "{% set n.a = _ %}", "{% set n.b = _ %}", "{% set x, y = _ %}", "{% set x %}@{% endset %}",
    "{% if _ %}@{% else %}@{% endif %}", "{% for x in _ %}@{% endfor %}", "{% for x in range(40) %}@{% endfor %}",
    "{% for x in _ if _ %}{{ loop.cycle(_) }}{{ loop.changed(_) }}{% set n.a = loop %}@{% endfor %}",
    "{% for x in [1, 2] %}{{ loop.changed(loop) }}{% set n.a = loop %}@{% endfor %}",
    "{% for x in _ recursive %}@{{ loop(_) }}{% endfor %}", "{% with x = _ %}@{% endwith %}",
    "{% macro m(x) %}@{{ m(_) }}{% endmacro %}", "{% call(x) m(_) %}@{% endcall %}", "{% do m(_) %}",
    "\n- {% filter upper %}@{% endfilter %}", "{% autoescape true %}@{% endautoescape %}", "{% include 'part.j2' %}",
    "{% include _ ignore missing %}", "{% import 'part.j2' as x %}", "{% extends 'part.j2' %}",
    "{% block b %}@{{ self.b() }}{% endblock %}",
];

/// How `n.a` and `n.b` grow, with `_` for the value so far.
#[rustfmt::skip]
const GROWTH: &[&str] = &[
    "[_]", "[_, _]", "(_, _)", "{'a': _, 'b': _}", "{_: 1}", "namespace(a=_)", "[n]", "n", "_ ~ _", "[_] + [_]",
    "[_] * 9", "[_] | chain([_])", "[_] | zip([_])", "[_, _] | reverse", "[_, _][:]",
];

pub fn file(rng: &mut Rng) -> String {
    let growth = pick(rng, GROWTH);
    // A value that spins the worker costs seconds, so large ones are rare.
    let rounds =
        if rng.u8(..40) == 0 { pick(rng, &["60", "999", "99999"]) } else { pick(rng, &["0", "1", "5"]) };
    format!(
        "{{% set n = namespace(a='a', b='a') %}}{{% set x = 1 %}}\
         {{% macro m(x) %}}{{{{ x }}}}{{{{ caller(x) if caller is defined }}}}{{% endmacro %}}\
         {{% for i in range({rounds}) %}}{{% set n.a = {} %}}{{% set n.b = {} %}}{{% endfor %}}\n\
         apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\nlist:{}{}\n",
        growth.replace('_', "n.a"),
        growth.replace('_', "n.b"),
        statement(rng, 2),
        part(rng),
    )
}

pub fn part(rng: &mut Rng) -> String {
    several(rng, 1, "", |rng| statement(rng, 2))
}

fn statement(rng: &mut Rng, depth: u8) -> String {
    let form = pick(rng, STATEMENTS);
    expand(rng, form, depth)
}

fn expression(rng: &mut Rng, depth: u8) -> String {
    let form = match rng.u8(..if depth == 0 { 1 } else { 5 }) {
        0 | 1 => return pick(rng, ATOMS).into(),
        2 => format!("(_ {} _)", pick(rng, OPERATORS)),
        3 => format!("(_ | {})", pick(rng, FILTERS)),
        _ => pick(rng, FORMS).into(),
    };
    expand(rng, &form, depth - 1)
}

fn expand(rng: &mut Rng, form: &str, depth: u8) -> String {
    let piece = |c| match c {
        '_' => expression(rng, depth),
        '@' if depth == 0 => String::new(),
        '@' => several(rng, 2, "", |rng| statement(rng, depth - 1)),
        c => c.into(),
    };
    form.chars().map(piece).collect()
}

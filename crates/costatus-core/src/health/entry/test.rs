//! One test in an entry's `ready` or `failed`.

use costatus_api::{HealthTest, HealthValue};

use super::path::Path;
use crate::config::Violation;
use crate::health::json::Json;
use crate::health::judgement::is_steady;
use crate::health::object::Object;
use crate::health::{Basis, Judgement, Verdict};
use crate::text;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// With no reasons, any will do.
    Condition {
        type_: String,
        status: Option<bool>,
        reasons: Vec<String>,
    },
    Field(Path, Comparison),
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists(bool),
    Equals(Path),
}

impl Test {
    pub fn new(test: &HealthTest, place: &str) -> Result<Self, Violation> {
        super::unknown_key(test.unknown.keys(), place).map_or(Ok(()), Err)?;
        match (&test.condition, &test.field) {
            (Some(type_), None) => Self::of_condition(type_, test, place),
            (None, Some(path)) => Self::of_field(path, test, place),
            _ => Err(Violation::new(place, "set either condition or field")),
        }
    }

    fn of_condition(type_: &str, test: &HealthTest, place: &str) -> Result<Self, Violation> {
        let refuse = |field, problem| Err(Violation::new(format!("{place}{field}"), problem));
        if test.in_.is_some() || test.not_in.is_some() || test.exists.is_some() || test.equals_field.is_some()
        {
            return refuse("", "in, notIn, exists and equalsField go with field, not with condition");
        }
        if type_.is_empty() {
            return refuse(".condition", "must not be empty");
        }
        if test.reasons.as_ref().is_some_and(Vec::is_empty) {
            return refuse(".reasons", "must not be empty");
        }
        let status = match test.status.as_ref().map(|it| it.to_string().to_ascii_lowercase()).as_deref() {
            None | Some("true") => Some(true),
            Some("false") => Some(false),
            Some("unknown") => None,
            Some(_) => return refuse(".status", "must be True, False or Unknown"),
        };
        Ok(Self::Condition {
            type_: type_.to_owned(),
            status,
            reasons: test.reasons.clone().unwrap_or_default(),
        })
    }

    fn of_field(path: &str, test: &HealthTest, place: &str) -> Result<Self, Violation> {
        if test.status.is_some() || test.reasons.is_some() {
            return Err(Violation::new(place, "status and reasons go with condition, not with field"));
        }
        let path = Path::new(path, &format!("{place}.field"))?;
        let texts = |name: &str, values: &[HealthValue]| match values {
            [] => Err(Violation::new(format!("{place}.{name}"), "must not be empty")),
            _ => Ok(values.iter().map(ToString::to_string).collect()),
        };
        let comparison = match (&test.in_, &test.not_in, test.exists, &test.equals_field) {
            (Some(values), None, None, None) => Comparison::In(texts("in", values)?),
            (None, Some(values), None, None) => Comparison::NotIn(texts("notIn", values)?),
            (None, None, Some(exists), None) => Comparison::Exists(exists),
            (None, None, None, Some(other)) => {
                Comparison::Equals(Path::new(other, &format!("{place}.equalsField"))?)
            }
            _ => return Err(Violation::new(place, "set exactly one of in, notIn, exists and equalsField")),
        };
        Ok(Self::Field(path, comparison))
    }

    pub fn holds(&self, object: &Object) -> bool {
        match self {
            Self::Condition { type_, status, reasons } => object.condition(type_).is_some_and(|found| {
                found.status == *status
                    && (reasons.is_empty() || reasons.iter().any(|it| *it == found.reason))
            }),
            Self::Field(path, comparison) => match path.find(object) {
                Some(value) => comparison.holds(value, object),
                None => *comparison == Comparison::Exists(false),
            },
        }
    }

    /// Whether its condition is about an older generation.
    pub fn is_outdated(&self, object: &Object) -> bool {
        matches!(self, Self::Condition { type_, .. } if object.condition(type_).is_some_and(|it| object.has_outdated(it)))
    }

    /// A judgement whose signal is what this test saw.
    pub fn decides(&self, object: &Object, verdict: Verdict) -> Judgement {
        let signal = match self {
            Self::Condition { type_, .. } => match object.condition(type_) {
                Some(condition) => return condition.decides(verdict, Basis::Config),
                None => format!("condition {type_} is missing"),
            },
            Self::Field(path, comparison) => match path.find(object) {
                Some(value) => format!("{path} {}", comparison.describe(value, object)),
                None => format!("{path} is missing"),
            },
        };
        Judgement::new(verdict, Basis::Config, &signal)
    }
}

impl Comparison {
    fn holds(&self, value: Json, object: &Object) -> bool {
        match self {
            Self::In(values) => value.scalar().is_some_and(|text| is_among(&text, values)),
            Self::NotIn(values) => value.scalar().is_some_and(|text| !is_among(&text, values)),
            Self::Exists(wanted) => *wanted,
            Self::Equals(other) => {
                other.find(object).is_some_and(|other| match (value.scalar(), other.scalar()) {
                    (Some(this), Some(that)) => is_same(&this, &that),
                    _ => value.same_content(other),
                })
            }
        }
    }

    /// The rest of a sentence that starts with the field's path.
    fn describe(&self, value: Json, object: &Object) -> String {
        match self {
            Self::In(values) | Self::NotIn(values) => match value.scalar() {
                Some(text) if is_steady(&text) || is_among(&text, values) => format!("is {text}"),
                Some(_) => format!("is not in [{}]", text::list(values, 5)),
                None => "is a list or a map".to_owned(),
            },
            Self::Exists(_) => "exists".to_owned(),
            Self::Equals(other) if self.holds(value, object) => format!("equals {other}"),
            Self::Equals(other) => format!("differs from {other}"),
        }
    }
}

fn is_among(text: &str, values: &[String]) -> bool {
    values.iter().any(|value| is_same(text, value))
}

/// YAML turns an unquoted `True` into `true`, so the case of those two words can't count.
fn is_same(a: &str, b: &str) -> bool {
    a == b
        || ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(a) && word.eq_ignore_ascii_case(b))
}

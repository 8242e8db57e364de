//! Label selectors: checked once, then matched against compact labels.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

/// A valid label selector. It displays in the syntax of `kubectl -l`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    /// Empty when only the key's presence matters.
    values: Vec<String>,
    operator: Operator,
}

/// With no values, these stand for `Exists` and `DoesNotExist`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    In,
    NotIn,
}

/// Why a selector is not valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {problem}")]
#[non_exhaustive]
pub struct InvalidSelector {
    /// The path of the field, inside the selector.
    pub field: String,
    /// What is wrong with it.
    pub problem: String,
}

impl Selector {
    /// Checks `selector` as the API server would.
    pub fn new(selector: &LabelSelector) -> Result<Self, InvalidSelector> {
        let mut all = Vec::new();
        for (key, value) in selector.match_labels.iter().flatten() {
            let requirement = Requirement::new(key, vec![value.clone()], Operator::In);
            all.push(
                requirement.map_err(|problem| InvalidSelector { field: "matchLabels".into(), problem })?,
            );
        }
        for (index, expression) in selector.match_expressions.iter().flatten().enumerate() {
            let values = expression.values.clone().unwrap_or_default();
            let requirement = match (expression.operator.as_str(), values.is_empty()) {
                ("In", false) | ("Exists", true) => Requirement::new(&expression.key, values, Operator::In),
                ("NotIn", false) | ("DoesNotExist", true) => {
                    Requirement::new(&expression.key, values, Operator::NotIn)
                }
                (name @ ("In" | "NotIn"), true) => Err(format!("the operator {name} needs values")),
                (name @ ("Exists" | "DoesNotExist"), false) => {
                    Err(format!("the operator {name} takes no values"))
                }
                (name, _) => Err(format!("the operator {name:?} is not In, NotIn, Exists or DoesNotExist")),
            };
            let field = format!("matchExpressions[{index}]");
            all.push(requirement.map_err(|problem| InvalidSelector { field, problem })?);
        }
        Ok(Self(all))
    }

    /// Whether an object matches, given a way to look up its labels.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|Requirement { key, values, operator }| {
            label(key).is_some_and(|has| values.is_empty() || values.iter().any(|value| value == has))
                == (*operator == Operator::In)
        })
    }
}

impl Requirement {
    fn new(key: &str, values: Vec<String>, operator: Operator) -> Result<Self, String> {
        let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
        if !is_label_text(name) || prefix.is_some_and(|prefix| !is_dns_name(prefix, 253)) {
            return Err(format!("{key:?} is not a valid label key"));
        }
        match values.iter().find(|value| !value.is_empty() && !is_label_text(value)) {
            Some(value) => Err(format!("{value:?} is not a valid label value")),
            None => Ok(Self { key: key.to_owned(), values, operator }),
        }
    }
}

fn is_label_text(text: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || "-_.".contains(c))
}

/// Whether `text` can be the name of a Kubernetes object.
pub fn is_dns_name(text: &str, longest: usize) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let label = |part: &str| {
        part.starts_with(edge) && part.ends_with(edge) && part.chars().all(|c| edge(c) || c == '-')
    };
    text.len() <= longest && text.split('.').all(label)
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, values, operator }) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { "," })?;
            match (values.as_slice(), operator) {
                ([], Operator::In) => write!(f, "{key}"),
                ([], Operator::NotIn) => write!(f, "!{key}"),
                ([value], Operator::In) => write!(f, "{key}={value}"),
                (_, Operator::In) => write!(f, "{key} in ({})", values.join(",")),
                (_, Operator::NotIn) => write!(f, "{key} notin ({})", values.join(",")),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn selector(json: serde_json::Value) -> Result<Selector, InvalidSelector> {
        Selector::new(&serde_json::from_value(json).unwrap())
    }

    #[test]
    fn every_operator_matches_and_prints_as_in_kubectl() {
        let selector = selector(json!({"matchLabels": {"a": "1"}, "matchExpressions": [
            {"key": "b", "operator": "In", "values": ["1", "2"]}, {"key": "c", "operator": "NotIn", "values": ["1"]},
            {"key": "d", "operator": "Exists"}, {"key": "e", "operator": "DoesNotExist"}]}))
        .unwrap();
        assert_eq!(selector.to_string(), "a=1,b in (1,2),c notin (1),d,!e");
        let having = |keys: &'static str| selector.matches(|key| keys.contains(key).then_some("1"));
        assert!(having("abd"));
        for keys in ["bd", "ad", "abcd", "ab", "abde"] {
            assert!(!having(keys), "{keys}");
        }
    }

    #[test]
    fn a_value_cannot_add_a_requirement() {
        let error = selector(json!({"matchLabels": {"a": "1,b=2"}})).unwrap_err();
        assert_eq!(error.to_string(), r#"matchLabels: "1,b=2" is not a valid label value"#);
    }
}

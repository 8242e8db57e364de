//! Builds JSON values from YAML events.
//!
//! The builder works on events, not through serde, because it needs each scalar's style (to read it as kubectl
//! does, and to fill a template's placeholders) and each list item's line.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Options, Parser, ScalarStyle, ScanError, Tag};

use super::document::{Origin, Root, describe};
use super::limits::{Budget, MAX_DEPTH, check_key, measure, too_deep, weight_of};
use super::text::offset_in;
use super::{Error, lists, scalar};

/// Where the text came from: a file, or a rendered template.
pub(crate) trait Source {
    /// The origin of a position in the text, given both as a line and as a byte offset.
    fn origin(&self, line: usize, offset: usize) -> Origin;

    /// The value of a scalar that holds placeholders. With `typed`, a lone placeholder keeps its type.
    fn fill(&self, _scalar: &str, _typed: bool) -> Result<Option<Value>, String> {
        Ok(None)
    }
}

pub(super) struct File<'a> {
    pub name: &'a str,
}

impl Source for File<'_> {
    fn origin(&self, line: usize, _offset: usize) -> Origin {
        Origin { file: self.name.to_owned(), line }
    }
}

/// A slip of copy and paste on `line` of `text` or on the two before it, where the parser's own words would puzzle.
fn hint(text: &str, line: usize, source: &dyn Source) -> Option<String> {
    let mut nearby = text.lines().zip(1..).take(line).skip(line.saturating_sub(3));
    nearby.find_map(|(part, number)| {
        let slip = match part.trim_start() {
            part if part.starts_with("```") => "a Markdown fence",
            part if part.starts_with("//") || part.starts_with("/*") => {
                "a comment that does not start with #"
            }
            part if part.contains(":\u{a0}") => "a no-break space after a colon",
            _ => return None,
        };
        Some(format!("line {} has {slip}", source.origin(number, offset_in(text, part.as_bytes())?).line))
    })
}

pub(crate) fn parse(text: &str, source: &dyn Source, budget: &mut Budget) -> Result<Vec<Root>, Error> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.bom_inside_document_as_content = true;
    let mut builder = Builder {
        events: Box::new(
            Parser::new_from_str_with_options(text, options)
                .map(|event| event.map(|(event, span)| (event, span.start))),
        ),
        text,
        source,
        budget,
        anchors: HashMap::new(),
        items: Vec::new(),
        in_items: false,
        filled_items: None,
    };
    let mut roots = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(roots),
            (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
            (event, at) => roots.extend(builder.root(event, at)?),
        }
    }
}

pub(super) fn duplicate(key: &str) -> String {
    format!("the key {:?} appears twice", key.chars().take(80).collect::<String>())
}

#[derive(Clone)]
struct Node {
    value: Value,
    /// How many values the node counts as, with all that is in it.
    weight: usize,
    /// How many levels are nested in the node.
    height: usize,
    /// Whether the node is a template's expression, or a list with one as an item.
    filled: bool,
}

impl Node {
    fn empty() -> Self {
        Self { value: Value::Null, weight: 1, height: 0, filled: false }
    }

    fn count(&mut self, child: &Self) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

struct Builder<'a> {
    events: Box<dyn Iterator<Item = Result<(Event<'a>, Marker), ScanError>> + 'a>,
    text: &'a str,
    source: &'a dyn Source,
    budget: &'a mut Budget,
    anchors: HashMap<usize, Node>,
    /// The origins of the entries under the document's `items` key.
    items: Vec<Origin>,
    /// Whether the parser is inside the document's `items`.
    in_items: bool,
    /// Where `items` is, if a template's expression gave its value.
    filled_items: Option<Marker>,
}

impl<'a> Builder<'a> {
    fn origin(&self, at: Marker) -> Origin {
        self.source.origin(at.line(), at.byte_offset().unwrap_or(at.index()))
    }

    fn next(&mut self) -> Result<(Event<'a>, Marker), Error> {
        self.events.next().unwrap_or(Ok((Event::StreamEnd, Marker::default()))).map_err(|error| {
            let cause = match error.kind() {
                // The parser's own text shows the character, which may be part of a password.
                ErrorKind::UnexpectedCharacter { .. } => {
                    "invalid YAML: a value starts with a reserved character; put it in quotes".into()
                }
                ErrorKind::RecursionLimitExceeded => too_deep(),
                _ => format!("invalid YAML: {}", error.info()),
            };
            let origin = self.origin(*error.marker());
            match hint(self.text, error.marker().line(), self.source) {
                Some(hint) => origin.error(format!("{cause} ({hint})")),
                None => origin.error(cause),
            }
        })
    }

    fn root(&mut self, event: Event<'a>, at: Marker) -> Result<Option<Root>, Error> {
        let node = self.node(event, at, 0)?;
        // Not `clear`, which would sweep the largest document's table again for each later document.
        self.anchors = HashMap::new();
        let filled_list =
            self.filled_items.take().filter(|_| node.value.as_object().is_some_and(lists::is_list));
        if let Some(at) = filled_list.or(node.filled.then_some(at)) {
            let cause = "an expression cannot be a whole object; write the YAML here, or use {% include %}";
            return Err(self.origin(at).error(cause));
        }
        let items = std::mem::take(&mut self.items);
        if node.value.is_null() {
            return Ok(None);
        }
        Ok(Some(Root { origin: self.budget.count_origin(self.origin(at))?, value: node.value, items }))
    }

    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> Result<Node, Error> {
        if depth > MAX_DEPTH {
            return Err(self.origin(at).error(too_deep()));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::SequenceStart(..) => Ok(self.sequence(depth)?),
            Event::MappingStart(..) => Ok(self.mapping(depth)?),
            Event::Scalar(text, style, _, tag) => self.scalar(&text, style, tag.as_deref()),
            Event::Alias(anchor) => self.alias(anchor),
            _ => Err("invalid YAML: a value is missing".into()),
        };
        node.and_then(|node| self.register(node, anchor, depth)).map_err(|cause| self.origin(at).error(cause))
    }

    /// Counts a finished node against the limits, and stores it under its anchor.
    fn register(&mut self, node: Node, anchor: Option<usize>, depth: usize) -> Result<Node, String> {
        if depth + node.height > MAX_DEPTH {
            return Err(too_deep());
        }
        self.budget.count_values(1)?;
        if let Some(anchor) = anchor {
            self.budget.count_copies(node.weight)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize) -> Result<Node, String> {
        let node = self.anchors.get(&anchor).ok_or("an alias refers to a value that contains it")?;
        self.budget.count_copies(node.weight)?;
        Ok(node.clone())
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Node, String> {
        let typed = style == ScalarStyle::Plain && tag.is_none();
        if let Some(value) = self.source.fill(text, typed)? {
            let (weight, height) = measure(&value);
            self.budget.count_values(weight)?;
            return Ok(Node { value, weight, height, filled: true });
        }
        if typed && text.starts_with('\u{a0}') {
            return Err(
                "a no-break space stands where a space should; was this pasted from a web page?".into()
            );
        }
        let value = match tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            Some(tag) => scalar::tagged(&tag, text)?,
            None if typed => scalar::plain(text)?,
            None => text.into(),
        };
        Ok(Node { value, weight: weight_of(text), height: 0, filled: false })
    }

    fn sequence(&mut self, depth: usize) -> Result<Node, Error> {
        let (mut node, mut items) = (Node::empty(), Vec::new());
        loop {
            let (event, at) = self.next()?;
            if event == Event::SequenceEnd {
                return Ok(Node { value: items.into(), ..node });
            }
            if depth == 1 && self.in_items {
                self.items.push(self.budget.count_origin(self.origin(at))?);
            }
            let item = self.node(event, at, depth + 1)?;
            node.count(&item);
            node.filled |= item.filled;
            items.push(item.value);
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Node, Error> {
        let (mut node, mut map) = (Node::empty(), Map::new());
        // Keys that came from `<<`, which the mapping may set once more.
        let mut merged = HashSet::new();
        loop {
            let (event, at) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(Node { value: map.into(), ..node });
            }
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.node(event, at, depth + 1)?;
            node.count(&key);
            let key = key_text(key.value).map_err(|cause| self.origin(at).error(cause))?;
            if map.contains_key(&key) && !merged.remove(&key) && !is_merge {
                return Err(self.origin(at).error(duplicate(&key)));
            }
            let is_items = depth == 0 && key == "items";
            if depth == 0 {
                self.in_items = is_items;
            }
            let (event, value_at) = self.next()?;
            let entry = self.node(event, value_at, depth + 1)?;
            node.count(&entry);
            if is_items && entry.filled {
                self.filled_items = Some(at);
            }
            if is_merge {
                merge(entry, &mut map, &mut merged, self.budget)
                    .map_err(|cause| self.origin(at).error(cause))?;
            } else {
                map.insert(key, entry.value);
            }
        }
    }
}

/// As in kubectl, `<<` overrides the keys above it, and the first mapping of a list wins.
fn merge(
    node: Node,
    map: &mut Map<String, Value>,
    merged: &mut HashSet<String>,
    budget: &mut Budget,
) -> Result<(), String> {
    if node.filled {
        return Err("an expression cannot be merged with <<; write the keys with {% for %}".into());
    }
    let sources = match node.value {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err("<< needs a mapping or a list of mappings".into());
        };
        for (key, value) in source {
            // Nested merges move the same key again at each level.
            budget.count_values(weight_of(&key))?;
            if map.insert(key.clone(), value).is_none() {
                merged.insert(key);
            }
        }
    }
    Ok(())
}

fn key_text(key: Value) -> Result<String, String> {
    match key {
        Value::String(text) => check_key(&text).map(|()| text),
        Value::Bool(_) | Value::Number(_) => Ok(key.to_string()),
        Value::Object(_) => {
            Err("a key is a mapping; if this is {{ a template }}, name the file *.yaml.j2".into())
        }
        _ => Err(format!("a key is {}, not a string", describe(&key))),
    }
}

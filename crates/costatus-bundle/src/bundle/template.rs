//! Runs templates, keeping their own text apart from what their expressions give.
//!
//! Output becomes YAML only if it is a slice of one of the bundle's files. Whatever an expression
//! gives is a value, be it marked safe or made by a macro, a `set` block or a filter block.
//!
//! A template can abort or hang the process that runs this code, so only a [worker](super::worker) may.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, Output, State, UndefinedBehavior, Value};

use super::content::{Content, Inputs};
use super::skeleton::{Skeleton, SourceFile};
use super::{Error, filters};
use crate::files::limits::Budget;
use crate::files::text::{Lines, offset_in};
use crate::files::{self, Document};

/// For all of a bundle's templates together. A step is an instruction, or about 64 bytes of data.
const MAX_STEPS: u64 = 3_000_000;
const MAX_RECURSION: usize = 150;
/// The engine's messages quote names, and a template can make a name of any length.
const MAX_CAUSE_BYTES: usize = 1000;

/// Passes an expression's value from the formatter to the writer, beside the text that stands for it.
#[derive(Clone, Default)]
struct PendingValue(Arc<Mutex<Option<serde_json::Value>>>);

impl PendingValue {
    fn replace(&self, value: Option<serde_json::Value>) -> Option<serde_json::Value> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), value)
    }

    fn format(&self, out: &mut Output, state: &State, value: &Value) -> Result<(), minijinja::Error> {
        // Only `{{ a if b }}` gets here undefined, and it stands for nothing.
        if value.is_undefined() {
            return Ok(());
        }
        let json = filters::to_json(state, value, 0)?;
        let text = filters::as_text(&json);
        self.replace(Some(json));
        out.write_str(text.as_deref().unwrap_or("null"))?;
        // If the writer did not take it, a macro or a block captured the text, to make a string of it.
        match (self.replace(None), text) {
            (Some(_), Err(cause)) => Err(filters::invalid(cause)),
            _ => Ok(()),
        }
    }
}

/// Takes a template's output, and sorts it into the template's own text and the values of expressions.
struct SkeletonWriter<'a> {
    skeleton: Skeleton<'a>,
    source_files: &'a BTreeMap<usize, SourceFile<'a>>,
    pending: &'a PendingValue,
    budget: &'a mut Budget,
    write_error: Option<String>,
}

impl SkeletonWriter<'_> {
    fn push(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.budget.count_bytes(bytes.len()).map_err(|cause| format!("once rendered, {cause}"))?;
        if let Some(value) = self.pending.replace(None) {
            self.skeleton.push_value(value);
        } else if !bytes.is_empty() {
            let source_file = self
                .source_files
                .range(..=bytes.as_ptr().addr())
                .next_back()
                .map(|(_, source_file)| source_file);
            let found =
                source_file.and_then(|source_file| Some((source_file, offset_in(source_file.text, bytes)?)));
            let (source_file, offset) = found.ok_or("the template wrote text that is not its own")?;
            self.skeleton.push_source(source_file, offset, bytes.len());
        }
        Ok(())
    }
}

impl io::Write for SkeletonWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    // The default would not pass an empty string on.
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.push(bytes).map_err(|cause| io::Error::other(self.write_error.insert(cause).clone()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Renderer<'a> {
    bundle: &'a Content,
    environment: Environment<'a>,
    context: Value,
    /// Keyed by the address of their text, which shows the file that a slice of output came from.
    source_files: BTreeMap<usize, SourceFile<'a>>,
    pending: PendingValue,
}

impl<'a> Renderer<'a> {
    /// Compiles the bundle's files, and calls `on_compile` with the name of each beforehand.
    pub(super) fn new(
        bundle: &'a Content,
        inputs: &Inputs<'_>,
        on_compile: impl Fn(&str),
    ) -> Result<Self, Error> {
        let pending = PendingValue::default();
        let mut environment = environment(pending.clone()).map_err(|error| explain(bundle, "", &error))?;
        let (mut source_files, mut broken) = (BTreeMap::new(), BTreeMap::new());
        for file in bundle.files.iter().filter(|file| file.role.is_template_source()) {
            on_compile(&file.name);
            if environment.add_template(&file.name, &file.text).is_err() {
                broken.insert(file.name.clone(), file.text.clone());
            }
            let source_file = SourceFile {
                label: bundle.label(&file.name),
                text: &file.text,
                lines: Lines::of(&file.text),
            };
            source_files.insert(file.text.as_ptr().addr(), source_file);
        }
        // A README need not be a valid template. A file's syntax error shows once something asks for it.
        environment.set_loader(move |name| Ok(broken.get(name).cloned()));
        let context = [
            Some(("values", Value::from(Serde(inputs.values)))),
            inputs.cluster.map(|cluster| ("cluster", Value::from(Serde(cluster)))),
            inputs.version.map(|version| ("version", Value::from(version))),
        ];
        let context = Value::from_pairs(context.into_iter().flatten());
        Ok(Self { bundle, environment, context, source_files, pending })
    }

    pub(super) fn render(&mut self, file: &str, budget: &mut Budget) -> Result<Vec<Document>, Error> {
        let label = self.bundle.label(file);
        let skeleton = Skeleton::new(label.clone());
        let mut writer = SkeletonWriter {
            skeleton,
            source_files: &self.source_files,
            pending: &self.pending,
            budget,
            write_error: None,
        };
        let template = self.environment.get_template(file);
        let steps_left = template
            .and_then(|template| template.render_captured_to(self.context.clone(), &mut writer))
            .map(|done| done.state().fuel_levels().map(|(_, left)| left));
        let SkeletonWriter { skeleton, budget, write_error, .. } = writer;
        if let Some(cause) = write_error {
            return Err(Error::in_file(&label, cause));
        }
        self.environment.set_fuel(steps_left.map_err(|error| explain(self.bundle, file, &error))?);
        files::documents(files::yaml::parse(skeleton.text(), &skeleton, budget)?, budget)
    }
}

fn environment<'a>(pending: PendingValue) -> Result<Environment<'a>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(move |out, state, value| pending.format(out, state, value));
    environment.set_fuel(Some(MAX_STEPS));
    environment.set_recursion_limit(MAX_RECURSION);
    // Names the undefined value, in release builds too.
    environment.set_debug(true);
    environment.remove_global("debug");
    filters::add_to(&mut environment);
    Ok(environment)
}

fn explain(bundle: &Content, file: &str, error: &minijinja::Error) -> Error {
    // The fault of an included file is wrapped in that of the include.
    let chain =
        || std::iter::successors(Some(error), |&error| std::error::Error::source(error)?.downcast_ref());
    let fault = chain().last().unwrap_or(error);
    let place = chain().filter(|error| error.line().is_some()).last().unwrap_or(error);
    let mut cause = match (fault.kind(), fault.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("the templates take more than the limit of {MAX_STEPS} steps"),
        (ErrorKind::UndefinedError | ErrorKind::InvalidOperation, Some(detail)) => detail.to_owned(),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    cause.truncate(cause.floor_char_boundary(MAX_CAUSE_BYTES));
    if fault.kind() == ErrorKind::UndefinedError {
        if cause.contains("`version`") {
            cause.push_str("; set spec.version or --release-version");
        } else if cause.contains("`cluster`") {
            cause.push_str("; set spec.clusterConfig");
        }
    }
    let mut error = Error::in_file(&bundle.label(place.name().unwrap_or(file)), cause);
    error.line = place.line();
    error
}

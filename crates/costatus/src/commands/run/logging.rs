//! The operator's log.
//!
//! Fields hold text that users and other programs wrote. Each record is escaped as a whole on its way out, so no
//! field can steer a terminal or start a line of its own, however it was recorded. Record text with `%field` or as a
//! plain field: `?field` adds quotes of its own, which JSON would quote again.

use std::io::{self, Write};

use tracing_subscriber::EnvFilter;
use tracing_subscriber::util::SubscriberInitExt;

use crate::output::escape_controls;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Sends the log to stderr, at the level that `RUST_LOG` gives.
pub fn start(format: LogFormat) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    // kube logs each failed request, and whole replies that it can't decode. We log each cause once.
    let filter = "kube_client=off".parse().into_iter().fold(filter, EnvFilter::add_directive);
    subscriber(format, filter, io::stderr).init();
}

fn subscriber<W: Write + 'static>(
    format: LogFormat,
    filter: EnvFilter,
    output: impl Fn() -> W + Send + Sync + 'static,
) -> tracing::Dispatch {
    let builder = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(move || RecordWriter { record: Vec::new(), output: output() })
        .with_target(false)
        .with_ansi(false);
    match format {
        LogFormat::Text => builder.into(),
        LogFormat::Json => builder.json().flatten_event(true).with_span_list(false).into(),
    }
}

/// Collects one record, and writes it as one line when dropped. The subscriber makes a writer for each record.
struct RecordWriter<W: Write> {
    record: Vec<u8>,
    output: W,
}

impl<W: Write> Write for RecordWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.record.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<W: Write> Drop for RecordWriter<W> {
    fn drop(&mut self) {
        let record = String::from_utf8_lossy(&self.record);
        // In JSON these characters can only be inside a string, where their escapes mean the same.
        let line = escape_controls(record.strip_suffix('\n').unwrap_or(&record)).replace('\n', "\\n") + "\n";
        // There is nowhere left to report a failure.
        _ = self.output.write_all(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOREIGN: &str = "a \"b\"\n2030-01-01 ERROR forged\r\x1b[2J\u{9b}\u{202e}";

    fn logged(format: LogFormat) -> String {
        let file = tempfile::NamedTempFile::new().unwrap();
        let output = file.reopen().unwrap();
        let subscriber = subscriber(format, EnvFilter::new("info"), move || output.try_clone().unwrap());
        tracing::dispatcher::with_default(&subscriber, || {
            let _span = tracing::info_span!("config", owner = %FOREIGN).entered();
            tracing::info!(plain = FOREIGN, shown = %FOREIGN, listed = ?[FOREIGN], "{FOREIGN}");
        });
        std::fs::read_to_string(file.path()).unwrap()
    }

    #[test]
    fn a_record_is_one_line_with_no_control_character() {
        for format in [LogFormat::Text, LogFormat::Json] {
            let log = logged(format);
            let line = log.strip_suffix('\n').unwrap();
            assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{line:?}");
            assert_eq!(line.matches("forged").count(), 5, "{line}");
        }
    }

    #[test]
    fn json_fields_are_plain_strings() {
        let record: serde_json::Value = serde_json::from_str(&logged(LogFormat::Json)).unwrap();
        for pointer in ["/plain", "/shown", "/message", "/span/owner"] {
            assert_eq!(record.pointer(pointer).unwrap(), FOREIGN, "{pointer}");
        }
    }
}

//! Takes the items out of a list as its bytes arrive, so that no page is ever in memory whole.

use serde::de::Error as _;
use serde_json::{Deserializer, Error};

use super::stream::{Header, Metadata};

/// Before the items there are only names, a version and a base64 token, so this can't be inside a string.
const OPENING: &[u8] = br#""items":["#;

#[derive(Default)]
pub(super) struct Splitter {
    unread: Vec<u8>,
    /// The list with its items left out.
    envelope: Vec<u8>,
    inside: bool,
    done: bool,
    /// How much must be unread before another try. Doubling it keeps a large item from being parsed over and over.
    wanted: usize,
}

impl Splitter {
    /// Takes more bytes, and gives each item that is now whole to `each`. No bytes means the end.
    pub fn feed(&mut self, bytes: &[u8], mut each: impl FnMut(&Metadata, &str)) -> Result<(), Error> {
        self.unread.extend_from_slice(bytes);
        if self.done || (!bytes.is_empty() && self.unread.len() < self.wanted) {
            return Ok(());
        }
        if !self.inside {
            let Some(at) = self.unread.windows(OPENING.len()).position(|window| window == OPENING) else {
                return Ok(());
            };
            self.envelope.extend(self.unread.drain(..at + OPENING.len()));
            self.inside = true;
        }
        let mut used = 0;
        while let Some(next) = self.unread.get(used) {
            if *next == b',' || next.is_ascii_whitespace() {
                used += 1;
                continue;
            }
            self.done = *next == b']';
            if self.done {
                break;
            }
            let rest = &self.unread[used..];
            let mut items = Deserializer::from_slice(rest).into_iter::<Header>();
            // An item that is cut inside a number looks malformed. One that really is stays unread, and fails `finish`.
            let Some(Ok(item)) = items.next() else { break };
            each(&item.metadata, str::from_utf8(&rest[..items.byte_offset()]).map_err(Error::custom)?);
            used += items.byte_offset();
        }
        self.unread.drain(..used);
        self.wanted = 2 * self.unread.len();
        Ok(())
    }

    /// The list's resourceVersion and continue token. A list that was cut short is an error.
    pub fn finish(mut self) -> Result<(String, String), Error> {
        #[derive(serde::Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            metadata: Metadata<'a>,
            /// Any item that is still in here has been missed.
            #[serde(rename = "items")]
            _items: Option<[(); 0]>,
        }
        self.envelope.append(&mut self.unread);
        let Envelope { metadata, .. } = serde_json::from_slice(&self.envelope)?;
        Ok((metadata.resource_version, metadata.r#continue))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(list: &str, chunk: usize) -> Result<(Vec<String>, String), Error> {
        let (mut splitter, mut items) = (Splitter::default(), Vec::new());
        for bytes in list.as_bytes().chunks(chunk).chain([&[][..]]) {
            splitter.feed(bytes, |_, json| items.push(json.to_owned()))?;
        }
        Ok((items, splitter.finish()?.0))
    }

    const ITEMS: [&str; 2] = [
        r#"{"metadata":{"name":"a"},"items":[{"x":"]é\""}],"n":-1.5e3}"#,
        r#"{"metadata":{"name":"b"},"t":true}"#,
    ];

    #[test]
    fn items_come_out_whole_wherever_the_chunks_end_and_the_metadata_stands() {
        let (items, metadata) =
            (format!(r#""items":[{}]"#, ITEMS.join(",")), r#""metadata":{"resourceVersion":"7"}"#);
        for list in [format!("{{{metadata},{items}}}\n"), format!("{{{items},{metadata}}}")] {
            for chunk in 1..=list.len() {
                assert_eq!(split(&list, chunk).unwrap(), (ITEMS.map(str::to_owned).to_vec(), "7".into()));
            }
            for cut in 0..list.trim_end().len() {
                assert!(list.get(..cut).is_none_or(|short| split(short, 5).is_err()), "{cut}");
            }
        }
    }

    #[test]
    fn an_empty_list_is_read_and_one_in_an_unknown_form_is_never_taken_for_empty() {
        for items in ["null", "[]"] {
            assert_eq!(split(&format!(r#"{{"metadata":{{}},"items":{items}}}"#), 3).unwrap().0, [""; 0]);
        }
        assert!(split(&format!(r#"{{"metadata":{{}},"items" : [{}]}}"#, ITEMS[1]), 3).is_err());
        assert!(split(&format!(r#"{{"metadata":{{}},"items":[{},{{"n":-}}]}}"#, ITEMS[1]), 3).is_err());
    }
}

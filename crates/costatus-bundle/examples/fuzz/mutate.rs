//! Damages a well-formed input.

use fastrand::Rng;

use crate::pick;

const MAX_BYTES: usize = 2 << 20;

/// Leaves half of the inputs whole, so that they get past the parser.
pub fn sometimes(rng: &mut Rng, text: String, tokens: &[&str]) -> Vec<u8> {
    let mut bytes = match rng.u8(..100) {
        0 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => text.replace('\n', "\r\n").into_bytes(),
        _ => text.into_bytes(),
    };
    if rng.bool() {
        (0..rng.u8(1..4)).for_each(|_| mutate(rng, &mut bytes, tokens));
    }
    bytes.truncate(MAX_BYTES);
    bytes
}

fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>, tokens: &[&str]) {
    let start = rng.usize(..=bytes.len());
    let end = bytes.len().min(start + rng.usize(..24));
    // Mostly a few copies, and now and then enough to fill a stack.
    let copies = if rng.u8(..50) == 0 { 1 << rng.u8(6..18) } else { rng.usize(1..4) };
    let (range, replacement) = match rng.u8(..8) {
        0 => (start..end, Vec::new()),
        1 => (start..start, vec![rng.u8(..)]),
        2 => (start..bytes.len(), Vec::new()),
        3 | 4 => (start..start, bytes[start..end].repeat(copies)),
        _ => (start..start, pick(rng, tokens).repeat(copies).into_bytes()),
    };
    bytes.splice(range, replacement);
}

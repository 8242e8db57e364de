//! The costatus binary.

fn main() {}

//! rocprof-sys-instrument.

fn main() {}

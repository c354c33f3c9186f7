//! rocprof-sys-runtime.

fn main() {}

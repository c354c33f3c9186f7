//! rocprof-sys-report.

fn main() {}

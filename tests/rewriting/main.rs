//! Tests of the rewritten file that need more than a program with a header in `testdata/`.

mod coverage;
mod debuggers;
mod files;
mod refusals;
mod run_paths;

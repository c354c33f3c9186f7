//! The formats that pass between the rewriter, the runtime and the report.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.

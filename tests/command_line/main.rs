//! `rocprof-sys-instrument`, as its users call it.

mod bad_input;
mod libraries;
mod messages;
mod names;
mod outputs;
mod reports;
mod running;
mod sample;
mod selection;

//! What `rocprof-sys-avail` does with AMD's GPUs: it lists them, checks them, and reads their metrics
//! for the runtime.

mod check;
mod feed;
mod inventory;
mod library;
mod smi;

use std::ffi::OsString;

pub(crate) use self::check::check;
pub(crate) use self::inventory::{Gpu, Inventory};

/// The exit status, if the command was started by another part of rocprof-sys, for a job of its own.
pub(crate) fn run_internal(arguments: &[OsString]) -> Option<u8> {
    let words: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    match words.get(1)?.as_str() {
        feed::FLAG => Some(feed::run(&words[2..]).map_or(2, |()| 0)),
        check::work::FLAG => Some(check::work::run()),
        _ => None,
    }
}

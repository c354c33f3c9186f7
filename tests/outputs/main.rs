//! What `rocprof-sys-report` makes of recordings. Most are scripted, so that every time is known.

mod command_line;
mod damage;
mod profile;
mod samples;
mod script;
mod trace;

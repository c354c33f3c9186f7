//! The critical path, of generated recordings and of programs whose answer is known.

mod generated;
mod known;
mod recorded;

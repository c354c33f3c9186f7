//! The libraries that make one process parallel, as the runtime records them.

mod numa;
mod threads;

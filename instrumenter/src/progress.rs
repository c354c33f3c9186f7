//! The progress bar, which only a terminal gets and only once the work has proved long.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rocprof_sys_symbols::printable;

use crate::console::{Console, PREFIX};

const QUIET_TIME: Duration = Duration::from_millis(250);
/// Past this size the survey alone takes long enough to need a sign of life.
const LARGE_FILE: usize = 8 << 20;

/// Cleared from the screen when it is dropped.
pub struct Progress {
    bar: Option<ProgressBar>,
    started: Instant,
}

impl Progress {
    pub fn start(console: &Console, file_name: &str, file_size: usize) -> Self {
        let bar = console.shows_progress().then(|| {
            let style = ProgressStyle::with_template("{prefix} {msg} [{bar:30}] {percent}%");
            let style = style.expect("the template is valid").progress_chars("=> ");
            ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden())
                .with_style(style)
                .with_prefix(format!("{PREFIX} {}:", printable(file_name)))
                .with_message("reading")
        });
        if let Some(bar) = bar.as_ref().filter(|_| file_size >= LARGE_FILE) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.tick();
        }
        Self { bar, started: Instant::now() }
    }

    pub fn advance(&self, done: usize, total: usize) {
        let Some(bar) = &self.bar else { return };
        if bar.is_hidden() && self.started.elapsed() >= QUIET_TIME {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(if done < total { "rewriting" } else { "writing" });
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn pause<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

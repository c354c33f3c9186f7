//! Folds the part of each call that lies between two times.

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording, Stretch};

use super::fold::Fold;
use super::{Shape, Tree};

/// Each stretch comes with the index of its thread, and has all of that thread's events in `bounds`.
pub fn fold_between(
    recording: &Recording,
    stretches: &[(u32, Stretch)],
    (from, to): (u64, u64),
    most_paths: usize,
) -> Tree {
    let fold = Fold::new(Shape::Paths(most_paths));
    let mut clip = Clip { fold, from, to, phase: Phase::Before, open: Vec::new() };
    for (thread, stretch) in stretches {
        clip.phase = Phase::Before;
        clip.open.clear();
        clip.fold.begin_stretch(*thread);
        let time = recording.replay_stretch(stretch, &mut clip);
        // What is still open goes on past the window.
        clip.reach(u64::MAX);
        clip.fold.end_stretch(time);
    }
    Tree::merged(vec![clip.fold.tree])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Before,
    Inside,
    After,
}

struct Clip<'a> {
    fold: Fold<'a>,
    from: u64,
    to: u64,
    phase: Phase,
    open: Vec<SiteId>,
}

impl Clip<'_> {
    /// Opens and closes the calls at the edges of the window, if `time` lies past them.
    fn reach(&mut self, time: u64) {
        if self.phase == Phase::Before && time > self.from {
            self.phase = Phase::Inside;
            for &site in &self.open {
                self.fold.open(site, self.from, self.from.cast_signed(), Entry::Called);
            }
        }
        if self.phase == Phase::Inside && time >= self.to {
            self.phase = Phase::After;
            for _ in &self.open {
                self.fold.close(self.to.cast_signed(), Exit::Returned);
            }
        }
    }
}

impl Observer for Clip<'_> {
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        self.reach(time);
        self.open.push(site);
        if self.phase == Phase::Inside {
            self.fold.enter(site, time.max(self.from), how);
        }
    }

    fn leave(&mut self, time: u64, how: Exit) {
        self.reach(time);
        self.open.pop();
        if self.phase == Phase::Inside {
            self.fold.leave(time, how);
        }
    }

    fn fact(&mut self, fact: Fact) {
        if self.phase == Phase::Inside {
            self.fold.fact(fact);
        }
    }
}

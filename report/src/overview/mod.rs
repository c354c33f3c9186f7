//! A whole run in one place: one call tree and one table of functions for all of its processes.
//!
//! Each process is made into a [`Reading`], side by side with others, and those are added in order.

mod events;
mod idle;
mod reading;
mod sampled;
mod uneven;

use std::cmp::Reverse;
use std::collections::BTreeSet;

pub use self::events::{Event, Events};
use self::idle::Idle;
pub use self::reading::{Part, Reading, Scope, takes_all};
use crate::labels::{Label, LabelId};
use crate::profile::job::labels::SharedLabels;
use crate::profile::job::notes::Notes;
use crate::profile::job::spread::Spread;
use crate::tree::{Node, Tree};
use crate::wording::counted;

/// Where times come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Calls,
    Samples,
    Devices,
}

impl Source {
    pub const ALL: [Self; 3] = [Self::Calls, Self::Samples, Self::Devices];

    pub fn name(self) -> &'static str {
        ["calls", "samples", "devices"][self as usize]
    }

    /// The devices themselves are no functions.
    pub fn has_as_function(self, node: &Node) -> bool {
        node.is_call() && (self != Self::Devices || node.depth > 1)
    }
}

#[derive(Default)]
pub struct Overview {
    /// That of the first part.
    pub command: String,
    pub parts: Vec<Part>,
    pub labels: SharedLabels,
    /// By source.
    pub views: [View; 3],
    /// By source.
    idle: [Idle; 3],
    of_ranks: Notes,
    /// Each with the name of its program.
    of_others: Vec<(String, String)>,
}

/// What one source shows.
#[derive(Default)]
pub struct View {
    /// Its keys are labels, its times are nanoseconds, and all threads are one. That of the devices
    /// has those at depth 1.
    pub tree: Tree,
    /// By label until [`Overview::finish`], and then those with the most self time first.
    pub functions: Vec<Function>,
}

#[derive(Clone, Default)]
pub struct Function {
    pub label: LabelId,
    /// Or the samples that it is in.
    pub calls: u64,
    /// A recursive call is within the time of the outermost.
    pub total_ns: u64,
    /// Its self time in nanoseconds, over the parts.
    pub own: Spread,
    /// How many have it.
    pub parts: u32,
}

impl Overview {
    pub fn add(&mut self, reading: Reading) {
        let Reading { mut part, command, labels, trees, idle, notes, most_paths } = reading;
        let place = self.parts.len();
        if place == 0 {
            self.command = command;
        }
        let ids = Vec::from_iter(labels.iter().map(|label| self.labels.id_of(label)));
        let has_same_ids = ids.iter().copied().eq(0..ids.len() as LabelId);
        for ((view, tree), own_ns) in self.views.iter_mut().zip(trees).zip(&mut part.own_ns) {
            for (label, ns) in own_ns {
                *label = ids[*label as usize];
                let length = view.functions.len().max(*label as usize + 1);
                view.functions.resize(length, Function::default());
                let function = &mut view.functions[*label as usize];
                function.own.add(place, *ns as f64);
                function.parts += 1;
            }
            let tree = if has_same_ids { tree } else { tree.with_keys(|key| ids[key as usize]) };
            match place {
                0 => view.tree = tree,
                _ => view.tree.add(tree, most_paths),
            }
        }
        self.idle.iter_mut().zip(&idle).for_each(|(all, own)| all.add(own));
        let rank = part.rank;
        self.parts.push(part);
        notes.iter().for_each(|note| self.note(rank, note));
    }

    /// Ranks come in order. A note without a rank is on the part that was added last.
    pub fn note(&mut self, rank: Option<u32>, note: &str) {
        let name = self.parts.last().map_or("", |part| &part.name);
        match rank {
            Some(rank) => self.of_ranks.add(rank, note),
            None if self.of_others.iter().any(|known| known.0 == name && known.1 == note) => {}
            None => self.of_others.push((name.into(), note.into())),
        }
    }

    pub fn finish(&mut self) {
        let labels = &self.labels.all;
        for (View { tree, functions }, source) in self.views.iter_mut().zip(Source::ALL) {
            let recursions = tree.recursions(labels.len(), |node| node.key as usize);
            let nodes = tree.nodes.iter().zip(recursions);
            for (node, is_recursion) in nodes.filter(|(node, _)| source.has_as_function(node)) {
                let function = &mut functions[node.key as usize];
                if !is_recursion {
                    let ns = node.stats.sum.max(0).cast_unsigned();
                    function.total_ns = function.total_ns.saturating_add(ns);
                }
                if !is_recursion || source != Source::Samples {
                    function.calls += node.stats.count;
                }
            }
            for (function, label) in functions.iter_mut().zip(0..) {
                function.label = label;
                function.own.fill_up_to(self.parts.len());
            }
            functions.retain(|function| function.parts > 0);
            functions
                .sort_by_key(|it| (Reverse(it.own.sum as u64), &labels[it.label as usize].name));
        }
    }

    pub fn view(&self, source: Source) -> &View {
        &self.views[source as usize]
    }

    pub fn label(&self, id: LabelId) -> &Label {
        &self.labels.all[id as usize]
    }

    /// The samples, if there are some and no function of the program's own was recorded.
    pub fn best_source(&self) -> Source {
        // Every process has one call, with the name of its program.
        let has_own_calls =
            self.parts.iter().any(|part| part.is_rewritten && part.events.count(Event::Call) > 1);
        let has_samples = self.events().count(Event::Sample) > 0;
        if has_samples && !has_own_calls { Source::Samples } else { Source::Calls }
    }

    /// A figure, over all parts.
    pub fn sum(&self, figure: impl Fn(&Part) -> u64) -> u64 {
        self.parts.iter().map(figure).fold(0, u64::saturating_add)
    }

    pub fn events(&self) -> Events {
        Events::sum(self.parts.iter().map(|part| part.events))
    }

    /// One that executes another program has a part for each.
    pub fn processes(&self) -> usize {
        BTreeSet::from_iter(self.parts.iter().map(Part::process)).len()
    }

    pub fn samples_real_time(&self) -> bool {
        self.parts.iter().any(|part| part.samples_real_time)
    }

    /// Such as `app (4 ranks)`.
    pub fn title(&self) -> String {
        let name = self.parts.first().map_or("nothing", |part| &part.name);
        let ranks = self.parts.iter().filter(|part| part.rank.is_some()).count();
        let processes = self.processes();
        match (ranks, processes.saturating_sub(ranks)) {
            (0, 0 | 1) => name.into(),
            (0, _) => format!("{name} ({processes} processes)"),
            (_, 0) => format!("{name} ({})", counted(ranks as u64, "rank")),
            _ => format!("{name} ({}, {processes} processes)", counted(ranks as u64, "rank")),
        }
    }

    pub fn note_on_idle_time(&self, source: Source) -> Option<String> {
        self.idle[source as usize].note(source)
    }

    pub fn notes(&self) -> Vec<String> {
        let is_thinned = |view: &View| view.tree.nodes.iter().any(|node| node.is_left_out());
        let thinned = self.views.iter().any(is_thinned).then(|| {
            "The run has too many call paths, so the deepest are left out. Calls and self times are \
             exact; the total of a recursive function can be too high."
                .to_owned()
        });
        let of_others = self.of_others.iter().map(|(name, note)| match self.parts.len() {
            1 => note.clone(),
            _ => format!("{name}: {note}"),
        });
        let idle = Source::ALL.into_iter().filter_map(|source| self.note_on_idle_time(source));
        idle.chain(self.of_ranks.lines()).chain(of_others).chain(thinned).collect()
    }
}

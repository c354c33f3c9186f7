//! When each site was muted.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::packer::Watcher;
use crate::probe::SiteId;
use crate::records::Muting;

/// The spans of time in which sites were muted. As a [`Watcher`] it serves to pack slots later.
#[derive(Debug, Default)]
pub struct MutingHistory {
    spans: BTreeMap<SiteId, Vec<Range<u64>>>,
}

impl MutingHistory {
    /// A history in which nothing was muted.
    pub const fn new() -> Self {
        Self { spans: BTreeMap::new() }
    }

    /// Adds a change that is later than all others of its site.
    pub fn add(&mut self, change: &Muting) {
        let spans = self.spans.entry(change.site).or_default();
        match spans.last_mut().filter(|span| span.end == u64::MAX) {
            Some(span) if !change.muted => span.end = change.time,
            None if change.muted => spans.push(change.time..u64::MAX),
            _ => {}
        }
    }

    /// The spans of a site, in order. One that never ended ends at `u64::MAX`.
    pub fn spans(&self, site: SiteId) -> &[Range<u64>] {
        self.spans.get(&site).map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Muting> for MutingHistory {
    fn from_iter<I: IntoIterator<Item = Muting>>(changes: I) -> Self {
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|change| change.time);
        let mut history = Self::new();
        changes.iter().for_each(|change| history.add(change));
        history
    }
}

impl Watcher for MutingHistory {
    fn uses(&mut self, _site: SiteId) {}

    fn muted_after(&mut self, site: SiteId, start: u64) -> Option<u64> {
        let spans = self.spans(site);
        Some(spans.get(spans.partition_point(|span| span.end <= start))?.start.max(start))
    }
}

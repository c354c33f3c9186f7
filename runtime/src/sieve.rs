//! What the packer leaves out on the user's behalf: all but every Nth call, and what lies past the
//! end of a window.
//!
//! It is a [`Watcher`] around the usual one, so a run that asks for none of this runs none of it.

use rocprof_sys_recording::probe::{Kind, SiteId, Slot};
use rocprof_sys_recording::{Packer, Watcher};
use rocprof_sys_settings::Settings;

use crate::api::switches;
use crate::{modules, windows};

/// The state of one thread.
pub(crate) struct Sieve {
    interval: u32,
    /// For each site, the calls to leave out before the next that is kept.
    to_skip: Vec<u32>,
    is_stopped: bool,
}

impl Sieve {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            interval: settings.instrumentation_interval.get(),
            to_skip: Vec::new(),
            is_stopped: false,
        }
    }

    /// As [`Packer::pack`].
    pub(crate) fn pack<'a>(
        &mut self,
        packer: &'a mut Packer,
        slots: &[Slot],
        watcher: &mut impl Watcher,
    ) -> &'a [u8] {
        if switches::has_ever_stopped() {
            self.show_calls_while_stopped(slots, watcher);
        }
        if self.interval == 1 && !windows::has_ever_closed() {
            return packer.pack(slots, watcher);
        }
        packer.pack(slots, &mut Sifting { sieve: self, inner: watcher })
    }

    /// The packer drops these, but they cost as much as any, so muting has to learn of them. Calls
    /// that call nothing are enough: once those are muted, their callers are such calls.
    fn show_calls_while_stopped(&mut self, slots: &[Slot], watcher: &mut impl Watcher) {
        let mut before = Slot::default();
        for &slot in slots {
            match Kind::of(slot.tag) {
                Some(Kind::Pause) => self.is_stopped = true,
                Some(Kind::Unpause) => self.is_stopped = false,
                Some(kind) if !kind.has_time() => continue,
                Some(Kind::Leave)
                    if self.is_stopped && before.tag == Kind::Enter.tag(slot.site()) =>
                {
                    watcher.returned(slot.site(), slot.time.saturating_sub(before.time));
                }
                _ => {}
            }
            before = slot;
        }
    }
}

struct Sifting<'a, W> {
    sieve: &'a mut Sieve,
    inner: &'a mut W,
}

impl<W: Watcher> Watcher for Sifting<'_, W> {
    fn uses(&mut self, site: SiteId) {
        self.inner.uses(site);
    }

    fn admits(&mut self, site: SiteId) -> bool {
        let Sieve { interval, to_skip, .. } = self.sieve;
        to_skip.resize(to_skip.len().max(site as usize + 1), 0);
        let to_skip = &mut to_skip[site as usize];
        let is_due = *to_skip == 0;
        // Every call of a wrapped function is kept.
        let is_code = || *interval > 1 && modules::of_site(site).is_some();
        *to_skip = if is_due { (*interval - 1) * u32::from(is_code()) } else { *to_skip - 1 };
        is_due && self.inner.admits(site)
    }

    fn returned(&mut self, site: SiteId, ticks: u64) {
        self.inner.returned(site, ticks);
    }

    fn muted_after(&mut self, site: SiteId, start: u64) -> Option<u64> {
        [self.inner.muted_after(site, start), windows::closed_after(start)]
            .into_iter()
            .flatten()
            .min()
    }
}

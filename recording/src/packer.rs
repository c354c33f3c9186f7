//! Turns the raw slots of one thread into blocks of well-nested events.
//!
//! This file has the path that plain calls and returns take. [`repair`] has everything else.

mod facts;
mod repair;

use crate::block::{self, HEADER_LENGTH, Header};
use crate::events::{
    self, CALL_NEAR, CALL_RECENT, Carried, NEAR_SITES, Open, RECENT_SITES, STEP_LIMIT,
};
use crate::facts::{Recent, Stored};
use crate::probe::{KIND_BITS, Kind, SiteId, Slot, frame_of};
use crate::wire::Field;

/// A callee's frame lies less than this far below its caller's (128 MiB), or needs a closer look.
const LARGEST_PLAIN_FRAME: u32 = 1 << 24;
/// The most slots that the plain path takes at once, and so the room that it needs.
const BATCH: usize = 256;
/// A power of two, so that a mask can stand in for each check of bounds.
const BATCH_ROOM: usize = (BATCH * Stored::LONGEST_OF_A_SLOT).next_power_of_two();
/// Up to this many open calls, every block lists them.
const ALWAYS_LISTED_DEPTH: usize = 256;

/// Looks on while a [`Packer`] works.
pub trait Watcher {
    /// The block refers to `site`. This comes at least once for each site of each block.
    fn uses(&mut self, site: SiteId);

    /// False promises that the three methods below are as they stand here, so they may be skipped.
    #[inline]
    fn follows_calls(&self) -> bool {
        true
    }

    /// Whether this call of a function, or run of a loop, is kept.
    #[inline]
    fn admits(&mut self, _site: SiteId) -> bool {
        true
    }

    /// One that was kept ended, in whatever way, after `ticks`.
    #[inline]
    fn returned(&mut self, _site: SiteId, _ticks: u64) {}

    /// The first moment from `start` on at which `site` was muted. The end of a call that was open
    /// then is not recorded.
    #[inline]
    fn muted_after(&mut self, _site: SiteId, _start: u64) -> Option<u64> {
        None
    }
}

/// A [`Watcher`] that does nothing.
#[derive(Debug)]
pub struct Unwatched;

impl Watcher for Unwatched {
    fn uses(&mut self, _site: SiteId) {}

    fn follows_calls(&self) -> bool {
        false
    }
}

/// The addresses of the stack that a thread began on. They tell it from the stacks of fibers and
/// signal handlers, whose frames have no order with its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OwnStack {
    /// The lowest address that it can grow to.
    pub low: u64,
    /// An address above all of its frames.
    pub high: u64,
}

/// The state of one thread's packing. It allocates only while its blocks or its stack grow.
#[derive(Debug)]
pub struct Packer {
    thread: u32,
    sequence: u64,
    own_stack: OwnStack,
    now: u64,
    paused: bool,
    /// The start of a fact whose last slot is yet to come.
    fact_prefix: Option<Slot>,
    /// The open calls are `open[1..=depth]`. Before them is a parent for all; after them is room.
    open: Vec<Open>,
    depth: usize,
    open_regions: usize,
    recent: [SiteId; RECENT_SITES],
    recent_facts: Box<Recent>,
    batch_bytes: Box<[u8; BATCH_ROOM + Stored::ROOM]>,
    /// The sites of a batch that were not recent.
    batch_sites: [SiteId; BATCH],
    /// Calls that a repair has ended, with their ticks, until the watcher is told.
    ended: Vec<(SiteId, u64)>,
    bytes: Vec<u8>,
    bytes_since_listing: usize,
}

impl Packer {
    /// A packer for the thread with this index, whose events come at or after `start`.
    pub fn new(thread: u32, own_stack: OwnStack, start: u64) -> Self {
        Self::resume(thread, own_stack, 0, start, &[], Carried::default())
    }

    pub(crate) fn resume(
        thread: u32,
        own_stack: OwnStack,
        sequence: u64,
        now: u64,
        calls: &[Open],
        Carried { paused, fact_prefix }: Carried,
    ) -> Self {
        let root = Open { frame: frame_of(own_stack.high), ..Open::default() };
        Self {
            thread,
            sequence,
            own_stack,
            now,
            paused,
            fact_prefix,
            open: [&[root], calls].concat(),
            depth: calls.len(),
            open_regions: calls.iter().filter(|call| call.is_region()).count(),
            recent: [SiteId::MAX; RECENT_SITES],
            recent_facts: Box::default(),
            batch_bytes: Box::new([0; _]),
            batch_sites: [0; _],
            ended: Vec::new(),
            bytes: Vec::new(),
            bytes_since_listing: 0,
        }
    }

    /// The sequence number of the next block.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }

    /// The time of the latest event.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The sites that are open, outermost first, each with its start.
    pub fn open_sites(&self) -> impl Iterator<Item = (SiteId, u64)> {
        self.open[1..=self.depth].iter().map(|call| (call.site(), call.start))
    }

    /// Packs `slots` into the thread's next block. Slots that were never committed are skipped.
    pub fn pack(&mut self, slots: &[Slot], watcher: &mut impl Watcher) -> &[u8] {
        let header = self.begin_block(watcher);
        let mut rest = slots;
        while !rest.is_empty() {
            let batch = &rest[..rest.len().min(BATCH)];
            // Regions and loops often come in runs, as those of OpenMP do.
            let is_named = matches!(
                Kind::of(batch[0].tag),
                Some(Kind::RegionBegin | Kind::RegionEnd | Kind::LoopEnter | Kind::LoopLeave)
            );
            let mut taken = match (self.paused || is_named, watcher.follows_calls()) {
                (true, _) => 0,
                (false, true) => self.pack_plain::<true>(batch, watcher),
                (false, false) => self.pack_plain::<false>(batch, watcher),
            };
            if taken < batch.len() {
                taken += self.pack_any(&rest[taken..], watcher);
                self.report_ended(watcher);
            }
            rest = &rest[taken..];
        }
        self.leave_muted(None, watcher);
        self.report_ended(watcher);
        self.end_block(header)
    }

    #[inline]
    fn report_ended(&mut self, watcher: &mut impl Watcher) {
        self.ended.iter().for_each(|&(site, ticks)| watcher.returned(site, ticks));
        self.ended.clear();
    }

    fn begin_block(&mut self, watcher: &mut impl Watcher) -> Header {
        self.bytes.clear();
        self.bytes.resize(HEADER_LENGTH, 0);
        self.recent = [SiteId::MAX; RECENT_SITES];
        *self.recent_facts = Recent::default();
        // Listing a very deep stack in every block would make the recording grow as its square.
        let listed =
            self.depth <= ALWAYS_LISTED_DEPTH || self.depth * 16 <= self.bytes_since_listing;
        if listed {
            let calls = &self.open[1..=self.depth];
            calls.iter().for_each(|call| watcher.uses(call.site()));
            events::put_open(calls, &mut self.bytes);
            self.bytes_since_listing = 0;
        }
        Header {
            kind: block::EVENTS,
            flags: if listed { block::SELF_CONTAINED } else { 0 },
            thread: self.thread,
            sequence: self.sequence,
            time: self.now,
            ..Header::default()
        }
    }

    fn end_block(&mut self, header: Header) -> &[u8] {
        self.bytes.push(events::STOP);
        let calls = &self.open[1..=self.depth];
        let older = calls.partition_point(|call| call.start < header.time);
        (older as u64).put(&mut self.bytes);
        events::put_open(&calls[older..], &mut self.bytes);
        Carried { paused: self.paused, fact_prefix: self.fact_prefix }.put(&mut self.bytes);
        header.seal(&mut self.bytes);
        self.sequence += 1;
        self.bytes_since_listing += self.bytes.len();
        &self.bytes
    }

    /// Packs calls, returns and facts that need no repair, up to the first slot that is anything else.
    /// Gives the number of slots taken.
    ///
    /// Unless the watcher `FOLLOWS` calls, the loop calls nothing, and its state stays in registers.
    #[inline(never)]
    fn pack_plain<const FOLLOWS: bool>(
        &mut self,
        batch: &[Slot],
        watcher: &mut impl Watcher,
    ) -> usize {
        if self.open.len() <= self.depth + BATCH {
            self.open.resize(2 * self.depth + BATCH + 1, Open::default());
        }
        let open = &mut self.open[..];
        let (mut now, mut depth) = (self.now, self.depth);
        let packed = &mut *self.batch_bytes;
        let mut length = 0;
        let mut used_count = 0;

        let mut rest = batch;
        while let [slot, later @ ..] = rest {
            let mut put = |bytes: u32, count: usize| {
                packed[length % BATCH_ROOM..][..4].copy_from_slice(&bytes.to_le_bytes());
                length += count;
            };
            let ticks = slot.time.wrapping_sub(now);
            let (top, site) = (&open[depth], slot.site());
            if slot.tag % (1 << KIND_BITS) != Kind::Enter as u32 {
                if slot.tag % (1 << KIND_BITS) != Kind::Leave as u32 {
                    std::hint::cold_path();
                    let Some((fact, later)) = facts::plain_fact(rest) else { break };
                    if self.fact_prefix.is_some()
                        || FOLLOWS && watcher.muted_after(top.site(), top.start).is_some()
                    {
                        break;
                    }
                    let room = packed[length % BATCH_ROOM..].first_chunk_mut();
                    length += self.recent_facts.put(fact, room.expect("there is room"));
                    rest = later;
                    continue;
                }
                if ticks >= STEP_LIMIT || slot.tag != top.closing_tag || slot.frame != top.frame {
                    break;
                }
                let (bytes, count) = step(ticks as u32);
                put(bytes, count);
                if FOLLOWS {
                    watcher.returned(site, slot.time - top.start);
                }
                (depth, now, rest) = (depth - 1, slot.time, later);
                continue;
            }

            let distance = top.frame.wrapping_sub(slot.frame);
            if ticks >= STEP_LIMIT
                || distance.wrapping_sub(1) >= LARGEST_PLAIN_FRAME
                || site >= NEAR_SITES
            {
                break;
            }
            if FOLLOWS && depth > 0 && watcher.muted_after(top.site(), top.start).is_some() {
                break;
            }
            rest = later;
            if FOLLOWS && !watcher.admits(site) {
                continue;
            }
            let (bytes, count) = step(ticks as u32);
            let place = site as usize % RECENT_SITES;
            if self.recent[place] == site {
                put(u32::from(CALL_RECENT) | place as u32 | bytes << 8, 1 + count);
            } else {
                (self.recent[place], self.batch_sites[used_count % BATCH]) = (site, site);
                used_count += 1;
                put(u32::from(CALL_NEAR) | site >> 16 | (site & 0xffff) << 8, 3);
                put(bytes, count);
            }
            now = slot.time;

            // Most calls make none themselves, and need no place on the stack.
            let closing_tag = slot.tag + (Kind::Leave as u32 - Kind::Enter as u32);
            if let [next, later @ ..] = rest
                && (next.tag, next.frame) == (closing_tag, slot.frame)
                && let ticks @ ..STEP_LIMIT = next.time.wrapping_sub(now)
            {
                let (bytes, count) = step(ticks as u32);
                put(bytes, count);
                if FOLLOWS {
                    watcher.returned(site, ticks);
                }
                (now, rest) = (next.time, later);
            } else {
                depth += 1;
                open[depth] = Open { start: now, frame: slot.frame, closing_tag };
            }
        }
        self.batch_sites[..used_count].iter().for_each(|&site| watcher.uses(site));
        self.bytes.extend_from_slice(&packed[..length]);
        (self.now, self.depth) = (now, depth);
        batch.len() - rest.len()
    }
}

/// The bytes of a step of `ticks`, first byte lowest, and their number.
///
/// A branch, so that the place of the next byte does not wait for this time to be loaded. Where it is
/// mispredicted, the step is long, and the program has spent more than that costs.
#[inline(always)]
fn step(ticks: u32) -> (u32, usize) {
    if ticks < 0x80 {
        return (ticks, 1);
    }
    std::hint::cold_path();
    // Without this the compiler takes the branch out again.
    (u32::from((std::hint::black_box(ticks) as u16 | 0x8000).swap_bytes()), 2)
}

#[cfg(test)]
mod tests;

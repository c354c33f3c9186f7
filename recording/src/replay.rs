//! Replays the events of a thread.

use std::ops::Range;

use crate::block::SELF_CONTAINED;
use crate::events::{self, Carried, Entry, Exit, Open, RECENT_SITES, Value};
use crate::facts::{self, Fact};
use crate::leaves::Leaves;
use crate::packer::{OwnStack, Packer};
use crate::probe::{SiteId, ValueType};
use crate::reader::{Recording, Stored};
use crate::wire::Field;

/// Takes the events of one thread, in order and well nested. Times are ticks and never go back,
/// but for those of [`Entry::Earlier`].
pub trait Observer {
    /// A call, loop or region opens inside the innermost open one.
    fn enter(&mut self, site: SiteId, time: u64, how: Entry);

    /// The innermost open one closes.
    fn leave(&mut self, time: u64, how: Exit);

    /// A call with nothing inside it, which returns. Many calls are, and need no stack.
    #[inline(always)]
    fn leaf(&mut self, site: SiteId, start: u64, end: u64) {
        self.enter(site, start, Entry::Called);
        self.leave(end, Exit::Returned);
    }

    /// Very short such calls of one site, one after another, as a loop makes them.
    #[inline]
    fn leaves(&mut self, site: SiteId, leaves: Leaves<'_>) {
        leaves.times().for_each(|(start, end)| self.leaf(site, start, end));
    }

    /// The replay begins at `time`. This comes first, before those that are open already.
    fn begin(&mut self, _time: u64) {}

    /// A value of the innermost open call, loop or region.
    fn value(&mut self, _key: SiteId, _value: Value<'_>) {}

    /// What the innermost open call did, unless its own is missing; see [`facts`].
    fn fact(&mut self, _fact: Fact) {}

    /// A named instant.
    fn mark(&mut self, _site: SiteId, _time: u64) {}

    /// The program ended a region that was not open.
    fn stray_end(&mut self, _site: SiteId, _time: u64) {}

    /// The events between two times are missing: they were overwritten, discarded or damaged.
    /// What ended in between has just been left as unfinished; what began is entered next.
    fn gap(&mut self, _from: u64, _to: u64) {}
}

/// Consecutive blocks of one thread, which can be replayed by themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stretch {
    thread: u32,
    blocks: Range<usize>,
}

fn is_self_contained(stored: &Stored) -> bool {
    stored.block.header.flags & SELF_CONTAINED != 0
}

impl Recording {
    /// Replays all of a thread, and gives the time at which it was last seen. What is open at the
    /// end is left as unfinished: at the end of the process, or else at the thread's last event.
    pub fn replay(&self, thread: u32, observer: &mut impl Observer) -> u64 {
        let blocks = 0..self.blocks_of(thread).len();
        self.replay_stretch(&Stretch { thread, blocks }, observer)
    }

    /// Divides a thread into stretches of about `bytes` each, to be replayed side by side.
    pub fn stretches(&self, thread: u32, bytes: u64) -> Vec<Stretch> {
        let blocks = self.blocks_of(thread);
        let (mut stretches, mut start, mut length) = (Vec::new(), 0, 0);
        for (index, stored) in blocks.iter().enumerate() {
            if length >= bytes.max(1) && is_self_contained(stored) {
                stretches.push(Stretch { thread, blocks: start..index });
                (start, length) = (index, 0);
            }
            length += stored.block.header.block_length();
        }
        stretches.push(Stretch { thread, blocks: start..blocks.len() });
        stretches
    }

    /// The shortest stretch of a thread that holds all of its events from `from` to `to`.
    pub fn stretch_between(&self, thread: u32, from: u64, to: u64) -> Stretch {
        let blocks = self.blocks_of(thread);
        let before = blocks.partition_point(|stored| stored.block.header.time < from);
        let start = blocks[..before].iter().rposition(is_self_contained).unwrap_or(0);
        let end = blocks.partition_point(|stored| stored.block.header.time <= to);
        Stretch { thread, blocks: start..end.max(start) }
    }

    /// Replays a stretch, and gives the time at which it ends. Calls that go on after it are not
    /// left, so that of all stretches exactly one leaves each call.
    pub fn replay_stretch(&self, stretch: &Stretch, observer: &mut impl Observer) -> u64 {
        let mut replay = Replay { now: self.process().start, ..Replay::default() };
        let (blocks, mut buffer) = (self.blocks_of(stretch.thread), Vec::new());
        let mut missed_the_start = stretch.blocks.start == 0;
        for (index, stored) in blocks.iter().enumerate().skip(stretch.blocks.start) {
            let is_past_the_end = index >= stretch.blocks.end;
            if is_past_the_end && (!replay.has_begun || replay.leads_to(stored)) {
                // If this block is intact, the next stretch takes over where this one stands.
                if !replay.has_begun || self.payload(stored, &mut buffer).is_some() {
                    return replay.now;
                }
            }
            let Some(mut payload) = self.payload(stored, &mut buffer) else {
                self.note_damage(stored.block.damage());
                continue;
            };
            missed_the_start &= stored.block.header.sequence != 0;
            if replay.join(stored, &mut payload, missed_the_start, is_past_the_end, observer) {
                if is_past_the_end {
                    return replay.now;
                }
                missed_the_start = false;
                if replay.block(payload, observer).is_none() {
                    self.note_damage(stored.block.damage());
                    replay.abandon(observer);
                }
            }
        }
        if replay.depth > 0 {
            replay.now = self.end().map_or(0, |end| end.time).max(replay.now);
            replay.abandon(observer);
        }
        replay.now
    }

    /// A packer that goes on where the recording of a thread stops, for slots that the process did
    /// not pack any more. Its blocks are for [`Recording::add_blocks`].
    pub fn resume_packer(&self, thread: u32, own_stack: OwnStack) -> Packer {
        struct Nobody;
        impl Observer for Nobody {
            fn enter(&mut self, _: SiteId, _: u64, _: Entry) {}
            fn leave(&mut self, _: u64, _: Exit) {}
        }
        let blocks = self.blocks_of(thread);
        let mut replay = Replay { now: self.process().start, ..Replay::default() };
        let mut buffer = Vec::new();
        for stored in &blocks[blocks.iter().rposition(is_self_contained).unwrap_or(0)..] {
            let Some(mut payload) = self.payload(stored, &mut buffer) else { continue };
            if replay.join(stored, &mut payload, false, false, &mut Nobody)
                && replay.block(payload, &mut Nobody).is_none()
            {
                replay.abandon(&mut Nobody);
            }
        }
        let sequence = blocks.last().map_or(0, |last| last.block.header.sequence.wrapping_add(1));
        Packer::resume(thread, own_stack, sequence, replay.now, &replay.open, replay.carried)
    }
}

#[derive(Default)]
struct Replay {
    has_begun: bool,
    next_sequence: Option<u64>,
    now: u64,
    depth: usize,
    /// What is open between blocks.
    open: Vec<Open>,
    carried: Carried,
    text: Vec<u8>,
}

impl Replay {
    fn leads_to(&self, stored: &Stored) -> bool {
        self.next_sequence == Some(stored.block.header.sequence)
    }

    /// Brings the observer to the start of a block; false if that cannot be done.
    fn join(
        &mut self,
        stored: &Stored,
        payload: &mut &[u8],
        missed_the_start: bool,
        only_leave: bool,
        observer: &mut impl Observer,
    ) -> bool {
        let header = &stored.block.header;
        let mut listed = Vec::new();
        let has_list = is_self_contained(stored);
        if has_list && events::take_open(payload, &mut listed).is_none() {
            return false;
        }
        if !self.leads_to(stored) {
            if !has_list {
                return false;
            }
            if !self.has_begun {
                observer.begin(header.time);
            }
            let same = self.open.iter().zip(&listed).take_while(|(old, new)| old == new).count();
            (same..self.depth).for_each(|_| observer.leave(self.now, Exit::Unfinished));
            if self.has_begun || missed_the_start {
                observer.gap(self.now, header.time);
            }
            if !only_leave {
                for call in &listed[same..] {
                    observer.enter(call.site(), call.start.min(header.time), Entry::Earlier);
                }
            }
            (self.depth, self.open) = (listed.len(), listed);
            self.text.clear();
        }
        self.now = if self.has_begun { self.now.max(header.time) } else { header.time };
        self.has_begun = true;
        self.next_sequence = header.sequence.checked_add(1);
        true
    }

    fn abandon(&mut self, observer: &mut impl Observer) {
        (0..self.depth).for_each(|_| observer.leave(self.now, Exit::Unfinished));
        (self.depth, self.next_sequence) = (0, None);
        self.open.clear();
    }

    /// Replays the events of a block; `None` if they are malformed.
    fn block(&mut self, mut bytes: &[u8], observer: &mut impl Observer) -> Option<()> {
        let mut recent = [0; RECENT_SITES];
        let mut recent_facts = facts::Recent::default();
        loop {
            self.plain_events(&mut bytes, &mut recent, observer)?;
            match *bytes.split_off_first()? {
                events::STOP => break,
                code @ (events::FACT | events::RECENT_FACT) => {
                    let stored = recent_facts.take(code, &mut bytes)?;
                    Fact::of(stored).into_iter().for_each(|fact| observer.fact(fact));
                }
                code => self.rare_event(code, &mut bytes, observer)?,
            }
        }
        self.open.truncate(u64::take(&mut bytes)? as usize);
        events::take_open(&mut bytes, &mut self.open)?;
        self.carried = Carried::take(&mut bytes)?;
        (self.open.len() == self.depth).then_some(())
    }

    /// Replays calls and returns, up to the first other event.
    #[inline(never)]
    fn plain_events(
        &mut self,
        bytes: &mut &[u8],
        recent: &mut [SiteId; RECENT_SITES],
        observer: &mut impl Observer,
    ) -> Option<()> {
        // Far below this, steps cannot overflow the time however long the block is.
        (self.now < 1 << 63).then_some(())?;
        let (mut now, mut depth, mut rest) = (self.now, self.depth, *bytes);
        // The last event is followed by four bytes or more, so five can always be read.
        while let Some(&[code, second, third, fourth, fifth]) = rest.first_chunk() {
            if code < events::CALL_RECENT {
                let Some(outer) = depth.checked_sub(1) else { break };
                let (ticks, length) = step(code, second);
                (now, depth, rest) = (now + ticks, outer, &rest[length..]);
                observer.leave(now, Exit::Returned);
                continue;
            }
            let (site, (ticks, length), prefix) = if code < events::CALL_NEAR {
                (recent[usize::from(code) % RECENT_SITES], step(second, third), 1)
            } else if code < events::ADVANCE {
                let site = SiteId::from_le_bytes([second, third, code & 0xf, 0]);
                recent[site as usize % RECENT_SITES] = site;
                (site, step(fourth, fifth), 3)
            } else {
                break;
            };
            (now, rest) = (now + ticks, &rest[prefix + length..]);
            let Some(&[code @ ..events::CALL_RECENT, second]) = rest.first_chunk() else {
                depth += 1;
                observer.enter(site, now, Entry::Called);
                continue;
            };
            let (start, (ticks, length)) = (now, step(code, second));
            (now, rest) = (now + ticks, &rest[length..]);
            observer.leaf(site, start, now);
            let place = site as usize % RECENT_SITES;
            // The next event calls the same site again, and this return took one byte.
            if second == events::CALL_RECENT | place as u8 && length == 1 {
                let (leaves, end) = Leaves::at_front_of(rest, now);
                (now, rest) = (end, &rest[leaves.length_in_bytes()..]);
                observer.leaves(recent[place], leaves);
            }
        }
        (self.now, self.depth, *bytes) = (now, depth, rest);
        Some(())
    }

    fn rare_event(
        &mut self,
        code: u8,
        bytes: &mut &[u8],
        observer: &mut impl Observer,
    ) -> Option<()> {
        match code {
            events::ADVANCE => self.now = self.now.checked_add(u64::take(bytes)?)?,
            events::CALL | events::CONTINUE => {
                let how = if code == events::CALL { Entry::Called } else { Entry::Continued };
                observer.enter(take_site(bytes)?, self.now, how);
                self.depth += 1;
            }
            events::UNWOUND => self.leave(Exit::Unwound, observer)?,
            events::CUT => self.leave(Exit::Cut, observer)?,
            events::UNFINISHED => self.leave(Exit::Unfinished, observer)?,
            events::MUTED => self.leave(Exit::Muted, observer)?,
            events::VALUE => self.value(take_site(bytes)?, Field::take(bytes)?, observer),
            events::MARK => observer.mark(take_site(bytes)?, self.now),
            events::STRAY_END => observer.stray_end(take_site(bytes)?, self.now),
            _ => return None,
        }
        Some(())
    }

    fn leave(&mut self, how: Exit, observer: &mut impl Observer) -> Option<()> {
        self.depth = self.depth.checked_sub(1)?;
        observer.leave(self.now, how);
        Some(())
    }

    fn value(&mut self, key: SiteId, (code, bits): (u32, u64), observer: &mut impl Observer) {
        let is = |value_type: ValueType| code == value_type as u32;
        if is(ValueType::Text) {
            let piece = bits.to_le_bytes();
            self.text.extend(piece.iter().take_while(|&&byte| byte != 0));
            if piece.contains(&0) {
                observer.value(key, Value::Text(&self.text));
                self.text.clear();
            }
        } else if is(ValueType::Signed) {
            observer.value(key, Value::Signed(bits as i64));
        } else if is(ValueType::Float) {
            observer.value(key, Value::Float(f64::from_bits(bits)));
        } else if is(ValueType::Pointer) {
            observer.value(key, Value::Pointer(bits));
        } else {
            observer.value(key, Value::Unsigned(bits));
        }
    }
}

fn take_site(bytes: &mut &[u8]) -> Option<SiteId> {
    SiteId::take(bytes).filter(|&site| site < crate::probe::MAX_SITES)
}

/// The ticks and the length of the step that begins with these bytes.
#[inline(always)]
fn step(first: u8, second: u8) -> (u64, usize) {
    // A branch, where it is foreseen, keeps the next event from waiting for this one's length.
    if first < 0x80 {
        (u64::from(first), 1)
    } else {
        (u64::from(u16::from_be_bytes([first & 0x3f, second])), 2)
    }
}

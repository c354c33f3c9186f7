//! Packs any slot, and keeps the events well nested when the program's control flow is not.
//!
//! A function is known by its site and frame together. One whose frame the stack pointer has passed
//! is gone, whatever took it: an exception, a `longjmp` or a switch of stacks. An exit that matches
//! nothing open is dropped, so no call is invented. Loops and regions are known by their site.

use super::{Packer, Watcher, step};
use crate::events::{self, Exit, NEAR_SITES, Open, RECENT_SITES, STEP_LIMIT};
use crate::probe::{Kind, SiteId, Slot, frame_of};
use crate::wire::Field;

/// A thread with this many open regions is not ending them; further ones are closed at once.
const MAX_OPEN_REGIONS: usize = 1 << 16;

impl Packer {
    /// Packs the first of `slots` or more, and gives the number taken.
    pub(super) fn pack_any(&mut self, slots: &[Slot], watcher: &mut impl Watcher) -> usize {
        let slot = &slots[0];
        let Some(kind) = Kind::of(slot.tag) else { return 1 };
        let site = slot.site();
        // A signal handler can come between a probe's slot and its reading of the clock.
        let time = slot.time.max(self.now);
        if kind.has_time() {
            self.leave_muted(Some(slot), watcher);
        }
        match kind {
            Kind::Enter => {
                self.unwind_to(slot.frame, time);
                if !self.paused && watcher.admits(site) {
                    self.begin(Kind::Leave.tag(site), slot.frame, time, watcher);
                }
            }
            Kind::Leave => self.leave(slot, time),
            Kind::Depart => {
                self.unwind_to(slot.frame, time);
                let mut calls = self.open[..=self.depth].iter();
                if let Some(&Open { frame, .. }) =
                    calls.rfind(|call| call.is_function()).filter(|call| call.site() == site)
                {
                    self.leave(&Slot::new(Kind::Leave, site, time, frame), time);
                }
            }
            Kind::Resume => self.unwind_to(slot.frame, time),
            Kind::LoopEnter => {
                self.leave_loop(site, slot.frame, time);
                if !self.paused && watcher.admits(site) {
                    self.begin(Kind::LoopLeave.tag(site), self.top().frame, time, watcher);
                }
            }
            Kind::LoopLeave => self.leave_loop(site, slot.frame, time),
            Kind::RegionBegin => {
                self.unwind_to(slot.frame, time);
                self.begin(Kind::RegionEnd.tag(site), self.top().frame, time, watcher);
                if self.open_regions > MAX_OPEN_REGIONS {
                    self.pop(Exit::Unfinished, time);
                }
            }
            Kind::RegionEnd => self.end_region(slot, time, watcher),
            Kind::Value => {
                self.put_with_site(events::VALUE, site, watcher);
                (slot.frame, slot.time).put(&mut self.bytes);
            }
            Kind::Fact | Kind::FactPrefix => return self.pack_facts(slots, watcher),
            Kind::Mark => {
                self.advance_to(time);
                self.put_with_site(events::MARK, site, watcher);
            }
            Kind::Pause | Kind::Unpause => self.paused = kind == Kind::Pause,
            Kind::End => {
                self.advance_to(time);
                while self.depth > 0 {
                    self.pop(Exit::Unfinished, time);
                }
            }
        }
        1
    }

    /// Closes the innermost calls whose sites were muted before `next`, each at the last moment at
    /// which it is known to have been open. One with an open callee is still open, and stays.
    pub(super) fn leave_muted(&mut self, next: Option<&Slot>, watcher: &mut impl Watcher) {
        while self.depth > 0 {
            let call = *self.top();
            let Some(muted) = watcher.muted_after(call.site(), call.start) else { return };
            let ends_it = |slot: &Slot| slot.tag == call.closing_tag && slot.frame == call.frame;
            if next.is_some_and(|slot| slot.time <= muted || ends_it(slot)) {
                return;
            }
            self.pop(Exit::Muted, muted.max(self.now));
        }
    }

    fn top(&self) -> &Open {
        &self.open[self.depth]
    }

    fn is_on_own_stack(&self, frame: u32) -> bool {
        let length = self.own_stack.high.saturating_sub(self.own_stack.low) / 8;
        u64::from(frame.wrapping_sub(frame_of(self.own_stack.low))) < length
    }

    /// Whether code that runs with its stack pointer at `frame` shows that `call` is over.
    fn has_passed(&self, call: &Open, frame: u32) -> bool {
        match (self.is_on_own_stack(call.frame), self.is_on_own_stack(frame)) {
            (true, false) => false,
            (false, true) => true,
            _ => frame.wrapping_sub(call.frame) as i32 >= 0,
        }
    }

    /// The place of the outermost function that `frame` has passed.
    fn outermost_passed(&self, frame: u32) -> Option<usize> {
        let places = (1..=self.depth).rev();
        let passed = places.take_while(|&place| self.has_passed(&self.open[place], frame));
        passed.filter(|&place| self.open[place].is_function()).last()
    }

    #[inline]
    fn unwind_to(&mut self, frame: u32, time: u64) {
        if self.has_passed(self.top(), frame)
            && let Some(place) = self.outermost_passed(frame)
        {
            self.close(place, Exit::Unwound, time);
        }
    }

    fn leave(&mut self, slot: &Slot, time: u64) {
        let Some(outermost) = self.outermost_passed(slot.frame) else { return };
        let is_it = |call: &Open| call.closing_tag == slot.tag && call.frame == slot.frame;
        match (outermost..=self.depth).rfind(|&place| is_it(&self.open[place])) {
            Some(place) => self.close(place, Exit::Returned, time),
            None => self.close(outermost, Exit::Unwound, time),
        }
    }

    fn leave_loop(&mut self, site: SiteId, frame: u32, time: u64) {
        self.unwind_to(frame, time);
        let places = (1..=self.depth).rev();
        let mut of_this_call = places.take_while(|&place| !self.open[place].is_function());
        let tag = Kind::LoopLeave.tag(site);
        if let Some(place) = of_this_call.find(|&place| self.open[place].closing_tag == tag) {
            self.close(place, Exit::Returned, time);
        }
    }

    fn end_region(&mut self, slot: &Slot, time: u64, watcher: &mut impl Watcher) {
        self.unwind_to(slot.frame, time);
        match (1..=self.depth).rfind(|&place| self.open[place].closing_tag == slot.tag) {
            Some(place) => self.close(place, Exit::Returned, time),
            None => {
                self.advance_to(time);
                self.put_with_site(events::STRAY_END, slot.site(), watcher);
            }
        }
    }

    /// Closes what is open at `place`. Of what lies inside it, regions go on; so does everything,
    /// if it is a region itself.
    fn close(&mut self, place: usize, how: Exit, time: u64) {
        let closed = self.open[place];
        let goes_on = |call: &Open| closed.is_region() || call.is_region();
        let innermost = self.depth;
        let first_callee = (place + 1..=innermost).find(|&inner| self.open[inner].is_function());
        while self.depth > place {
            let is_own_loop = first_callee.is_none_or(|callee| self.depth < callee);
            let inner_how = if is_own_loop { how } else { Exit::Unwound };
            self.pop(if goes_on(self.top()) { Exit::Cut } else { inner_how }, time);
        }
        self.pop(how, time);
        // Each survivor moves to an earlier place, so none is overwritten before it is read.
        for old_place in place + 1..=innermost {
            let call = self.open[old_place];
            if goes_on(&call) {
                self.bytes.push(events::CONTINUE);
                call.site().put(&mut self.bytes);
                let frame = if call.is_function() { call.frame } else { self.top().frame };
                self.push(Open { start: time, frame, ..call });
            }
        }
    }

    fn begin(&mut self, closing_tag: u32, frame: u32, time: u64, watcher: &mut impl Watcher) {
        let call = Open { start: time, frame, closing_tag };
        let site = call.site();
        let place = site as usize % RECENT_SITES;
        if site >= NEAR_SITES {
            self.advance_to(time);
            self.put_with_site(events::CALL, site, watcher);
        } else {
            self.advance_near(time);
            if std::mem::replace(&mut self.recent[place], site) == site {
                self.bytes.push(events::CALL_RECENT | place as u8);
            } else {
                watcher.uses(site);
                let [low, middle, high, _] = site.to_le_bytes();
                self.bytes.extend_from_slice(&[events::CALL_NEAR | high, low, middle]);
            }
            self.put_step(time);
        }
        self.push(call);
    }

    fn push(&mut self, call: Open) {
        self.depth += 1;
        match self.open.get_mut(self.depth) {
            Some(place) => *place = call,
            None => self.open.push(call),
        }
        self.open_regions += usize::from(call.is_region());
    }

    fn pop(&mut self, how: Exit, time: u64) {
        let code = match how {
            Exit::Returned => None,
            Exit::Unwound => Some(events::UNWOUND),
            Exit::Cut => Some(events::CUT),
            Exit::Muted => Some(events::MUTED),
            Exit::Unfinished => Some(events::UNFINISHED),
        };
        if let Some(code) = code {
            self.advance_to(time);
            self.bytes.push(code);
        } else {
            self.advance_near(time);
            self.put_step(time);
        }
        let call = *self.top();
        if call.is_region() {
            self.open_regions -= 1;
        } else if how != Exit::Cut {
            self.ended.push((call.site(), time.saturating_sub(call.start)));
        }
        self.depth -= 1;
    }

    fn put_with_site(&mut self, code: u8, site: SiteId, watcher: &mut impl Watcher) {
        watcher.uses(site);
        self.bytes.push(code);
        site.put(&mut self.bytes);
    }

    fn put_step(&mut self, time: u64) {
        let (bytes, length) = step((time - self.now) as u32);
        self.bytes.extend_from_slice(&bytes.to_le_bytes()[..length]);
        self.now = time;
    }

    /// Comes within a step of `time`.
    fn advance_near(&mut self, time: u64) {
        if time - self.now >= STEP_LIMIT {
            self.advance_to(time);
        }
    }

    fn advance_to(&mut self, time: u64) {
        if time > self.now {
            self.bytes.push(events::ADVANCE);
            (time - self.now).put(&mut self.bytes);
            self.now = time;
        }
    }
}

//! Puts each receive after its send, where no smooth correction has.
//!
//! All clocks are played forward together. One that would receive too early jumps ahead, and then runs
//! a little slow until it is back. This is Rabenseifner's controlled logical clock, for hosts.

use super::Order;

/// After a jump, a clock loses one nanosecond in this many.
const RECOVERY: u64 = 1000;

#[derive(Clone, Default)]
struct Clock {
    /// Times, each with whether it is a send and with its message. The next one is last.
    events: Vec<(u64, bool, u32)>,
    /// The time of the last event, before and after the repair.
    last: Option<(u64, u64)>,
    points: Vec<(u64, u64)>,
}

/// For each clock, the old and the new times around its jumps.
pub fn repair(clocks: usize, messages: &[Order<u64>]) -> Vec<Vec<(u64, u64)>> {
    if messages.iter().all(|message| message.earlier.1 < message.later.1) {
        return vec![Vec::new(); clocks];
    }
    let mut clocks = vec![Clock::default(); clocks];
    for (number, Order { earlier, later }) in (0..).zip(messages) {
        clocks[earlier.0 as usize].events.push((earlier.1, true, number));
        clocks[later.0 as usize].events.push((later.1, false, number));
    }
    clocks.iter_mut().for_each(|clock| clock.events.sort_unstable_by(|a, b| b.cmp(a)));

    let mut arrivals: Vec<Option<u64>> = vec![None; messages.len()];
    let mut ready = Vec::from_iter(0..clocks.len());
    let mut unfinished = 0;
    loop {
        while let Some(place) = ready.pop() {
            while let Some(&(time, is_send, number)) = clocks[place].events.last() {
                let arrival = &mut arrivals[number as usize];
                let Some(earliest) = (if is_send { Some(0) } else { *arrival }) else { break };
                let new = clocks[place].advance(time, earliest);
                if is_send {
                    *arrival = Some(new.saturating_add(1));
                    let receiver = messages[number as usize].later.0 as usize;
                    let is_awaited = clocks[receiver].events.last().is_some_and(|e| e.2 == number);
                    ready.extend(is_awaited.then_some(receiver));
                }
            }
        }
        // All that remain wait for each other, which only a wrong match can cause.
        unfinished += clocks[unfinished..].iter().take_while(|it| it.events.is_empty()).count();
        let Some(&(_, _, number)) = clocks.get(unfinished).and_then(|it| it.events.last()) else {
            return clocks.into_iter().map(|clock| clock.points).collect();
        };
        arrivals[number as usize] = Some(0);
        ready.push(unfinished);
    }
}

impl Clock {
    /// Passes the next event, and gives its new time.
    fn advance(&mut self, time: u64, earliest: u64) -> u64 {
        self.events.pop();
        let lead = self.last.map_or(0, |(old, new)| new - old);
        let recovered = self.last.map_or(0, |(old, _)| (time - old) / RECOVERY);
        let new = time.saturating_add(lead.saturating_sub(recovered)).max(earliest);
        if new > time || lead > 0 {
            self.points.extend(self.last.filter(|last| self.points.last() != Some(last)));
            self.points.push((time, new));
        }
        self.last = Some((time, new));
        new
    }
}

#[cfg(test)]
mod tests {
    use rocprof_sys_recording::Timebase;

    use super::*;
    use crate::job::Timeline;

    #[test]
    fn however_wrong_the_clocks_are_each_receive_ends_up_after_its_send() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let offsets: Vec<_> = (0..random.u32(2..9)).map(|_| random.u64(..100_000)).collect();
            let clocks = offsets.len() as u32;
            let mut message = |_| {
                let (from, sent) = (random.u32(..clocks), random.u64(..1_000_000));
                let to = (from + random.u32(1..clocks)) % clocks;
                let on = |clock: u32, time: u64| (clock, time + offsets[clock as usize]);
                Order { earlier: on(from, sent), later: on(to, sent + random.u64(1..5000)) }
            };
            let messages: Vec<_> = (0..300).map(&mut message).collect();
            let timeline = |points| {
                let mut timeline = Timeline::new(Timebase::new(&[]));
                timeline.bend(points);
                timeline
            };
            let all: Vec<_> = repair(offsets.len(), &messages).into_iter().map(timeline).collect();
            let ns = |(clock, time): (u32, u64)| all[clock as usize].ns(time);
            assert!(messages.iter().all(|message| ns(message.earlier) < ns(message.later)));
        }
    }

    #[test]
    fn messages_that_wait_for_each_other_do_not_stop_it() {
        let circle = [(0, 1), (1, 0)].map(|(a, b)| Order { earlier: (a, 20), later: (b, 10) });
        assert_eq!(repair(2, &circle), [vec![], vec![(10, 21), (20, 31)]]);
    }
}

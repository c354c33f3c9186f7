//! Shares out a thread's time among its samples, so that each nanosecond counts once.
//!
//! The fine clock beats only in user mode, and a beat of it stands for one period. The CPU time that
//! is left over was spent in the kernel, and goes to the next tick that finds the thread there.

/// More ticks of CPU time than this do not wait for a tick in the kernel.
const LONGEST_WAIT: u64 = 4;

/// A signal of one of the thread's two clocks.
#[derive(Clone, Copy)]
pub(super) enum Beat {
    /// The fine clock's.
    InUserMode { period_ns: u64, tick_ns: u64 },
    /// A tick in the kernel, or any tick where there is no fine clock.
    Tick,
}

/// The CPU time of a thread that no beat has stood for.
#[derive(Default)]
pub(super) struct Ledger {
    pub(super) seen_ns: u64,
    pub(super) waiting_ns: u64,
}

impl Ledger {
    /// All of that, given the thread's CPU clock.
    pub(super) fn unshared_ns(&self, cpu_ns: u64) -> u64 {
        self.waiting_ns + cpu_ns.saturating_sub(self.seen_ns)
    }

    /// The CPU time that `beat` stands for, given the thread's CPU clock.
    pub(super) fn share(&mut self, beat: Beat, cpu_ns: u64) -> u64 {
        (self.waiting_ns, self.seen_ns) = (self.unshared_ns(cpu_ns), cpu_ns);
        let share = match beat {
            Beat::Tick => self.waiting_ns,
            Beat::InUserMode { period_ns, tick_ns } => {
                let overdue = self.waiting_ns.saturating_sub(LONGEST_WAIT * tick_ns);
                period_ns.max(overdue).min(self.waiting_ns)
            }
        };
        self.waiting_ns -= share;
        share
    }
}

/// What the next sample of one trigger will stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    pub(super) cpu_ns: u64,
    /// The real time up to which samples have stood.
    pub(super) wall_ns: u64,
    /// How much CPU time the next sample is overdue.
    credit_ns: i64,
}

impl Account {
    /// Adds a beat's share, and says whether a sample is due. Beats come `beat_ns` apart.
    pub(super) fn add(&mut self, share_ns: u64, period_ns: u64, beat_ns: u64) -> bool {
        self.cpu_ns += share_ns;
        self.credit_ns += share_ns as i64;
        let is_due = period_ns == beat_ns || self.credit_ns >= (period_ns - beat_ns / 2) as i64;
        if is_due {
            let period_ns = period_ns as i64;
            self.credit_ns = (self.credit_ns - period_ns).clamp(-period_ns, period_ns);
        }
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_in_the_kernel_goes_to_the_ticks_that_see_it() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut ledger, mut user, mut kernel) = (Ledger::default(), 0, 0);
        for now in (1..=40_000).map(|step| step * 1000) {
            if random.u32(..100) >= 30 {
                user += ledger.share(Beat::InUserMode { period_ns: 1000, tick_ns: 4000 }, now);
            } else if now % 4000 == 0 {
                kernel += ledger.share(Beat::Tick, now);
            }
        }
        assert_eq!(user + kernel + ledger.waiting_ns, 40_000_000);
        assert!((11_600_000..12_400_000).contains(&kernel), "{kernel}");
    }

    #[test]
    fn a_slower_trigger_gets_its_own_rate_from_the_same_beats() {
        let mut account = Account::default();
        assert_eq!((0..1000).filter(|_| account.add(1000, 3333, 1000)).count(), 300);
    }
}

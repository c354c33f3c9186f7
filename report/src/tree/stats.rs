//! The statistics of the calls that took one path.

/// Amounts are in ticks, or in the raw unit of a component, whose change can be negative.
#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    pub count: u64,
    pub sum: i64,
    /// The part of `sum` that the callees took.
    pub in_callees: i64,
    pub min: i64,
    pub max: i64,
    pub sum_of_squares: f64,
    /// When the first call began, which gives rows their order.
    pub first: u64,
    /// The calls that an exception, a `longjmp` or a switch of stacks left.
    pub unwound: u64,
    /// The calls that were open when their thread or the recording ended.
    pub unfinished: u64,
    /// The calls that were polls and found nothing. Only their number and their sum are known.
    pub polled: u64,
}

impl Default for Stats {
    fn default() -> Self {
        Self {
            count: 0,
            sum: 0,
            in_callees: 0,
            min: i64::MAX,
            max: i64::MIN,
            sum_of_squares: 0.0,
            first: u64::MAX,
            unwound: 0,
            unfinished: 0,
            polled: 0,
        }
    }
}

impl Stats {
    #[inline(always)]
    pub fn add_call(&mut self, amount: i64, in_callees: i64) {
        self.count += 1;
        self.add_part(amount, in_callees);
        self.min = self.min.min(amount);
        self.max = self.max.max(amount);
        self.sum_of_squares += amount as f64 * amount as f64;
    }

    /// The statistics of calls without callees, from their ticks.
    #[inline]
    pub fn of_leaves(ticks: impl ExactSizeIterator<Item = u8>) -> Self {
        let (count, mut sum, mut squares, mut min, mut max) =
            (ticks.len() as u64, 0, 0, i64::MAX, 0);
        for ticks in ticks.map(i64::from) {
            (sum, squares) = (sum + ticks, squares + ticks * ticks);
            (min, max) = (min.min(ticks), max.max(ticks));
        }
        Self { count, sum, min, max, sum_of_squares: squares as f64, ..Self::default() }
    }

    /// The statistics of empty polls, as if each had taken their mean.
    pub fn of_polls(count: u32, sum: i64) -> Self {
        let (mean, sum_of_squares) =
            (sum / i64::from(count), (sum as f64).powi(2) / f64::from(count));
        let count = count.into();
        Self { count, sum, min: mean, max: mean, sum_of_squares, polled: count, ..Self::default() }
    }

    /// Adds to the totals what a call has taken so far.
    #[inline(always)]
    pub fn add_part(&mut self, amount: i64, in_callees: i64) {
        self.sum = self.sum.wrapping_add(amount);
        self.in_callees = self.in_callees.wrapping_add(in_callees);
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.add_part(other.sum, other.in_callees);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.sum_of_squares += other.sum_of_squares;
        self.first = self.first.min(other.first);
        self.unwound += other.unwound;
        self.unfinished += other.unfinished;
        self.polled += other.polled;
    }

    /// Changes the unit of the amounts.
    pub fn scale(&mut self, factor: f64) {
        let amounts = [&mut self.sum, &mut self.in_callees, &mut self.min, &mut self.max];
        // Without calls, the least and the most stand for no amount.
        for amount in amounts.into_iter().take(if self.count == 0 { 2 } else { 4 }) {
            *amount = (*amount as f64 * factor).round() as i64;
        }
        self.sum_of_squares *= factor * factor;
    }

    /// How many of the calls were special, and the word for each kind.
    pub fn marks(&self) -> [(u64, &'static str); 3] {
        [(self.unwound, "unwound"), (self.unfinished, "unfinished"), (self.polled, "polled")]
    }

    /// The part of `sum` that no callee took.
    pub fn own(&self) -> i64 {
        self.sum.wrapping_sub(self.in_callees)
    }

    /// The variance of the sample, which divides by one less than the count.
    pub fn variance(&self) -> f64 {
        if self.count < 2 || self.min == self.max {
            return 0.0;
        }
        let (sum, count) = (self.sum as f64, self.count as f64);
        ((self.sum_of_squares - sum * sum / count) / (count - 1.0)).max(0.0)
    }
}

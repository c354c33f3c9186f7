//! Quotients of sums, with their confidence intervals.

/// A value that was measured several times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// Half the width of its 95% confidence interval; infinite after a single measurement.
    pub margin: f64,
}

impl Estimate {
    pub const ONE: Self = Self { value: 1.0, margin: 0.0 };

    /// The sum of the first of each pair over the sum of the second, as in time per visit. Long
    /// experiments so weigh more, and those without a visit still count. `None` if that divides by 0.
    pub fn ratio(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Option<Self> {
        let add = |(count, x, y), pair: (f64, f64)| (count + 1, x + pair.0, y + pair.1);
        let (count, above, below) = pairs.clone().fold((0usize, 0.0, 0.0), add);
        let value = (below > 0.0).then(|| above / below)?;
        // The residuals of one pair with a visit and of any number of pairs of zeros say nothing.
        if pairs.clone().filter(|&pair| pair != (0.0, 0.0)).count() < 2 {
            return Some(Self { value, margin: f64::INFINITY });
        }
        let squares: f64 = pairs.map(|(x, y)| (x - value * y).powi(2)).sum();
        let error = (squares * count as f64 / (count - 1) as f64).sqrt() / below;
        Some(Self { value, margin: students_t(count - 1) * error })
    }

    /// The product with an independent estimate.
    pub fn times(self, other: Self) -> Self {
        let margin = scaled(self.margin, other.value).hypot(scaled(other.margin, self.value));
        Self { value: self.value * other.value, margin }
    }

    /// The same, but with another independent source of error.
    pub fn widened(self, margin: f64, weight: f64) -> Self {
        Self { margin: self.margin.hypot(scaled(margin, weight)), ..self }
    }

    pub fn lowest(self) -> f64 {
        self.value - self.margin
    }

    pub fn highest(self) -> f64 {
        self.value + self.margin
    }
}

/// An unknown margin stays unknown, even times 0.
fn scaled(margin: f64, factor: f64) -> f64 {
    if margin.is_finite() { margin * factor } else { margin }
}

/// The 97.5% quantile of Student's distribution: a table, and then its series in 1 / `freedom`.
fn students_t(freedom: usize) -> f64 {
    const FIRST: [f64; 4] = [12.706, 4.303, 3.182, 2.776];
    let x = 1.0 / freedom as f64;
    let series = 1.959_96 + x * (2.372_27 + x * (2.822_5 + x * (2.555_8 + x * 1.589_5)));
    FIRST.get(freedom - 1).copied().unwrap_or(series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantiles_are_those_of_the_tables() {
        for (freedom, expected) in [(2, 4.303), (5, 2.571), (10, 2.228), (30, 2.042), (120, 1.980)]
        {
            assert!((students_t(freedom) - expected).abs() < 0.001, "{freedom}");
        }
    }

    #[test]
    fn one_measurement_has_no_margin_and_none_no_value() {
        let margin = Estimate::ratio([(6.0, 2.0)].into_iter()).map(|it| (it.value, it.margin));
        assert_eq!(margin, Some((3.0, f64::INFINITY)));
        assert_eq!(Estimate::ratio([(6.0, 0.0)].into_iter()), None);
    }
}

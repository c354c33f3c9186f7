//! The least, the mean and the most of one figure over the ranks.

/// Ranks are known by their places among those that were read, and come in order. One that gives no
/// value counts with 0. Of equal values, the first stands as the least or the most.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    /// The value, and the place that has it.
    pub min: (f64, usize),
    pub max: (f64, usize),
    pub sum: f64,
    places: usize,
}

impl Spread {
    pub fn add(&mut self, place: usize, value: f64) {
        self.fill_up_to(place);
        self.take(value);
    }

    /// Counts 0 for each of the first `places` that has given no value.
    pub fn fill_up_to(&mut self, places: usize) {
        if self.places < places {
            self.take(0.0);
            self.places = places;
        }
    }

    fn take(&mut self, value: f64) {
        if self.places == 0 || value < self.min.0 {
            self.min = (value, self.places);
        }
        if self.places == 0 || value > self.max.0 {
            self.max = (value, self.places);
        }
        self.sum += value;
        self.places += 1;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.places.max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_gives_no_value_counts_with_zero() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..1000 {
            let values: Vec<u8> = (0..random.usize(1..8)).map(|_| random.u8(..4)).collect();
            let mut spread = Spread::default();
            for (place, &value) in values.iter().enumerate().filter(|it| *it.1 > 0) {
                spread.add(place, value.into());
            }
            spread.fill_up_to(values.len());
            let first =
                |&value: &u8| (value.into(), values.iter().position(|&it| it == value).unwrap());
            assert_eq!(Some(spread.min), values.iter().min().map(first));
            assert_eq!(Some(spread.max), values.iter().max().map(first));
            assert_eq!(spread.mean(), f64::from(values.iter().sum::<u8>()) / values.len() as f64);
        }
    }
}

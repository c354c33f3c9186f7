//! The unit that a component is shown in.

use rocprof_sys_settings::{Component, Quantity, Settings};

use super::number::Notation;
use crate::tree::Stats;

pub struct Unit {
    pub name: &'static str,
    /// The nanoseconds or bytes in one.
    pub size: u64,
    pub notation: Notation,
    /// The least width of a column of numbers.
    pub width: usize,
    /// Nanoseconds or bytes for each unit of the tree's amounts.
    scale: f64,
}

/// The statistics of a row in its unit.
pub struct Figures {
    /// The sum in nanoseconds or bytes.
    pub raw_sum: i64,
    /// The same without the callees.
    pub raw_own: i64,
    pub sum: f64,
    pub own: f64,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
    pub sum_of_squares: f64,
    pub variance: f64,
}

impl Unit {
    pub fn of(s: &Settings, component: Component, ns_per_tick: f64) -> Self {
        let (name, size, usual_decimals, precision, width, scientific) = match component.quantity()
        {
            Quantity::Time => {
                let (name, size) = (s.timing_units.name(), s.timing_units.nanoseconds());
                (name, size, 6, s.timing_precision, s.timing_width, s.timing_scientific)
            }
            Quantity::Memory => {
                let (name, size) = (s.memory_units.name(), s.memory_units.bytes());
                (name, size, 3, s.memory_precision, s.memory_width, s.memory_scientific)
            }
            Quantity::Count => ("", 1, 1, -1, -1, false),
        };
        let first_given = |values: [i32; 2]| values.into_iter().find_map(|v| u32::try_from(v).ok());
        let decimals = first_given([precision, s.precision]).unwrap_or(usual_decimals);
        Self {
            name,
            size,
            notation: Notation::new(decimals, scientific || s.scientific),
            width: first_given([width, s.width]).map_or(0, |width| width.min(100) as usize),
            scale: if component == Component::WallClock { ns_per_tick } else { 1.0 },
        }
    }

    /// A unit that no setting chooses.
    pub fn plain(name: &'static str, size: u64, notation: Notation) -> Self {
        Self { name, size, notation, width: 0, scale: 1.0 }
    }

    pub fn figures(&self, stats: &Stats) -> Figures {
        let raw = |amount: i64| (amount as f64 * self.scale).round();
        let size = self.size as f64;
        let squared = |amount: f64| amount * (self.scale / size).powi(2);
        let sum = raw(stats.sum) / size;
        Figures {
            raw_sum: raw(stats.sum) as i64,
            raw_own: raw(stats.own()) as i64,
            sum,
            own: raw(stats.own()) / size,
            mean: mean(sum, stats.count),
            min: raw(stats.min) / size,
            max: raw(stats.max) / size,
            sum_of_squares: squared(stats.sum_of_squares),
            variance: squared(stats.variance()),
        }
    }
}

pub fn mean(sum: f64, count: u64) -> f64 {
    if count == 0 { 0.0 } else { sum / count as f64 }
}

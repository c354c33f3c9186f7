//! Counters and metrics: what the values of a sample are, and the readings of the whole process.

use crate::wire::{choice, record};

/// Stands for a value of a sample that could not be read.
pub const NOT_READ: u64 = u64::MAX;

choice! {
    /// What the values of a [`Metric`] are.
    Unit {
        /// Plain numbers.
        Count = 0,
        /// Nanoseconds.
        Nanoseconds = 1,
        /// Bytes.
        Bytes = 2,
        /// Kilohertz.
        Kilohertz = 3,
        /// Hundredths of the whole.
        Percent = 4,
        /// Degrees Celsius.
        Celsius = 5,
        /// Watts.
        Watts = 6,
    }
}

record! {
    /// Something that is read again and again.
    Metric {
        /// What is measured, such as `Page Faults`.
        name: String,
        /// The category that turns it on and off.
        category: String,
        /// The unit of its values.
        unit: Unit,
    }
}

record! {
    /// What the values of the samples are.
    ThreadMetrics {
        /// In the order of the values.
        metrics: Vec<Metric>,
    }
}

record! {
    /// A metric of the process. They are numbered from 0 in the order of these records.
    ProcessMetric {
        /// Which.
        metric: Metric,
    }
}

record! {
    /// One look at the process.
    Reading {
        /// When, by the clock of the events.
        time: u64,
        /// The number and value of each [`ProcessMetric`] that is new or has changed.
        changes: Vec<(u32, u64)>,
    }
}

impl Metric {
    /// A metric from its parts.
    pub fn new(name: impl Into<String>, category: &str, unit: Unit) -> Self {
        Self { name: name.into(), category: category.into(), unit }
    }
}

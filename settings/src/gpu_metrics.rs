//! What is sampled of the GPUs, and of which.

use std::ops::RangeInclusive;

use crate::Settings;
use crate::message::{closest, did_you_mean};
use crate::metrics::ranges;
use crate::value::{Kind, Value, words};

/// One word of `AMD_SMI_METRICS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum GpuMetric {
    Busy,
    Temperature,
    Power,
    MemoryUsage,
    VcnActivity,
    JpegActivity,
}

/// In the order of [`GpuMetric`].
const NAMES: [&str; 6] = ["busy", "temp", "power", "mem_usage", "vcn_activity", "jpeg_activity"];

/// The value of `AMD_SMI_METRICS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuMetrics(u8);

impl Value for GpuMetrics {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        const ALL: u8 = (1 << NAMES.len()) - 1;
        let bits = |word| match word {
            "all" => Ok(ALL),
            "none" => Ok(0),
            _ => NAMES.iter().position(|name| *name == word).map(|at| 1 << at).ok_or_else(|| {
                let meant = did_you_mean(closest(word, NAMES));
                format!("'{word}' is not one of all, none, {}{meant}", NAMES.join(", "))
            }),
        };
        let list = if text.is_empty() { "all".into() } else { text.to_ascii_lowercase() };
        let list = list.replace(':', ",");
        let set = words(&list).map(bits).try_fold(0, |set, bits| bits.map(|bits| set | bits));
        set.map(Self)
    }
}

/// The value of `SAMPLING_GPUS`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpus(Vec<RangeInclusive<u32>>);

impl Gpus {
    /// The highest index that is named, unless all are meant.
    pub fn highest(&self) -> Option<u32> {
        self.0.iter().map(|range| *range.end()).max().filter(|&highest| highest != u32::MAX)
    }
}

impl Value for Gpus {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let expected = || "expected all, none, or numbers of GPUs such as 0-3,6".to_owned();
        match text.to_ascii_lowercase().as_str() {
            "on" => ranges("all"),
            "off" => ranges("none"),
            list => ranges(list),
        }
        .map(Self)
        .ok_or_else(expected)
    }
}

impl Settings {
    /// Whether any metric of any GPU is asked for. It takes `USE_PROCESS_SAMPLING` too.
    pub fn samples_gpus(&self) -> bool {
        self.use_amd_smi && self.amd_smi_metrics.0 != 0 && !self.sampling_gpus.0.is_empty()
    }

    /// Whether those of this one are.
    pub fn samples_gpu(&self, index: u32) -> bool {
        self.samples_gpus() && self.sampling_gpus.0.iter().any(|range| range.contains(&index))
    }

    /// Whether this metric is.
    pub fn samples_gpu_metric(&self, metric: GpuMetric) -> bool {
        self.samples_gpus() && self.amd_smi_metrics.0 >> metric as u8 & 1 != 0
    }

    /// Whether the user asked for them in so many words, and so should hear if there are none.
    pub fn asks_for_gpu_metrics(&self) -> bool {
        let names = ["USE_AMD_SMI", "AMD_SMI_METRICS", "SAMPLING_GPUS"];
        self.samples_gpus() && names.iter().any(|name| self.gives(name))
    }
}

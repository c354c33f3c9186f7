//! The metrics of a GPU, under upstream's names. What a GPU lacks is left out.

use rocprof_sys_settings::GpuMetric::{self, *};

use super::layout::{self, Engines, Layout, Partition};
use super::{Gpu, Smi};

/// One metric at one moment.
pub struct Value {
    pub metric: GpuMetric,
    /// Such as `GPU GFX Busy [0]`.
    pub name: String,
    /// The category that turns it on and off.
    pub category: &'static str,
    /// In percent, degrees, watts or bytes.
    pub amount: u64,
}

/// Each with its word in `ROCPROFSYS_AMD_SMI_METRICS`.
pub const METRICS: [(GpuMetric, &str); 6] = [
    (Busy, "busy"),
    (Temperature, "temp"),
    (Power, "power"),
    (MemoryUsage, "mem_usage"),
    (VcnActivity, "vcn_activity"),
    (JpegActivity, "jpeg_activity"),
];

/// A sensor that says more is broken, or stands for none.
const HOTTEST: i64 = 250;

/// An `amdsmi_gpu_metrics_t`.
struct Table<'a>(&'a [u16]);

impl Table<'_> {
    fn at(&self, offset: usize) -> Option<u64> {
        self.0.get(offset / 2).filter(|&&value| value != u16::MAX).map(|&value| value.into())
    }

    fn percent(&self, offset: usize) -> Option<u64> {
        self.at(offset).filter(|&value| value <= 100)
    }

    /// The engines of the whole GPU or, if it tells of none, those of its partitions.
    fn engines(
        &self,
        layout: Layout,
        of_gpu: Engines,
        of_partition: fn(Partition) -> Engines,
    ) -> Vec<(String, u64)> {
        let each = |start: usize, Engines { offset, count }, prefix: String| {
            (0..count).filter_map(move |engine| {
                Some((format!("{prefix}[{engine:02}]"), self.percent(start + offset + 2 * engine)?))
            })
        };
        let mut engines: Vec<_> = each(0, of_gpu, String::new()).collect();
        if let Some(partition) = layout.partition.filter(|_| engines.is_empty()) {
            for xcp in 0..layout::XCP_COUNT {
                let start = layout::XCP_STATS + xcp * partition.size;
                engines.extend(each(start, of_partition(partition), format!("XCP_{xcp}: ")));
            }
        }
        engines
    }
}

impl Smi {
    pub fn read(&self, gpu: &Gpu, wanted: &[GpuMetric]) -> Vec<Value> {
        let wants = |metric| wanted.contains(&metric);
        let needs_table = [Busy, Power, VcnActivity, JpegActivity].into_iter().any(wants);
        let words = needs_table.then(|| self.metrics(gpu)).flatten().unwrap_or_default();
        let (table, index) = (Table(&words), gpu.index);

        let degrees =
            |sensor| self.temperature(gpu, sensor).filter(|it| (1..=HOTTEST).contains(it));
        let sensors = [layout::TEMPERATURE_TYPE_JUNCTION, layout::TEMPERATURE_TYPE_EDGE];
        let sensor = wants(Temperature).then(|| {
            // One track must not go back and forth between two sensors.
            if gpu.sensor.get().is_none() {
                gpu.sensor.set(sensors.into_iter().find(|&sensor| degrees(sensor).is_some()));
            }
            gpu.sensor.get()
        });
        let degrees = sensor.flatten().and_then(degrees).map(i64::cast_unsigned);
        let watts = table.at(layout::CURRENT_POWER).or(table.at(layout::AVERAGE_POWER));
        let bytes = wants(MemoryUsage).then(|| self.memory_in_use(gpu)).flatten();
        let single = [
            (Busy, "GFX Busy", "device_busy_gfx", table.percent(layout::GFX_ACTIVITY)),
            (Busy, "UMC Busy", "device_busy_umc", table.percent(layout::UMC_ACTIVITY)),
            (Busy, "MM Busy", "device_busy_mm", table.percent(layout::MM_ACTIVITY)),
            (Temperature, "Temperature", "device_temp", degrees),
            (Power, "Current Power", "device_power", watts),
            (
                MemoryUsage,
                "Memory Usage",
                "device_memory_usage",
                bytes.filter(|&it| it != u64::MAX),
            ),
        ];
        let value = |(metric, what, category, amount): (_, _, _, Option<u64>)| {
            Some(Value { metric, name: format!("GPU {what} [{index}]"), category, amount: amount? })
        };
        let mut values: Vec<_> = single.into_iter().filter_map(value).collect();

        let mut add_engines = |metric, what, category, of_gpu, of_partition| {
            for (engine, amount) in table.engines(self.layout, of_gpu, of_partition) {
                let name = format!("GPU [{index}] {what} Activity {engine}");
                values.push(Value { metric, name, category, amount });
            }
        };
        add_engines(VcnActivity, "VCN", "device_vcn_activity", layout::VCN, |it| it.vcn);
        add_engines(JpegActivity, "JPEG", "device_jpeg_activity", layout::JPEG, |it| it.jpeg);
        values.retain(|value| wants(value.metric));
        values
    }
}

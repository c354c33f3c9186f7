//! Where AMD SMI's structures hold what we read, in each version of the library.
//!
//! Load and power come from `amdsmi_gpu_metrics_t`, of which `amdsmi_get_gpu_activity` and
//! `amdsmi_get_power_info` only copy parts. Its start has never changed, while the second of those
//! has had two signatures and three layouts.

pub(super) const INIT_AMD_GPUS: u64 = 2;
pub(super) const PROCESSOR_TYPE_AMD_GPU: u32 = 1;
pub(super) const TEMPERATURE_TYPE_EDGE: u32 = 0;
pub(super) const TEMPERATURE_TYPE_JUNCTION: u32 = 1;
pub(super) const TEMP_CURRENT: u32 = 0;
pub(super) const MEM_TYPE_VRAM: u32 = 0;

/// The offsets in `amdsmi_gpu_metrics_t`. Each value has 16 bits, all set if the GPU lacks it.
pub(super) const GFX_ACTIVITY: usize = 16;
pub(super) const UMC_ACTIVITY: usize = 18;
pub(super) const MM_ACTIVITY: usize = 20;
pub(super) const AVERAGE_POWER: usize = 22;
pub(super) const CURRENT_POWER: usize = 120;
pub(super) const VCN: Engines = Engines { offset: 122, count: 4 };
pub(super) const JPEG: Engines = Engines { offset: 352, count: 32 };
pub(super) const XCP_STATS: usize = 480;
pub(super) const XCP_COUNT: usize = 8;
/// The structure grows at its end from release to release, and has no field for its size.
pub(super) const METRICS_ROOM: usize = 64 << 10;

/// An array of percentages.
#[derive(Clone, Copy)]
pub(super) struct Engines {
    pub offset: usize,
    pub count: usize,
}

/// `amdsmi_gpu_xcp_metrics_t`, the metrics of one partition of a GPU.
#[derive(Clone, Copy)]
pub(super) struct Partition {
    pub size: usize,
    pub vcn: Engines,
    pub jpeg: Engines,
}

impl Partition {
    const fn new(size: usize, jpeg_count: usize) -> Self {
        let jpeg = Engines { offset: 32, count: jpeg_count };
        Self { size, jpeg, vcn: Engines { offset: jpeg.offset + 2 * jpeg.count, count: VCN.count } }
    }
}

/// What differs between the versions.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub partition: Option<Partition>,
}

/// The first words of `amdsmi_version_t`, without the year where that only repeats the major number.
pub(super) fn version(words: [u32; 4]) -> [u32; 3] {
    match words {
        [25, 25, minor, release] => [25, minor, release],
        [first, second, third, _] => [first, second, third],
    }
}

impl Layout {
    /// None for a version that has not been checked: a new first number means a new ABI.
    pub fn of(version: [u32; 3]) -> Option<Self> {
        let partition = match version {
            [24, 5..=6, _] => None,
            [24, (7..), _] | [25, ..=1, _] => Some(Partition::new(168, 32)),
            [25, (2..), _] => Some(Partition::new(232, 32)),
            [26, ..] => Some(Partition::new(504, 40)),
            _ => return None,
        };
        Some(Self { partition })
    }

    /// The offset past the last value that is read.
    pub fn end(self) -> usize {
        XCP_STATS + self.partition.map_or(0, |partition| XCP_COUNT * partition.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The C compiler holds that file against the library's header.
    #[test]
    fn the_definitions_are_those_of_the_checked_table() {
        let value = |(name, value): (&str, u64)| format!("VALUE(AMDSMI_{name}, {value});\n");
        let field = |of: &str, name: &str, Engines { offset, count }| {
            format!("FIELD({of}, {name}, {offset}, {});\n", 2 * count)
        };
        let mut expected = String::from_iter(
            [
                ("INIT_AMD_GPUS", INIT_AMD_GPUS),
                ("TEMPERATURE_TYPE_EDGE", TEMPERATURE_TYPE_EDGE.into()),
                ("TEMPERATURE_TYPE_JUNCTION", TEMPERATURE_TYPE_JUNCTION.into()),
                ("TEMP_CURRENT", TEMP_CURRENT.into()),
                ("MEM_TYPE_VRAM", MEM_TYPE_VRAM.into()),
                ("PROCESSOR_TYPE_AMD_GPU", PROCESSOR_TYPE_AMD_GPU.into()),
            ]
            .map(value),
        );
        expected += &format!("VALUE(sizeof(amdsmi_gpu_metrics_t) <= {METRICS_ROOM}, 1);\n");
        let single = [
            ("average_gfx_activity", GFX_ACTIVITY),
            ("average_umc_activity", UMC_ACTIVITY),
            ("average_mm_activity", MM_ACTIVITY),
            ("average_socket_power", AVERAGE_POWER),
            ("current_socket_power", CURRENT_POWER),
        ];
        let single = single.map(|(name, offset)| (name, Engines { offset, count: 1 }));
        for (name, place) in
            single.into_iter().chain([("vcn_activity", VCN), ("jpeg_activity", JPEG)])
        {
            expected += &field("gpu_metrics", name, place);
        }
        let partition_of = |version: u32| Layout::of([version / 100, version % 100, 0])?.partition;
        let versions = Vec::from_iter(0..10_000);
        let size_of = |&version: &u32| partition_of(version).map(|it| it.size);
        for run in versions.chunk_by(|a, b| size_of(a) == size_of(b)) {
            let Some(Partition { size, vcn, jpeg }) = partition_of(run[0]) else { continue };
            expected += &format!("#if VERSIONS({}, {})\n", run[0], run[0] + run.len() as u32);
            expected += &field(
                "gpu_metrics",
                "xcp_stats",
                Engines { offset: XCP_STATS, count: XCP_COUNT * size / 2 },
            );
            expected += &field(
                "gpu_metrics",
                "xcp_stats[0].jpeg_busy",
                Engines { offset: XCP_STATS + jpeg.offset, ..jpeg },
            );
            expected += &field(
                "gpu_metrics",
                "xcp_stats[0].vcn_busy",
                Engines { offset: XCP_STATS + vcn.offset, ..vcn },
            );
            expected += "#endif\n";
        }
        let file = include_str!("../../../../testdata/gpu/smi/abi.c");
        let (_, table) = file.split_once("// The table.\n").expect("the file has a table");
        assert!(
            table == expected,
            "check this table against the headers, and keep it:\n{expected}"
        );
    }
}

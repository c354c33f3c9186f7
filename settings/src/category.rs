//! Categories of events, which can be switched on and off.

use crate::Settings;
use crate::message::{closest, did_you_mean};
use crate::value::{Kind, Value, words};

/// One category. Its number is its value in `rocprofsys_category_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Category(u8);

/// In the order of `include/rocprofiler-systems/categories.h`, and then ours.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "rocprofsys", "python", "user", "host", "rocm", "rocm_hip_api", "rocm_hsa_api",
    "rocm_kernel_dispatch", "rocm_memory_copy", "rocm_memory_allocate", "rocm_scratch_memory",
    "rocm_hip_stream", "rocm_page_migration", "rocm_counter_collection", "rocm_marker_api",
    "rocm_rocdecode_api", "rocm_rocjpeg_api", "rocm_rccl_api", "amd_smi", "device_busy_gfx",
    "device_busy_umc", "device_busy_mm", "device_temp", "device_power", "device_memory_usage",
    "device_vcn_activity",
    "device_jpeg_activity", "rccl", "sampling", "pthread", "kokkos", "mpi", "ompt",
    "process_sampling", "comm_data", "causal", "cpu_frequency", "process_page_fault",
    "process_virtual_memory", "process_memory_hwm", "process_context_switch", "process_page_fault",
    "process_user_cpu_time", "process_kernel_cpu_time", "thread_wall_time", "thread_cpu_time",
    "thread_page_fault", "thread_peak_memory", "thread_context_switch", "thread_hardware_counter",
    "kernel_hardware_counter", "numa", "vaapi", "timer_sampling", "overflow_sampling", "timemory",
    "opencl_api", "opencl_queue", "system",
];

impl Category {
    /// Regions of the user API.
    pub const USER: Self = Self(2);
    /// Instrumented functions and loops.
    pub const HOST: Self = Self(3);
    /// Calls of the POSIX threads library.
    pub const PTHREAD: Self = Self(29);
    /// What Kokkos reports.
    pub const KOKKOS: Self = Self(30);
    /// Calls of MPI.
    pub const MPI: Self = Self(31);
    /// What an OpenMP run-time reports.
    pub const OMPT: Self = Self(32);
    /// The tracks of the bytes that were sent and received.
    pub const COMM_DATA: Self = Self(34);
    /// Calls of libnuma.
    pub const NUMA: Self = Self(51);
    /// Calls of VA-API.
    pub const VAAPI: Self = Self::named("vaapi");
    /// Calls of OpenCL.
    pub const OPENCL_API: Self = Self::named("opencl_api");
    /// What runs in its queues.
    pub const OPENCL_QUEUE: Self = Self::named("opencl_queue");
    /// Calls of libc that sleep, make a process, or wait for one or for input.
    pub const SYSTEM: Self = Self::named("system");

    /// For constants: a name that no category has does not compile.
    pub const fn named(name: &str) -> Self {
        let mut number = 0;
        while !NAMES[number].eq_ignore_ascii_case(name) {
            number += 1;
        }
        Self(number as u8)
    }

    /// Every category, by number.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..NAMES.len() as u8).map(Self)
    }

    /// The category with this value in the C API.
    pub fn from_number(number: u32) -> Option<Self> {
        (number < NAMES.len() as u32).then_some(Self(number as u8))
    }

    /// Its value in the C API.
    pub fn number(self) -> u8 {
        self.0
    }

    /// Its name in settings and in the trace.
    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }
}

/// A set of categories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Categories(u64);

impl Categories {
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    fn contains(self, category: Category) -> bool {
        self.0 >> category.0 & 1 != 0
    }
}

impl Value for Categories {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String> {
        let mut set = 0;
        let mut unknown = Vec::new();
        for word in words(&text.to_ascii_lowercase()) {
            // Upstream gives one name to two categories.
            let named = Category::all().filter(|category| category.name() == word);
            match named.fold(0, |bits, category| bits | 1 << category.0) {
                0 => unknown.push(format!(
                    "there is no category '{word}'{}",
                    did_you_mean(closest(word, NAMES.iter().copied()))
                )),
                bits => set |= bits,
            }
        }
        if set == 0 && !unknown.is_empty() {
            return Err(unknown.swap_remove(0));
        }
        remarks.append(&mut unknown);
        Ok(Self(set))
    }
}

impl Settings {
    /// Whether events of this category are recorded.
    pub fn records(&self, category: Category) -> bool {
        (self.enable_categories.is_empty() || self.enable_categories.contains(category))
            && !self.disable_categories.contains(category)
    }

    /// The same by name. One that no setting can name is always recorded.
    pub fn records_named(&self, category: &str) -> bool {
        Category::all().find(|it| it.name() == category).is_none_or(|it| self.records(it))
    }
}

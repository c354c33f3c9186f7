//! AMD SMI, the library that knows the load, temperature, power and memory of AMD's GPUs.

mod layout;
mod values;

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use self::layout::Layout;
pub use self::values::{METRICS, Value};
use super::library::Library;

/// Without it, the library prints to stderr as it starts.
pub const DRIVER: &str = "/sys/module/amdgpu";
const FILES: [&str; 4] =
    ["libamd_smi.so", "libamd_smi.so.26", "libamd_smi.so.25", "libamd_smi.so.24"];

type Handle = *mut c_void;
type Status = u32;
const SUCCESS: Status = 0;

/// Each with the cause.
pub enum SmiError {
    /// The machine has no library, driver or GPU.
    Absent(String),
    Refused(String),
}

pub struct Gpu {
    pub index: u32,
    handle: Handle,
    /// The sensor of temperature that has answered.
    sensor: Cell<Option<u32>>,
}

/// The library, started, with at least one GPU.
pub struct Smi {
    pub version: String,
    functions: Functions,
    layout: Layout,
    gpus: Vec<Gpu>,
}

super::library::functions! {
    Functions {
        amdsmi_init(u64) -> Status;
        amdsmi_shut_down() -> Status;
        amdsmi_get_lib_version(*mut [u32; 16]) -> Status;
        amdsmi_status_code_to_string(Status, *mut *const c_char) -> Status;
        amdsmi_get_socket_handles(*mut u32, *mut Handle) -> Status;
        amdsmi_get_processor_handles(Handle, *mut u32, *mut Handle) -> Status;
        amdsmi_get_processor_type(Handle, *mut u32) -> Status;
        amdsmi_get_gpu_metrics_info(Handle, *mut u64) -> Status;
        amdsmi_get_temp_metric(Handle, u32, u32, *mut i64) -> Status;
        amdsmi_get_gpu_memory_usage(Handle, u32, *mut u64) -> Status;
    }
}

impl Smi {
    pub fn open() -> Result<Self, SmiError> {
        use SmiError::{Absent, Refused};
        if !Path::new(DRIVER).exists() {
            return Err(Absent("the amdgpu driver is not loaded".into()));
        }
        let library = Library::open(&FILES).map_err(Absent)?;
        let functions = Functions::of(&library).map_err(Refused)?;
        // SAFETY: the call takes a number.
        let status = unsafe { (functions.amdsmi_init)(layout::INIT_AMD_GPUS) };
        if status != SUCCESS {
            return Err(Refused(format!("amdsmi_init failed with {}", functions.describe(status))));
        }
        // Before 25.2, it tells its version only once it has started.
        let mut words = [0; 16];
        // SAFETY: the structure is smaller than the array in every version.
        unsafe { (functions.amdsmi_get_lib_version)(&mut words) };
        let numbers = layout::version([words[0], words[1], words[2], words[3]]);
        let version = numbers.map(|number| number.to_string()).join(".");
        let layout = Layout::of(numbers).ok_or_else(|| {
            Refused(format!(
                "AMD SMI {version} is not one of the known versions, 24.5 (ROCm 6.1) to 26"
            ))
        })?;
        let mut smi = Self { version, functions, layout, gpus: Vec::new() };
        let gpu = |(index, handle)| Gpu { index, handle, sensor: Cell::new(None) };
        smi.gpus = (0..).zip(smi.functions.gpus()).map(gpu).collect();
        if smi.gpus.is_empty() { Err(Absent("AMD SMI finds no GPU".into())) } else { Ok(smi) }
    }

    pub fn gpus(&self) -> &[Gpu] {
        &self.gpus
    }

    /// An `amdsmi_gpu_metrics_t`, in pieces of 16 bits.
    fn metrics(&self, gpu: &Gpu) -> Option<Vec<u16>> {
        let mut words = vec![u64::MAX; layout::METRICS_ROOM / 8];
        // SAFETY: the handle is the library's, and the room is larger than the structure.
        let status =
            unsafe { (self.functions.amdsmi_get_gpu_metrics_info)(gpu.handle, words.as_mut_ptr()) };
        let pieces = words.iter().flat_map(|word| [0, 16, 32, 48].map(|bit| (word >> bit) as u16));
        (status == SUCCESS).then(|| pieces.take(self.layout.end() / 2).collect())
    }

    /// In degrees.
    fn temperature(&self, gpu: &Gpu, sensor: u32) -> Option<i64> {
        let (read, mut degrees) = (self.functions.amdsmi_get_temp_metric, 0);
        // SAFETY: the handle is the library's, and the call writes the number.
        let status = unsafe { read(gpu.handle, sensor, layout::TEMP_CURRENT, &mut degrees) };
        (status == SUCCESS).then_some(degrees)
    }

    fn memory_in_use(&self, gpu: &Gpu) -> Option<u64> {
        let (read, mut bytes) = (self.functions.amdsmi_get_gpu_memory_usage, u64::MAX);
        // SAFETY: the handle is the library's, and the call writes the number.
        (unsafe { read(gpu.handle, layout::MEM_TYPE_VRAM, &mut bytes) } == SUCCESS).then_some(bytes)
    }
}

impl Drop for Functions {
    fn drop(&mut self) {
        // SAFETY: no handle is used after this. For a library that has not started, it does nothing.
        unsafe { (self.amdsmi_shut_down)() };
    }
}

impl Functions {
    fn describe(&self, status: Status) -> String {
        let mut text = null();
        // SAFETY: the call writes a pointer to a static string, or nothing.
        let text = unsafe {
            (self.amdsmi_status_code_to_string)(status, &mut text);
            rocprof_sys_rocm::owned(text)
        };
        format!("status {status} ({})", text.trim_end_matches('.').replace('\n', " "))
    }

    /// In the order in which `amd-smi` numbers them.
    fn gpus(&self) -> Vec<Handle> {
        fn list(ask: impl Fn(*mut u32, *mut Handle) -> Status) -> Vec<Handle> {
            let mut count = 0;
            ask(&mut count, null_mut());
            let mut handles = vec![null_mut(); count as usize];
            let is_filled = count > 0 && ask(&mut count, handles.as_mut_ptr()) == SUCCESS;
            handles.truncate(if is_filled { count as usize } else { 0 });
            handles
        }
        // SAFETY: the handles are the library's, and each array is null or has room for its count.
        unsafe {
            let sockets = list(|count, handles| (self.amdsmi_get_socket_handles)(count, handles));
            let processors = sockets.into_iter().flat_map(|socket| {
                list(|count, handles| (self.amdsmi_get_processor_handles)(socket, count, handles))
            });
            let is_gpu = |&processor: &Handle| {
                let mut kind = 0;
                (self.amdsmi_get_processor_type)(processor, &mut kind) == SUCCESS
                    && kind == layout::PROCESSOR_TYPE_AMD_GPU
            };
            processors.filter(is_gpu).collect()
        }
    }
}

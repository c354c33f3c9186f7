//! The CPUs and GPUs of the machine.

use std::ffi::c_void;
use std::path::Path;

use crate::abi::{self, Handle, Status};
use crate::library::{Error, Sdk, call, owned};

/// A CPU socket or a GPU.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Agent {
    pub id: Handle,
    pub is_gpu: bool,
    /// Its place among the GPUs, or among the CPUs.
    pub index: u32,
    /// The driver's number of it, among all agents.
    pub node: u32,
    /// The same, without gaps for those that the process may not use.
    pub logical_node: u32,
    /// The driver's id of a GPU.
    pub gpu_id: u64,
    /// Such as `gfx90a`.
    pub name: String,
    pub vendor: String,
    pub product: String,
    pub model: String,
    pub compute_units: u32,
    pub simd_count: u32,
    pub wavefront_size: u32,
    pub local_data_share_kib: u32,
    pub memory_bytes: u64,
}

/// Without it, parts of the SDK end the process.
pub fn has_driver() -> bool {
    Path::new("/sys/class/kfd/kfd/topology/nodes").exists()
}

/// A container may show the driver and withhold its device, and a user may lack the right to it.
pub(crate) fn check_device() -> Result<(), Error> {
    // SAFETY: the path is a string.
    match unsafe { libc::access(c"/dev/kfd".as_ptr(), libc::R_OK | libc::W_OK) } {
        0 => Ok(()),
        _ => Err(Error::NoDevice),
    }
}

impl Sdk {
    /// All agents. This needs no tool to be registered.
    pub fn agents(&self) -> Result<Vec<Agent>, Error> {
        if self.version.0 < abi::V1 && !has_driver() {
            return Err(Error::NoDriver);
        }
        self.agents_of_running_driver()
    }

    /// The same, for a process in which HSA has started, which shows that there is a driver.
    pub fn agents_of_running_driver(&self) -> Result<Vec<Agent>, Error> {
        type Collect = unsafe extern "C" fn(u32, *const &abi::Agent, usize, *mut c_void) -> Status;
        let mut agents: Vec<Agent> = Vec::new();
        // SAFETY: the function has this type, and `collect` takes a pointer to such a list.
        unsafe {
            call!(self, query_available_agents(
                abi::AGENT_INFO_VERSION_0 => u32,
                collect => Collect,
                size_of::<abi::Agent>() => usize,
                (&raw mut agents).cast() => *mut c_void,
            ))
        }?;
        Ok(agents)
    }
}

unsafe extern "C" fn collect(
    _version: u32,
    all: *const &abi::Agent,
    count: usize,
    list: *mut c_void,
) -> Status {
    // SAFETY: the SDK passes that many agents, whose texts are null or strings, and our list.
    unsafe {
        let agents = (0..count).map(|index| all.add(index).read()).map(|it| Agent {
            id: it.id,
            is_gpu: it.kind == abi::AGENT_TYPE_GPU,
            index: it.logical_node_type_id.cast_unsigned(),
            node: it.node_id,
            logical_node: it.logical_node_id.cast_unsigned(),
            gpu_id: it.gpu_id,
            name: owned(it.name),
            vendor: owned(it.vendor_name),
            product: owned(it.product_name),
            model: owned(it.model_name),
            compute_units: it.cu_count,
            simd_count: it.simd_count,
            wavefront_size: it.wave_front_size,
            local_data_share_kib: it.lds_size_in_kb,
            memory_bytes: it.local_mem_size,
        });
        (*list.cast::<Vec<Agent>>()).extend(agents);
    }
    abi::STATUS_SUCCESS
}

//! Where the arguments of a traced function lie in the data of its callback.
//!
//! The SDK can list a call's arguments, but it formats each as text, follows every `char *`, and gives
//! addresses in a copy that is gone. So it is asked once for each function, about a call whose
//! arguments are all zero, and only the names, the types and the distances between them are kept.

use std::ffi::{c_char, c_int};

use crate::abi::{self, Call, OldCall, Status};
use crate::library::{Error, Sdk, owned};

/// More than the data of any callback.
const DATA_WORDS: usize = 512;
/// The same in the data of each library, as the assertion below shows.
const FIRST_ARGUMENT: usize = abi::HIP_ARGUMENTS;
const _: () = assert!(
    abi::HSA_ARGUMENTS == FIRST_ARGUMENT
        && abi::MARKER_ARGUMENTS == FIRST_ARGUMENT
        && abi::RCCL_ARGUMENTS == FIRST_ARGUMENT
        && abi::ROCDECODE_ARGUMENTS == FIRST_ARGUMENT
        && abi::ROCJPEG_ARGUMENTS == FIRST_ARGUMENT
);

/// How to read an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ArgumentType {
    /// With its bytes. An enumeration is one too.
    Signed(u8),
    Unsigned(u8),
    /// Or a handle.
    Pointer,
    /// Null or a string.
    Text,
    /// Three numbers of 32 bits.
    Dimensions,
    Stream,
    /// Where a new stream is written.
    NewStream,
    Event,
}

/// One that can be read. Structures that are passed by value are not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Argument {
    pub name: String,
    pub kind: ArgumentType,
    /// From the start of the callback's data.
    pub offset: usize,
}

impl ArgumentType {
    /// From the mangled name of a C++ type.
    fn of(mangled: &str) -> Option<Self> {
        const HANDLES: [&str; 9] = [
            "hsa_agent_s",
            "hsa_signal_s",
            "hsa_region_s",
            "hsa_amd_memory_pool_s",
            "hsa_isa_s",
            "hsa_executable_s",
            "hsa_executable_symbol_s",
            "hsa_code_object_reader_s",
            "hsa_cache_s",
        ];
        const ENUMERATIONS: [&str; 12] = [
            "hipMemcpyKind",
            "hipMemoryAdvise",
            "hipDeviceAttribute_t",
            "hipError_t",
            "hipLimit_t",
            "hipStreamCaptureMode",
            "ncclDataType_t",
            "ncclRedOp_t",
            "hsa_signal_condition_t",
            "hsa_wait_state_t",
            "hsa_agent_info_t",
            "hsa_system_info_t",
        ];
        Some(match mangled.trim_start_matches(|it: char| it.is_ascii_digit()) {
            "a" | "c" => Self::Signed(1),
            "s" => Self::Signed(2),
            "i" => Self::Signed(4),
            "l" | "x" => Self::Signed(8),
            "b" | "h" => Self::Unsigned(1),
            "t" => Self::Unsigned(2),
            "j" => Self::Unsigned(4),
            "m" | "y" => Self::Unsigned(8),
            "PKc" => Self::Text,
            "P12ihipStream_t" => Self::Stream,
            "PP12ihipStream_t" => Self::NewStream,
            "P11ihipEvent_t" => Self::Event,
            "dim3" | "rocprofiler_dim3_t" => Self::Dimensions,
            name if mangled.starts_with('P') || HANDLES.contains(&name) => Self::Pointer,
            name if ENUMERATIONS.contains(&name) => Self::Signed(4),
            _ => return None,
        })
    }
}

impl Argument {
    /// A number, extended to 64 bits, or an address. Of dimensions it gives the first.
    ///
    /// # Safety
    /// `data` is that of a call of the function that has this argument.
    #[inline(always)]
    pub unsafe fn read(&self, data: *const u8) -> u64 {
        // SAFETY: as the caller promises.
        unsafe {
            let place = data.add(self.offset);
            match self.kind {
                ArgumentType::Signed(1) => i64::from(place.cast::<i8>().read()).cast_unsigned(),
                ArgumentType::Signed(2) => i64::from(place.cast::<i16>().read()).cast_unsigned(),
                ArgumentType::Signed(4) => i64::from(place.cast::<i32>().read()).cast_unsigned(),
                ArgumentType::Unsigned(1) => place.read().into(),
                ArgumentType::Unsigned(2) => place.cast::<u16>().read().into(),
                ArgumentType::Unsigned(4) | ArgumentType::Dimensions => {
                    place.cast::<u32>().read().into()
                }
                _ => place.cast::<u64>().read(),
            }
        }
    }
}

/// The address, mangled type and name of each argument.
type Listed = Vec<(usize, String, String)>;
type Text = *const c_char;
type Collect =
    unsafe extern "C" fn(u32, i32, u32, usize, i32, Text, Text, Text, i32, *mut Listed) -> c_int;
type List<Record> = unsafe extern "C" fn(Record, Collect, i32, *mut Listed) -> Status;

impl Sdk {
    /// Those of one function of a kind of callback. The SDK lists none of RCCL or rocJPEG, and those of
    /// rocDecode only since version 1.
    pub fn arguments(
        &self,
        kind: u32,
        operation: i32,
        function: &str,
    ) -> Result<Vec<Argument>, Error> {
        if let Some(known) = crate::rccl::arguments(function) {
            return Ok(known);
        }
        let name = c"rocprofiler_iterate_callback_tracing_kind_operation_args";
        let (data, mut listed) = (vec![0u64; DATA_WORDS], Listed::new());
        let (phase, payload) = (abi::CALLBACK_PHASE_ENTER, data.as_ptr().cast());
        // SAFETY: the function takes the record of its version, in which all zeros are valid.
        let status = unsafe {
            if self.version.0 >= abi::V1 {
                let call = Call { kind, operation, phase, payload, ..std::mem::zeroed() };
                self.function::<List<Call>>(name)?(call, collect, 0, &raw mut listed)
            } else {
                let call = OldCall { kind, operation, phase, payload, ..std::mem::zeroed() };
                self.function::<List<OldCall>>(name)?(call, collect, 0, &raw mut listed)
            }
        };
        self.check(name, status)?;
        let first = listed.iter().map(|(address, ..)| *address).min().unwrap_or(0);
        let arguments = listed.into_iter().filter_map(|(address, mangled, name)| {
            let offset = FIRST_ARGUMENT + (address - first);
            Some(Argument { name, kind: ArgumentType::of(&mangled)?, offset })
        });
        Ok(arguments.collect())
    }
}

unsafe extern "C" fn collect(
    _kind: u32,
    _operation: i32,
    _number: u32,
    address: usize,
    _indirections: i32,
    mangled: Text,
    name: Text,
    _value: Text,
    _followed: i32,
    listed: *mut Listed,
) -> c_int {
    // SAFETY: the SDK passes two strings, and our list.
    unsafe { (*listed).push((address, owned(mangled), owned(name))) };
    0
}

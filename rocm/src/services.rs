//! Becoming a tool, and asking for callbacks and records. The SDK takes such requests only while the
//! tool's `initialize` runs.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::abi::{self, Call, Handle, Header, OldCall, Status, Tool};
use crate::library::{Error, Sdk, call, owned};

/// More than any version has, of kinds of tracing.
const MOST_KINDS: u32 = 128;

/// A set of requests, which start together.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Context(Handle);

/// Where the SDK gathers records, until a thread of its own hands them over.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer(Handle);

type Configure = extern "C" fn(u32, *const c_char, u32, *mut c_void) -> &'static Tool;
/// Gets the record, a word that is kept from a call's entry to its exit, and the caller's own word.
type OnCall<Record> = unsafe extern "C" fn(Record, *mut u64, usize);
/// Gets that many records, and the number of all that were dropped so far.
type OnRecords = unsafe extern "C" fn(Context, Buffer, *const &Header, usize, usize, u64);
/// Gets the kind of request, its operation and the correlation id, and writes the external id.
type OnLaunch = extern "C" fn(u64, Context, u32, i32, u64, &mut u64, usize) -> c_int;
type OnThread = extern "C" fn(c_int, usize);

impl Sdk {
    /// Starts the SDK, with this tool and all others that it finds.
    pub fn start(&self, configure: Configure) -> Result<(), Error> {
        let mut has_begun = 0;
        // SAFETY: the functions have these types.
        unsafe {
            call!(self, is_initialized(&raw mut has_begun => *mut c_int))?;
            if has_begun != 0 {
                return Err(Error::Taken);
            }
            call!(self, force_configure(configure => Configure))
        }
    }

    /// Has the SDK wrap a library's functions.
    ///
    /// # Safety
    /// These are the arguments with which the library has registered.
    pub unsafe fn wrap(
        &self,
        name: *const c_char,
        version: u32,
        instance: u64,
        tables: *mut c_void,
        count: u64,
    ) -> Result<(), Error> {
        // SAFETY: the function has this type, and the caller vouches for the arguments.
        unsafe {
            call!(self, set_api_table(
                name => *const c_char, version.into() => u64, instance => u64,
                tables => *mut c_void, count => u64,
            ))
        }
    }

    /// Has two functions called around the start of each of the SDK's threads.
    pub fn watch_threads(&self, before: OnThread, after: OnThread) -> Result<(), Error> {
        // SAFETY: the function has this type.
        unsafe {
            call!(self, at_internal_thread_create(
                before => OnThread, after => OnThread, abi::LIBRARY => c_int, 0 => usize,
            ))
        }
    }

    /// A new one, with no requests.
    pub fn context(&self) -> Result<Context, Error> {
        let mut context = Context(0);
        // SAFETY: the function has this type.
        unsafe { call!(self, create_context(&raw mut context => *mut Context)) }?;
        Ok(context)
    }

    /// Puts its requests into effect.
    pub fn activate(&self, context: Context) -> Result<(), Error> {
        // SAFETY: the function has this type.
        unsafe { call!(self, start_context(context => Context)) }
    }

    /// The number of a kind of callback, such as `HIP_RUNTIME_API`.
    pub fn callback_kind(&self, name: &str) -> Result<u32, Error> {
        self.kind(c"rocprofiler_query_callback_tracing_kind_name", name)
    }

    /// The number of a kind of record, such as `KERNEL_DISPATCH`.
    pub(crate) fn record_kind(&self, name: &str) -> Result<u32, Error> {
        self.kind(c"rocprofiler_query_buffer_tracing_kind_name", name)
    }

    fn kind(&self, query: &CStr, name: &str) -> Result<u32, Error> {
        type Query = unsafe extern "C" fn(u32, *mut *const c_char, *mut u64) -> Status;
        // SAFETY: the function has this type, and writes null or a string.
        let found = unsafe {
            let query = self.function::<Query>(query)?;
            (1..MOST_KINDS).find(|&kind| {
                let mut text = std::ptr::null();
                query(kind, &raw mut text, &mut 0) == abi::STATUS_SUCCESS && owned(text) == name
            })
        };
        found.ok_or_else(|| Error::Lacks(self.version, format!("tracing of {name}")))
    }

    /// The numbers and names of the functions of a kind of callback.
    pub fn operations(&self, kind: u32) -> Result<Vec<(i32, String)>, Error> {
        type Collect = extern "C" fn(u32, i32, &mut Vec<i32>) -> c_int;
        extern "C" fn collect(_kind: u32, operation: i32, list: &mut Vec<i32>) -> c_int {
            list.push(operation);
            0
        }
        let mut operations = Vec::new();
        // SAFETY: the functions have these types, and the second writes null or a string.
        unsafe {
            call!(self, iterate_callback_tracing_kind_operations(
                kind => u32, collect => Collect, &raw mut operations => *mut Vec<i32>,
            ))?;
            let named = operations.into_iter().filter_map(|operation| {
                let mut name = std::ptr::null();
                let result = call!(self, query_callback_tracing_kind_operation_name(
                    kind => u32, operation => i32, &raw mut name => *mut *const c_char, &mut 0 => *mut u64,
                ));
                result.ok().map(|()| (operation, owned(name)))
            });
            Ok(named.collect())
        }
    }

    /// Asks for a callback, which gets `word`, in the form for this version. No operations means all.
    pub fn trace_calls(
        &self,
        context: Context,
        kind: u32,
        operations: &[i32],
        (new, old): (OnCall<Call>, OnCall<OldCall>),
        word: usize,
    ) -> Result<(), Error> {
        let callback = if self.version.0 >= abi::V1 { new as *const () } else { old as *const () };
        // SAFETY: the function has this type, and only reads the list.
        unsafe {
            call!(self, configure_callback_tracing_service(
                context => Context, kind => u32, operations.as_ptr() => *const i32,
                operations.len() => usize, callback => *const (), word => usize,
            ))
        }
    }

    /// Asks to be told of each dispatch and copy, on the thread that launches it.
    pub fn trace_launches(&self, context: Context, callback: OnLaunch) -> Result<(), Error> {
        let kinds = [
            abi::EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH,
            abi::EXTERNAL_CORRELATION_REQUEST_MEMORY_COPY,
        ];
        // SAFETY: the function has this type, and only reads the list.
        unsafe {
            call!(self, configure_external_correlation_id_request_service(
                context => Context, kinds.as_ptr() => *const u32, kinds.len() => usize,
                callback => OnLaunch, 0 => usize,
            ))
        }
    }

    /// One that holds up the GPU's completions when it is full, and so should drop nothing.
    pub fn buffer(
        &self,
        context: Context,
        bytes: usize,
        callback: OnRecords,
    ) -> Result<Buffer, Error> {
        let mut buffer = Buffer(0);
        // SAFETY: the function has this type.
        unsafe {
            call!(self, create_buffer(
                context => Context, bytes => usize, bytes - bytes / 8 => usize,
                abi::BUFFER_POLICY_LOSSLESS => u32, callback => OnRecords, 0 => usize,
                &raw mut buffer => *mut Buffer,
            ))
        }?;
        Ok(buffer)
    }

    /// Asks for all records of a kind.
    pub(crate) fn trace_records(
        &self,
        context: Context,
        kind: u32,
        buffer: Buffer,
    ) -> Result<(), Error> {
        // SAFETY: the function has this type.
        unsafe {
            call!(self, configure_buffer_tracing_service(
                context => Context, kind => u32, 0 => usize, 0 => usize, buffer => Buffer,
            ))
        }
    }

    /// The function that returns when the callback has had what is in a buffer.
    pub fn flusher(&self) -> Result<extern "C" fn(Buffer) -> Status, Error> {
        // SAFETY: the function has this type.
        unsafe { self.function(c"rocprofiler_flush_buffer") }
    }
}

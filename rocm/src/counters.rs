//! A GPU's hardware counters, and their collection for each dispatch.

use std::ffi::c_void;

use crate::abi::{self, CountedDispatch, CounterInfo, CounterValue, Handle, Status};
use crate::library::{Error, Sdk, call, owned};
use crate::services::Context;

/// A counter, or a formula of counters.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Counter {
    pub id: Handle,
    pub name: String,
    pub description: String,
    /// The part of the GPU that counts; empty for a formula.
    pub block: String,
    pub expression: String,
}

/// May write the set of counters for a dispatch to its second argument.
type Choose = extern "C" fn(CountedDispatch, &mut Handle, *mut u64, *mut c_void);
/// Gets that many values of a dispatch that has ended.
type Take = unsafe extern "C" fn(CountedDispatch, *const CounterValue, usize, u64, *mut c_void);

impl Sdk {
    /// Those of a GPU. This needs no tool to be registered.
    pub fn counters(&self, agent: Handle) -> Result<Vec<Counter>, Error> {
        type Collect =
            unsafe extern "C" fn(Handle, *const Handle, usize, *mut Vec<Handle>) -> Status;
        unsafe extern "C" fn collect(
            _: Handle,
            ids: *const Handle,
            count: usize,
            list: *mut Vec<Handle>,
        ) -> Status {
            // SAFETY: the SDK passes that many ids, and our list.
            unsafe { (*list).extend((0..count).map(|index| ids.add(index).read())) };
            abi::STATUS_SUCCESS
        }
        let mut ids = Vec::new();
        // SAFETY: the function has this type.
        unsafe {
            call!(self, iterate_agent_supported_counters(
                agent => Handle, collect => Collect, &raw mut ids => *mut Vec<Handle>,
            ))
        }?;
        ids.into_iter().map(|id| self.counter(id)).collect()
    }

    fn counter(&self, id: Handle) -> Result<Counter, Error> {
        // SAFETY: the function fills in the structure, with texts that are null or strings.
        unsafe {
            let mut info: CounterInfo = std::mem::zeroed();
            call!(self, query_counter_info(
                id => Handle, abi::COUNTER_INFO_VERSION_0 => u32, &raw mut info => *mut CounterInfo,
            ))?;
            let texts = [info.name, info.description, info.block, info.expression];
            let [name, description, block, expression] = texts.map(|text| owned(text));
            Ok(Counter { id, name, description, block, expression })
        }
    }

    /// How many values a counter has for each dispatch.
    pub fn instances(&self, agent: Handle, counter: Handle) -> Result<usize, Error> {
        let mut count = 0;
        // SAFETY: the function writes the number.
        unsafe {
            call!(self, query_counter_instance_count(
                agent => Handle, counter => Handle, &raw mut count => *mut usize,
            ))
        }?;
        Ok(count)
    }

    /// Fails if the GPU cannot count them all at once.
    pub fn counter_set(&self, agent: Handle, counters: &[Handle]) -> Result<Handle, Error> {
        type Create = unsafe extern "C" fn(Handle, *const Handle, usize, *mut Handle) -> Status;
        let name = match self.version.0 {
            abi::V1.. => c"rocprofiler_create_counter_config",
            _ => c"rocprofiler_create_profile_config",
        };
        let mut set = 0;
        // SAFETY: the function has this type, and only reads the list.
        let status = unsafe {
            self.function::<Create>(name)?(agent, counters.as_ptr(), counters.len(), &raw mut set)
        };
        self.check(name, status).map(|()| set)
    }

    /// The function that tells which counter a [`CounterValue::id`] belongs to.
    pub fn counter_of_value(&self) -> Result<extern "C" fn(u64, &mut Handle) -> Status, Error> {
        // SAFETY: the function has this type.
        unsafe { self.function(c"rocprofiler_query_record_counter_id") }
    }

    /// Has counters collected for the dispatches that `choose` names a set for.
    pub fn count_dispatches(
        &self,
        context: Context,
        choose: Choose,
        take: Take,
    ) -> Result<(), Error> {
        if self.version.0 < abi::V0_5 {
            return Err(Error::Lacks(self.version, "times for its counters".into()));
        }
        // SAFETY: the function has this type.
        unsafe {
            call!(self, configure_callback_dispatch_counting_service(
                context => Context, choose => Choose, 0 => usize, take => Take, 0 => usize,
            ))
        }
    }
}

//! The bytes of a call of RCCL. As for MPI, they are those of this rank's buffers.

use std::ffi::{CStr, c_int};

use rocprof_sys_recording::facts::Fact;
use rocprof_sys_rocm::{Argument, abi};

use super::unseen;
use crate::hooks::dynamic::Dynamic;
use crate::image::Image;
use crate::wrapped;

/// `ncclCommCount` and `ncclCommUserRank`.
type Query = unsafe extern "C" fn(u64, &mut c_int) -> c_int;

/// How often a buffer holds the call's count of elements.
#[derive(Clone, Copy)]
enum Times {
    Never,
    Once,
    ForEachRank,
    /// The call has a count for each rank.
    Listed,
    OnceAtRoot,
    OnceButAtRoot,
    ForEachRankAtRoot,
}

/// What a function sends and receives.
pub(super) struct Exchange {
    sides: [(Times, Argument); 2],
    datatype: Argument,
    communicator: Argument,
    root: Option<Argument>,
    size_and_rank: [Query; 2],
}

impl Exchange {
    pub(super) fn of(name: &str, arguments: &[Argument]) -> Option<Self> {
        use Times::*;
        let (sent, received) = match name {
            "ncclSend" => (Once, Never),
            "ncclRecv" => (Never, Once),
            "ncclAllReduce" => (Once, Once),
            "ncclAllGather" => (Once, ForEachRank),
            "ncclReduceScatter" => (ForEachRank, Once),
            "ncclAllToAll" => (ForEachRank, ForEachRank),
            "ncclAllToAllv" => (Listed, Listed),
            "ncclBroadcast" => (OnceAtRoot, OnceButAtRoot),
            "ncclReduce" => (Once, OnceAtRoot),
            "ncclGather" => (Once, ForEachRankAtRoot),
            "ncclScatter" => (ForEachRankAtRoot, Once),
            _ => return None,
        };
        let named =
            |names: &[&str]| arguments.iter().find(|it| names.contains(&&*it.name)).cloned();
        let count = |list| named(&["count", "sendcount", "recvcount", list]);
        let query = |name: &CStr| {
            let found = Image::first(|image| Dynamic::of(image)?.definition(name))?;
            // SAFETY: RCCL's function of this name has this type.
            Some(unsafe { std::mem::transmute::<usize, Query>(found.address) })
        };
        Some(Self {
            sides: [(sent, count("sendcounts")?), (received, count("recvcounts")?)],
            datatype: named(&["datatype"])?,
            communicator: named(&["comm"])?,
            root: named(&["root"]),
            size_and_rank: [query(c"ncclCommCount")?, query(c"ncclCommUserRank")?],
        })
    }

    /// # Safety
    /// The data is that of a call of the function, which has returned.
    pub(super) unsafe fn record(&self, data: *const u8) {
        // SAFETY: the data begins with its size, and ends with the result.
        let code = unsafe {
            data.add(data.cast::<usize>().read() - abi::RCCL_RESULT_FROM_END).cast::<i32>().read()
        };
        let fact = match code {
            // SAFETY: as the caller promises.
            0 => unsafe { self.bytes(data) },
            _ => Some(Fact::Failed { code }),
        };
        fact.into_iter().for_each(wrapped::fact);
    }

    /// # Safety
    /// The call has also succeeded, so its communicator and lists are valid.
    unsafe fn bytes(&self, data: *const u8) -> Option<Fact> {
        // SAFETY: as the caller promises.
        let read = |argument: &Argument| unsafe { argument.read(data) };
        let ask = |query: Query| {
            let mut answer = 0;
            // SAFETY: as the caller promises.
            (unsafe { query(read(&self.communicator), &mut answer) } == 0).then_some(answer as u64)
        };
        let [size, rank] = unseen(|| self.size_and_rank.map(ask))?;
        let (size, element) = (size?, element_bytes(read(&self.datatype))?);
        let is_root = u64::from(self.root.as_ref().map(read) == Some(rank?));
        let [sent, received] = self.sides.each_ref().map(|(times, count)| {
            let count = read(count);
            let elements = match times {
                Times::Never => 0,
                Times::Once => count,
                Times::ForEachRank => count.saturating_mul(size),
                Times::Listed => {
                    // SAFETY: as the caller promises.
                    let counts =
                        unsafe { std::slice::from_raw_parts(count as *const u64, size as usize) };
                    counts.iter().fold(0u64, |sum, &each| sum.saturating_add(each))
                }
                Times::OnceAtRoot => count * is_root,
                Times::OnceButAtRoot => count * (1 - is_root),
                Times::ForEachRankAtRoot => count.saturating_mul(size * is_root),
            };
            elements.saturating_mul(element)
        });
        Some(Fact::Exchanged { sent, received })
    }
}

fn element_bytes(datatype: u64) -> Option<u64> {
    match datatype {
        abi::RCCL_INT8 | abi::RCCL_UINT8 | abi::RCCL_FLOAT8_E4M3 | abi::RCCL_FLOAT8_E5M2 => Some(1),
        abi::RCCL_FLOAT16 | abi::RCCL_BFLOAT16 => Some(2),
        abi::RCCL_INT32 | abi::RCCL_UINT32 | abi::RCCL_FLOAT32 => Some(4),
        abi::RCCL_INT64 | abi::RCCL_UINT64 | abi::RCCL_FLOAT64 => Some(8),
        _ => None,
    }
}

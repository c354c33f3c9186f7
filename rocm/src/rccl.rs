//! The arguments of the functions of RCCL that exchange data. No version of the SDK lists them.

use crate::abi;
use crate::arguments::{Argument, ArgumentType};

/// Each function with its arguments, in order.
const FUNCTIONS: [(&str, &str); 11] = [
    ("ncclSend", "sendbuff count datatype peer comm stream"),
    ("ncclRecv", "recvbuff count datatype peer comm stream"),
    ("ncclAllReduce", "sendbuff recvbuff count datatype op comm stream"),
    ("ncclAllGather", "sendbuff recvbuff sendcount datatype comm stream"),
    ("ncclReduceScatter", "sendbuff recvbuff recvcount datatype op comm stream"),
    ("ncclAllToAll", "sendbuff recvbuff count datatype comm stream"),
    (
        "ncclAllToAllv",
        "sendbuff sendcounts sdispls recvbuff recvcounts rdispls datatype comm stream",
    ),
    ("ncclBroadcast", "sendbuff recvbuff count datatype root comm stream"),
    ("ncclReduce", "sendbuff recvbuff count datatype op root comm stream"),
    ("ncclGather", "sendbuff recvbuff sendcount datatype root comm stream"),
    ("ncclScatter", "sendbuff recvbuff recvcount datatype root comm stream"),
];

/// With its bytes.
fn type_of(argument: &str) -> (ArgumentType, usize) {
    match argument {
        "count" | "sendcount" | "recvcount" => (ArgumentType::Unsigned(8), 8),
        "datatype" | "op" | "peer" | "root" => (ArgumentType::Signed(4), 4),
        "stream" => (ArgumentType::Stream, 8),
        _ => (ArgumentType::Pointer, 8),
    }
}

/// None for any other function.
pub(crate) fn arguments(function: &str) -> Option<Vec<Argument>> {
    let (_, names) = FUNCTIONS.iter().find(|(known, _)| *known == function)?;
    let mut end = abi::RCCL_ARGUMENTS;
    let next = |name: &str| {
        let (kind, bytes) = type_of(name);
        let offset = end.next_multiple_of(bytes);
        end = offset + bytes;
        Argument { name: name.into(), kind, offset }
    };
    Some(names.split(' ').map(next).collect())
}

#[cfg(test)]
pub(crate) fn rows() -> Vec<crate::table::Row> {
    let of_function = |(function, _)| {
        arguments(function).into_iter().flatten().map(move |Argument { name, offset, .. }| {
            let text = format!("RCCL({function}.{name}, {offset}, {})", type_of(&name).1);
            (abi::V0_5..abi::V2, text)
        })
    };
    FUNCTIONS.into_iter().flat_map(of_function).collect()
}

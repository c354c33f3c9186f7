//! Devices that work beside the program's threads, such as GPUs, and what ran on them.
//!
//! A back end describes its devices, their lanes, its kernels and its counters once, and then gives
//! [`Activity`]s that refer to them. It chooses the names of the tracks, so the report knows no back
//! end. The calls that drive a device are ordinary wrapped calls, whose [`crate::facts`] say what they
//! launched and waited for.

mod activity;
mod clocks;
mod codec;

pub use self::activity::{Activity, Dispatch, MemoryAction, MemoryLevel, Transfer, Work};
pub use self::clocks::{ClockId, ClockPair, DeviceClocks, TICKS};
pub use self::codec::Codec;
use crate::wire::{choice, record};

/// The number in its process of a [`Device`].
pub type DeviceId = u32;
/// The number in its process of a [`Lane`].
pub type LaneId = u32;
/// The number in its process of a [`Kernel`].
pub type KernelId = u32;
/// The number in its process of a [`DeviceCounter`].
pub type CounterId = u32;
/// Joins a call to the activities that it launched. 0 joins nothing.
pub type Correlation = u64;

/// Correlations that a library gives lie below this, and those that the runtime counts above. What
/// is shown is the remainder.
pub const OWN_CORRELATIONS: Correlation = 1 << 48;

choice! {
    /// What a [`Device`] is.
    #[allow(missing_docs)]
    DeviceKind {
        Other = 0,
        Gpu = 1,
        Cpu = 2,
    }
}

record! {
    /// A device, or a processor of the host that copies come from.
    Device {
        /// Its number in the process.
        id: DeviceId,
        /// What it is.
        kind: DeviceKind,
        /// What the outputs call it, such as `GPU 0`.
        label: String,
        /// Its number among those of its kind, by which settings and the names of files know it.
        index: u32,
        /// Its number among all that its library has.
        node: u32,
        /// Its name, such as `gfx90a`.
        name: String,
        /// The name of its model.
        model: String,
        /// The name of its maker.
        vendor: String,
        /// The name that it is sold by.
        product: String,
        /// What its library identifies it by; 0 if by nothing.
        uuid: u64,
        /// Whatever else is known, by name.
        details: Vec<(String, String)>,
    }
}

choice! {
    /// What a [`Lane`] is.
    LaneKind {
        /// A queue of a device.
        Queue = 0,
        /// An order of work that the program asks for, and that its library maps to queues.
        Stream = 1,
        /// What copies memory.
        CopyEngine = 2,
        /// What allocates or migrates it.
        Memory = 3,
    }
}

record! {
    /// Where activities run, mostly one after another.
    Lane {
        /// Its number in the process.
        id: LaneId,
        /// Whose it is.
        device: DeviceId,
        /// What it is.
        kind: LaneKind,
        /// The number that the outputs give the queue or stream.
        number: u64,
        /// The name of its track.
        name: String,
        /// The category of its activities.
        category: String,
        /// Whether an activity may begin before those that were given to the lane earlier have ended.
        is_unordered: bool,
    }
}

record! {
    /// Device code that was loaded as a whole.
    CodeObject {
        /// Its library's number for it.
        number: u64,
        /// Where it came from.
        uri: String,
        /// The address that it was loaded at.
        load_base: u64,
        /// The bytes that it takes there.
        load_size: u64,
        /// What was added to its addresses.
        load_delta: u64,
    }
}

record! {
    /// A function of a device. A size or count is 0 if it is not known.
    Kernel {
        /// Its number in the process.
        id: KernelId,
        /// Its library's number for it.
        number: u64,
        /// Its symbol, which may be mangled and may end in `.kd`.
        name: String,
        /// The device that it was loaded for.
        device: Option<DeviceId>,
        /// What it is part of.
        code: CodeObject,
        /// The address of its descriptor.
        address: u64,
        /// The size of its arguments.
        argument_bytes: u32,
        /// Their alignment.
        argument_alignment: u32,
        /// The memory that a group shares.
        group_bytes: u32,
        /// The memory of each work item.
        private_bytes: u32,
        /// The number of its scalar registers.
        scalar_registers: u32,
        /// The number of its vector registers.
        vector_registers: u32,
        /// The number of its accumulation registers.
        accumulation_registers: u32,
    }
}

record! {
    /// A counter of one device, which is read for each dispatch.
    DeviceCounter {
        /// Its number in the process.
        id: CounterId,
        /// Whose it is.
        device: DeviceId,
        /// Its name, with `[i]` if it is of one instance.
        name: String,
        /// The category of its track.
        category: String,
        /// What it counts.
        description: String,
        /// The part of the hardware that has it.
        block: String,
        /// How it is derived from others; empty if it is not.
        expression: String,
    }
}

record! {
    /// Activities that are missing from the recording. Those with the same cause add up.
    Dropped {
        /// How many.
        count: u64,
        /// Why, as the end of a sentence after "because".
        cause: String,
    }
}

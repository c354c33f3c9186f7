//! The numbers of the fields that we write, from Perfetto's `protos/perfetto/trace/`.

pub const TRACE_PACKET: u32 = 1;

pub mod packet {
    pub const CLOCK_SNAPSHOT: u32 = 6;
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const DEFAULTS: u32 = 59;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    /// A value of `SEQUENCE_FLAGS`.
    pub const STATE_CLEARED: u64 = 1;
}

pub mod defaults {
    pub const TRACK_EVENT: u32 = 11;
    pub const CLOCK_ID: u32 = 58;
    /// In the message `TRACK_EVENT`.
    pub const TRACK_UUID: u32 = 11;
}

pub mod clock {
    /// In a clock snapshot.
    pub const CLOCKS: u32 = 1;
    pub const ID: u32 = 1;
    pub const TIMESTAMP: u32 = 2;
    pub const IS_INCREMENTAL: u32 = 3;
    /// The id of the clock that a trace is shown in.
    pub const TRACE_CLOCK: u64 = 6;
    /// The first id that a sequence may define for itself.
    pub const SEQUENCE_CLOCK: u64 = 64;
}

pub mod event {
    pub const CATEGORY_IID: u32 = 3;
    pub const ANNOTATION: u32 = 4;
    pub const TYPE: u32 = 9;
    pub const NAME_IID: u32 = 10;
    pub const TRACK_UUID: u32 = 11;
    pub const CATEGORY: u32 = 22;
    pub const NAME: u32 = 23;
    pub const FLOW: u32 = 47;
    pub const TERMINATING_FLOW: u32 = 48;
    /// Values of `TYPE`.
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
}

pub mod annotation {
    pub const NAME_IID: u32 = 1;
    pub const UNSIGNED: u32 = 3;
    pub const SIGNED: u32 = 4;
    pub const DOUBLE: u32 = 5;
    pub const STRING: u32 = 6;
    pub const POINTER: u32 = 7;
    pub const NAME: u32 = 10;
    pub const STRING_IID: u32 = 17;
}

pub mod interned {
    pub const CATEGORIES: u32 = 1;
    pub const NAMES: u32 = 2;
    pub const ANNOTATION_NAMES: u32 = 3;
    pub const ANNOTATION_STRINGS: u32 = 29;
    /// In an entry of any of them.
    pub const IID: u32 = 1;
    pub const TEXT: u32 = 2;
}

pub mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT_UUID: u32 = 5;
    pub const COUNTER: u32 = 8;
    pub const ORDER: u32 = 12;
    pub const PROCESS_ORDERING: u32 = 19;
    /// A value of `PROCESS_ORDERING`.
    pub const EXPLICIT: u64 = 1;
}

pub mod counter {
    /// In a track's `COUNTER`.
    pub const UNIT_NAME: u32 = 6;
    /// In an event.
    pub const DOUBLE_VALUE: u32 = 44;
    /// A value of an event's `TYPE`.
    pub const EVENT_TYPE: u64 = 4;
}

pub mod process {
    pub const PID: u32 = 1;
    pub const COMMAND_LINE: u32 = 2;
    pub const SORT_INDEX: u32 = 3;
    pub const NAME: u32 = 6;
}

pub mod thread {
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const NAME: u32 = 5;
}

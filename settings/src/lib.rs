//! The table of settings, config files and output names.
//!
//! Internal to rocprof-sys: nothing here is a stable interface.
//!
//! [`resolve`] turns a [`Process`] into typed [`Settings`]. Nothing but [`Process::current`] and the
//! opening of a [`Counter`] looks at the real machine, so all else gives the same answer on every one.

mod category;
mod causal;
mod claim;
mod component;
mod config;
mod counter;
mod definition;
mod gpu_metrics;
mod job;
mod launch_time;
mod lineage;
mod message;
mod metrics;
mod output_names;
mod perf_event;
mod placeholders;
mod process;
mod resolve;
mod rocm;
mod table;
mod thread_list;
mod value;
mod window;

pub use category::{Categories, Category};
pub use causal::{CausalBackend, CausalMode, ResultName, ScopePatterns, Speedups};
pub use claim::{Claim, ClaimError};
pub use component::{Component, Components, Quantity};
pub use counter::{Counter, Counters, MOST_COUNTERS};
pub use definition::{Definition, Group, PREFIX, Support};
pub use gpu_metrics::{GpuMetric, GpuMetrics, Gpus};
pub use job::{Job, has_mpi};
pub use launch_time::LaunchTime;
pub use lineage::{LINEAGE, Lineage};
pub use message::{Message, closest, did_you_mean};
pub use metrics::Cpus;
pub use output_names::{OutputNames, is_recording};
pub use perf_event::PerfEvent;
pub use placeholders::{PLACEHOLDERS, expand};
pub use process::{Environment, Process};
pub use resolve::{LAUNCHED_PID, Resolved, embedded_defaults, resolve, watches_every_process};
pub use rocm::{DeviceEvent, Domain, Domains, Operations};
pub use table::{Settings, TABLE};
pub use thread_list::{RankList, ThreadList};
pub use value::{
    ClockChoice, FillPolicy, Kind, MemoryUnit, Mode, Throttle, TimeUnit, parse_boolean,
};
pub use window::{Period, Periods, WindowClock};

//! Every format, mostly from generated recordings whose times and values are known.

mod job;
mod otf2;
mod profile;
mod real;
mod rocpd;
mod trace;

use rocprof_sys_harness::{Cell, Finished, SYNTHETIC_START_NS, Scratch, SyntheticRank, Trace};
use rocprof_sys_recording::devices::{Dropped, MemoryAction, MemoryLevel, Transfer, Work};
use rocprof_sys_recording::facts::Fact;

const SAXPY: &str = "_ZN4blas5saxpyIfEEviT_PKS1_PS1_.kd";
/// Text, wherever it goes.
const ODD_NAME: &str = "a'\"; drop table x; --";
const DROP_NOTE: &str = "1,007 activities of devices are missing, because a buffer was full.";

/// A process that is no rank.
fn process() -> SyntheticRank {
    let mut process = SyntheticRank::new(0, 1);
    (process.process.rank, process.process.rank_count) = (None, None);
    process
}

/// Two GPUs at work. The comments give the nanoseconds of the activities.
fn two_gpus() -> SyntheticRank {
    let mut p = process();
    let [first, second] = [0, 1].map(|index| p.gpu(index));
    let (saxpy, odd) = (p.kernel(first, SAXPY, 7), p.kernel(second, ODD_NAME, 8));
    let (waves, busy) = (p.counter(first, "SQ_WAVES"), p.counter(second, "TA_BUSY[1]"));
    let [allocate, free, copy, fill] =
        ["ALLOCATE", "FREE", "HOST_TO_DEVICE", "FILL"].map(|name| p.work_name(name));
    let (level, address) = (MemoryLevel::Real, 0x7000);
    let memory = |name, action, bytes| Work::Memory { name, action, level, address, bytes };

    p.enter("main").until(1000);
    // 1010 to 1060
    let allocation = memory(allocate, MemoryAction::Allocate, 4096);
    p.launch("hipMalloc", (first.memory, None), (10, 50), allocation);
    // 2500 to 2900
    let (to, to_address) = (Some(first.id), address);
    let transfer = Transfer { name: copy, to, to_address, bytes: 4096, ..Transfer::default() };
    let lanes = (first.copy_engine, Some(first.stream));
    p.until(2000).launch("hipMemcpyAsync", lanes, (500, 400), Work::Copy(transfer));
    // 3020 to 4020, which begins while its call lasts; 3600 to 4600; 5000 to 8000
    p.until(3000).enter("solve");
    for (times, value) in [((20, 1000), 32.0), ((500, 1000), 64.0), ((1800, 3000), 96.0)] {
        let dispatch = p.dispatch(first, saxpy, times);
        p.count(dispatch, waves, value);
    }
    // 4300 to 4800
    let dispatch = p.leave().dispatch(second, odd, (1000, 500));
    p.count(dispatch, busy, 0.25);
    // 9000 to 9200, from a thread that recorded no call
    let command = Work::Command { name: fill, bytes: 64 };
    p.until(8900).launch("hipMemset", (second.queue, None), (100, 200), command).tid = 4321;
    p.mpi("ncclAllReduce", 100, &[Fact::Exchanged { sent: 300, received: 200 }]);
    p.mpi("ncclAllReduce", 100, &[Fact::Exchanged { sent: 300, received: 200 }]);
    p.mpi("hipEventSynchronize", 100, &[Fact::Awaited { correlation: 7 }]);
    // 10010 to 10030
    let release = memory(free, MemoryAction::Release, 0);
    p.until(10_000).launch("hipFree", (first.memory, None), (10, 20), release);
    for count in [1000, 7] {
        p.record(&Dropped { count, cause: "a buffer was full".into() });
    }
    p.until(11_000).leave();
    p
}

fn export(process: &SyntheticRank, flags: &str) -> (Scratch, Finished) {
    let scratch = Scratch::new();
    process.save(&scratch.path("out"));
    let finished = scratch.ours("report").words("out").words(flags).succeed();
    (scratch, finished)
}

/// The rows of a query, with `|` between the cells. `T0` is the start of the run.
#[track_caller]
fn lines(trace: &Trace, sql: &str) -> Vec<String> {
    let text = |cell: &Cell| match cell {
        Cell::Null => "-".into(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => number.to_string(),
        Cell::Text(text) => text.clone(),
    };
    let rows = trace.query(&sql.replace("T0", &SYNTHETIC_START_NS.to_string()));
    rows.iter().map(|row| Vec::from_iter(row.iter().map(text)).join("|")).collect()
}

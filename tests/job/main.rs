//! The ranks of a job, seen together. Most jobs are generated, so that every time is known.

mod arrows;
mod clocks;
mod facts;
mod launched;
mod limits;
mod profile;
mod real_facts;

use rocprof_sys_harness::{Finished, SYNTHETIC_START_NS, Scratch, SyntheticJob, Trace};

/// Saves a job, and writes only its common files.
fn export(job: &SyntheticJob, flags: &str) -> (Scratch, Finished) {
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    let finished = scratch.ours("report").words("--job-only out").words(flags).succeed();
    (scratch, finished)
}

fn merged(scratch: &Scratch) -> Trace {
    Trace::open(scratch.find_one(r"merged.*\.proto"))
}

/// Each slice of a thread, with its rank.
const SLICES: &str = "with s as (
    select slice.*, cast(substr(process.name, instr(process.name, '(rank ') + 6) as int) as rank
    from slice join thread_track on track_id = thread_track.id
        join thread using (utid) join process using (upid))";

/// The rank and the time since the start of a generated job, at both ends.
type Arrow = [(u32, i64); 2];

fn arrows(trace: &Trace) -> Vec<Arrow> {
    let rows = trace.query(&format!(
        "{SLICES} select a.rank, a.ts, b.rank, b.ts
         from flow join s a on a.id = slice_out join s b on b.id = slice_in order by 1, 2, 3, 4"
    ));
    let end = |rank: i64, ts: i64| (rank as u32, ts - SYNTHETIC_START_NS as i64);
    let arrow = |row: &Vec<rocprof_sys_harness::Cell>| {
        [0, 2].map(|at| end(row[at].integer(), row[at + 1].integer()))
    };
    rows.iter().map(arrow).collect()
}

/// Asserts the number of arrows, and that each leads forward from a send into a call of MPI.
#[track_caller]
fn assert_forward_arrows(trace: &Trace, count: usize) {
    let forward = trace.integer(
        "select count(*) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
             join slice call on call.id = b.parent_id
         where a.name glob 'MPI_*[sS]end*' and b.name = 'message received' and a.ts < b.ts
             and call.name glob 'MPI_*' and call.ts + call.dur = b.ts",
    );
    assert_eq!([forward, trace.integer("select count(*) from flow")], [count as i64; 2]);
}

/// The names of the processes, in the order of the file.
fn processes(trace: &Trace) -> Vec<String> {
    trace.texts("select name from process where name is not null order by upid")
}

/// A message between two ranks, and the arrow that it should get.
fn send(job: &mut SyntheticJob, from: u32, to: u32, tag: u32) -> Arrow {
    let sent = job.ranks[from as usize].now as i64;
    job.message(from, to, tag, 8);
    [(from, sent), (to, job.ranks[to as usize].now as i64)]
}

fn sorted(mut arrows: Vec<Arrow>) -> Vec<Arrow> {
    arrows.sort();
    arrows
}

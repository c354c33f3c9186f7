//! Hosts whose clocks are offset, drift and wander, and whose calendars are wrong.

use rocprof_sys_harness::{SYNTHETIC_START_NS, SyntheticJob};
use rocprof_sys_recording::facts::{Collective, Fact, WORLD};

use crate::{SLICES, assert_forward_arrows, export, merged};

const MS: u64 = 1_000_000;

/// The first host keeps the true time.
fn on_hosts(hosts: u32, ranks_on_each: u32) -> SyntheticJob {
    let mut job = SyntheticJob::new(hosts * ranks_on_each);
    for (number, rank) in (0..).zip(&mut job.ranks).skip(ranks_on_each as usize) {
        let mut random = fastrand::Rng::with_seed((number / ranks_on_each).into());
        let name = format!("node{}", number / ranks_on_each);
        rank.host(&name, random.u64(..1 << 50), (random.f64() - 0.5) * 200.0);
        rank.calendar_error_ns = random.i64(-50_000_000..50_000_000);
    }
    job
}

/// Runs `step` at each `interval`. Returns the largest error of a time in the trace, and stderr.
fn largest_error(
    mut job: SyntheticJob,
    (steps, interval): (u64, u64),
    messages_in_a_step: usize,
    mut step: impl FnMut(&mut SyntheticJob),
) -> (i64, String) {
    for number in 0..steps {
        job.ranks.iter_mut().for_each(|rank| _ = rank.until(number * interval).call("tick", 100));
        step(&mut job);
    }
    let (scratch, run) = export(&job, "");
    let trace = merged(&scratch);
    assert_forward_arrows(&trace, steps as usize * messages_in_a_step);
    assert_eq!(trace.slices("tick"), steps * job.ranks.len() as u64);
    let error = trace.integer(&format!(
        "{SLICES} select max(abs(error)) from (select ts - {SYNTHETIC_START_NS}
             - {interval} * (row_number() over (partition by rank order by ts) - 1) as error
         from s where name = 'tick')"
    ));
    (error, run.stderr)
}

fn exchange_with_neighbours(job: &mut SyntheticJob) {
    for rank in 1..job.ranks.len() as u32 {
        job.message(rank - 1, rank, 0, 8).message(rank, rank - 1, 0, 8);
    }
}

#[test]
fn messages_give_offset_and_drift() {
    let (error, said) =
        largest_error(on_hosts(4, 2), (100, 100 * MS), 14, exchange_with_neighbours);
    assert!(error < 100 && !said.contains("clocks"), "{error} ns; {said}");
}

#[test]
fn collectives_alone_do_too_however_unequal_the_ranks() {
    let (error, _) = largest_error(on_hosts(5, 2), (50, 200 * MS), 0, |job| {
        job.ranks[5].pass(30 * MS);
        job.allreduce(8);
    });
    assert!(error < 10_000, "{error} ns");
}

#[test]
fn so_do_a_broadcast_and_a_reduction() {
    let (error, _) = largest_error(on_hosts(3, 1), (50, 200 * MS), 0, |job| {
        let phases = [("MPI_Bcast", Collective::Broadcast), ("MPI_Reduce", Collective::Reduce)];
        for (name, operation) in phases {
            let (communicator, root, sent, received) = (WORLD, Some(1), 8, 8);
            let fact =
                Fact::Collective { communicator, operation, root, sent, received, request: 0 };
            job.ranks.iter_mut().for_each(|rank| _ = rank.mpi(name, 3000, &[fact]));
        }
    });
    assert!(error < 100, "{error} ns");
}

#[test]
fn so_does_a_ring_that_goes_one_way() {
    let (error, said) = largest_error(on_hosts(16, 1), (40, 100 * MS), 16, |job| {
        (0..16).for_each(|rank| _ = job.message(rank, (rank + 1) % 16, 0, 8));
    });
    assert!(error < 16 * 2_000 && !said.contains("clocks"), "{error} ns; {said}");
}

#[test]
fn a_drift_that_changes_is_followed() {
    let mut job = on_hosts(3, 1);
    (job.ranks[1].wander_ppm, job.ranks[2].wander_ppm) = (0.05, -0.02);
    let (error, _) = largest_error(job, (600, 1000 * MS), 4, exchange_with_neighbours);
    assert!(error < 5_000, "{error} ns");
}

#[test]
fn a_clock_too_wild_for_any_drift_still_has_no_receive_before_its_send() {
    let mut job = on_hosts(3, 1);
    job.ranks[1].wander_ppm = 20_000.0;
    let (_, said) = largest_error(job, (50, 100 * MS), 4, exchange_with_neighbours);
    assert!(said.contains("No steady drift explains the clocks"), "{said}");
}

#[test]
fn one_name_for_all_hosts_and_a_calendar_that_was_never_set_do_no_harm() {
    let mut job = on_hosts(3, 2);
    for rank in &mut job.ranks[2..] {
        rank.process.host = "node0".into();
    }
    for rank in &mut job.ranks[4..] {
        rank.calendar_error_ns = -1_600_000_000_000_000_000;
    }
    let (error, _) = largest_error(job, (20, 100 * MS), 10, exchange_with_neighbours);
    assert!(error < 100, "{error} ns");
}

#[test]
fn hosts_that_never_talk_follow_the_calendar_and_the_trace_says_so() {
    let mut job = SyntheticJob::new(2);
    job.ranks[1].host("lonely", 1 << 45, 0.0).calendar_error_ns = 700;
    let (error, said) = largest_error(job, (3, MS), 0, |_| {});
    assert_eq!(error, 700);
    assert!(said.contains("Only the calendar aligns") && said.contains(": lonely."), "{said}");
}

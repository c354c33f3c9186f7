//! Regions, barriers, critical sections and tasks.

use rocprof_sys_harness::SyntheticRank;
use rocprof_sys_recording::facts::Fact;

use super::{Story, US, find, object, recorded};

/// Begins a thread's part of a region. The main thread also begins the region.
fn member(app: &mut SyntheticRank, region: u64, thread: u32, us: u64) -> &mut SyntheticRank {
    app.on(thread, us);
    for name in &["omp parallel", "omp implicit task"][thread.min(1) as usize..] {
        app.enter(name).fact(Fact::Member { region, thread });
    }
    app
}

fn barrier(region: u64, number: u32) -> Fact {
    Fact::Barrier { region, number }
}

#[test]
fn the_path_goes_through_serial_code_the_last_at_a_barrier_and_a_critical_section() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    member(app, 1, 1, 105)
        .till(400, "heavy", &[])
        .till(402, "omp barrier", &[barrier(1, 0)])
        .leave();
    member(app, 2, 1, 603).till(604, "omp critical wait", &[object(8)]);
    app.enter("omp critical").till(700, "guarded", &[]).leave();
    app.till(802, "omp barrier", &[barrier(2, 0)]).leave();
    app.on(0, 0).till(100, "serial", &[]);
    member(app, 1, 0, 100).till(200, "light", &[]).till(402, "omp barrier", &[barrier(1, 0)]);
    app.leave().leave().till(600, "serial", &[]);
    member(app, 2, 0, 600).till(610, "light", &[]).till(701, "omp critical wait", &[object(8)]);
    app.enter("omp critical").till(800, "guarded", &[]).leave();
    app.till(802, "omp barrier", &[barrier(2, 0)]).leave().leave();
    let found = find(&job);
    found.assert_path(&[
        ("serial", 298),
        ("[no recorded call]", 8),
        ("heavy", 295),
        ("omp barrier", 4),
        ("omp critical wait", 2),
        ("guarded", 195),
    ]);
    found.assert_waits(&[
        ("barrier", "omp barrier", 300, "heavy"),
        ("serial_code", "omp implicit task", 198, "serial"),
        ("lock", "omp critical wait", 90, "guarded"),
    ]);
}

#[test]
fn a_task_follows_its_creation_and_those_that_it_depends_on() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    let task = |app: &mut SyntheticRank, task, name: &str, from: u64, to| {
        app.until(from * US).enter("omp task").fact(Fact::TaskRuns { task });
        app.till(to, name, &[]).leave();
    };
    for (thread, number, name, from, to) in [(1, 1, "writer", 52, 300), (2, 2, "reader", 303, 700)]
    {
        member(app, 1, thread, 1).enter("omp barrier").fact(barrier(1, 0));
        task(app, number, name, from, to);
        app.until(801 * US).leave().leave();
    }
    member(app, 1, 0, 0).till(50, "prepare", &[]);
    for (task, depends) in [(1, Some(true)), (2, Some(false)), (3, None)] {
        app.fact(Fact::TaskCreated { task, time: app.ticks(50 * US) });
        depends.inspect(|&writes| _ = app.fact(Fact::TaskDepends { address: 64, writes }));
    }
    task(app.enter("omp taskwait"), 3, "beside", 50, 600);
    app.until(704 * US).leave().till(800, "finish", &[]);
    app.till(801, "omp barrier", &[barrier(1, 0)]).leave().leave();
    find(&job).assert_path(&[
        ("prepare", 50),
        ("writer", 248),
        ("reader", 397),
        ("omp taskwait", 4),
        ("finish", 96),
        ("omp barrier", 6),
    ]);
}

//! Threads and child processes.

use rocprof_sys_harness::SyntheticRank;
use rocprof_sys_recording::facts::Fact;

use super::{Story, US, find, items, number, object, recorded};

#[test]
fn the_function_with_the_most_time_is_off_the_path() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    app.on(1, 1).till(900, "hog", &[]).on(2, 2).till(900, "hog", &[]);
    app.on(3, 3).till(1000, "needed", &[]);
    app.on(0, 0).enter("main").create(1).create(2).create(3);
    app.join(1005, 3).join(1006, 1).join(1007, 2).till(1100, "report", &[]).leave();
    let found = find(&job);
    found.assert_path(&[
        ("pthread_create", 3),
        ("needed", 997),
        ("pthread_join", 7),
        ("report", 93),
    ]);
    found.assert_waits(&[("join", "pthread_join", 997, "needed")]);
    assert_eq!(found.total_us("hog"), 1797);
    let off_the_path = found.text.split_once("OFF THE PATH").unwrap().1;
    assert!(off_the_path.contains("0.0%    1.80 ms  hog  (app.c:13)"), "{}", found.text);
    assert!(found.text.contains("pthread_join in main, 1 time"), "{}", found.text);
}

#[test]
fn a_condition_leads_to_its_signal_and_then_to_the_mutex() {
    let (mut job, [condition, mutex]) = (recorded(1), [1, 2].map(object));
    let app = &mut job.ranks[0];
    app.on(1, 1).till(500, "produce", &[]).till(501, "pthread_cond_signal", &[condition]);
    app.till(600, "tidy", &[]).till(601, "pthread_mutex_unlock", &[mutex]).till(700, "idle", &[]);
    app.on(0, 0).create(1).till(610, "pthread_cond_wait", &[condition, mutex]);
    app.till(800, "consume", &[]);
    let found = find(&job);
    found.assert_path(&[
        ("pthread_create", 1),
        ("produce", 499),
        ("pthread_cond_signal", 1),
        ("tidy", 99),
        ("pthread_cond_wait", 10),
        ("consume", 190),
    ]);
    found.assert_waits(&[("condition", "pthread_cond_wait", 599, "produce")]);
}

#[test]
fn a_thread_that_wakes_late_is_not_held_by_the_next_round_of_a_barrier() {
    let (mut job, barrier) = (recorded(1), [object(1)]);
    let app = &mut job.ranks[0];
    app.on(1, 1).till(100, "first", &[]).till(101, "pthread_barrier_wait", &barrier);
    app.till(150, "quick", &[]).till(301, "pthread_barrier_wait", &barrier);
    app.on(0, 0).create(1).till(200, "pthread_barrier_wait", &barrier).till(300, "second", &[]);
    app.till(302, "pthread_barrier_wait", &barrier);
    let expected =
        [("pthread_create", 1), ("first", 99), ("pthread_barrier_wait", 102), ("second", 100)];
    find(&job).assert_path(&expected);
}

#[test]
fn a_thread_that_does_not_show_its_end_ends_with_the_join_that_waited() {
    let mut job = recorded(1);
    job.ranks[0].on(1, 1).till(2, "sem_post", &[object(1)]).on(0, 0).create(1).join(900, 1);
    let found = find(&job);
    found.assert_path(&[("pthread_create", 1), ("sem_post", 1), ("[no recorded call]", 898)]);
    assert!(found.text.contains("no instrumented function and no sample"), "{}", found.text);
}

#[test]
fn waits_without_a_cause_are_shown_as_that_and_a_sleep_belongs_to_its_function() {
    let mut job = recorded(1);
    let app = job.ranks[0].enter("main").till(400, "sem_wait", &[object(1)]);
    app.till(700, "pthread_cond_timedwait", &[object(2), object(3), Fact::Failed { code: 110 }]);
    app.till(900, "epoll_wait", &[]).enter("nap").till(1000, "usleep", &[]).leave().leave();
    let found = find(&job);
    found.assert_path(&[
        ("[unknown wait in sem_wait]", 400),
        ("[timed out in pthread_cond_timedwait]", 300),
        ("[unknown wait in epoll_wait]", 200),
        ("nap", 100),
    ]);
    found.assert_waits(&[
        ("unknown", "sem_wait", 400, ""),
        ("unknown", "epoll_wait", 200, ""),
        ("timeout", "pthread_cond_timedwait", 300, ""),
        ("sleep", "usleep", 100, ""),
    ]);
}

#[test]
fn the_time_of_lost_events_goes_to_no_function() {
    let mut job = recorded(1);
    let app = &mut job.ranks[0];
    (app.slots_in_a_block, app.lost_block) = (20, Some(1));
    (0..30).for_each(|_| _ = app.call("step", 10 * US));
    let found = find(&job);
    found.assert_path(&[("step", 200), ("[events missing]", 100)]);
    assert!(found.text.contains("Note: Events are missing."), "{}", found.text);
}

#[test]
fn a_child_is_on_the_path_while_its_parent_waits_and_one_that_outlives_it_is_not() {
    let mut job = recorded(1);
    for (pid, start, name, end) in [(77, 15, "in_child", 800), (78, 25, "daemon", 5000)] {
        let mut child = SyntheticRank::new(0, 1);
        (child.process.pid, child.process.parent_pid, child.start_ns) = (pid, 4000, start * US);
        child.set("CRITICAL_TRACE", "true").on(0, start).till(end, name, &[]);
        job.ranks.push(child);
    }
    job.ranks.iter_mut().for_each(|it| (it.process.rank, it.process.rank_count) = (None, None));
    let [first, second] = [77, 78].map(|pid| [Fact::Child { pid }]);
    let app =
        job.ranks[0].till(10, "before", &[]).till(12, "fork", &first).till(20, "fork", &second);
    app.till(300, "in_parent", &[]).till(820, "waitpid", &first).till(900, "after", &[]);
    let found = find(&job);
    found.assert_path(&[
        ("before", 10),
        ("fork", 2),
        ("[start of a process]", 3),
        ("in_child", 785),
        ("waitpid", 20),
        ("after", 80),
    ]);
    found.assert_waits(&[("child", "waitpid", 500, "in_child")]);
    assert_eq!(found.json["strands"][0]["name"], "app (process 77)");
    assert_eq!(found.scratch.find("critical-trace.*").len(), 2);
}

#[test]
fn a_child_of_vfork_does_not_come_from_an_earlier_call_of_system() {
    let (mut job, mut child) = (recorded(1), SyntheticRank::new(0, 1));
    (child.process.pid, child.process.parent_pid, child.start_ns) = (77, 4000, 500 * US);
    child.set("CRITICAL_TRACE", "true").on(0, 500).till(800, "in_child", &[]);
    job.ranks.push(child);
    job.ranks.iter_mut().for_each(|it| (it.process.rank, it.process.rank_count) = (None, None));
    let app = job.ranks[0].till(10, "system", &[]).till(500, "between", &[]);
    app.till(820, "waitpid", &[Fact::Child { pid: 77 }]);
    find(&job).assert_path(&[("system", 10), ("between", 490), ("in_child", 300), ("waitpid", 20)]);
}

#[test]
fn a_barrier_that_another_process_has_ended_is_an_unknown_wait() {
    let mut job = recorded(1);
    job.ranks[0].till(400, "pthread_barrier_wait", &[object(1)]);
    find(&job).assert_path(&[("[unknown wait in pthread_barrier_wait]", 400)]);
}

#[test]
fn the_code_of_a_timeout_in_c11_is_that_of_an_interruption_elsewhere() {
    let (mut job, failed) = (recorded(1), Fact::Failed { code: 4 });
    let app = job.ranks[0].till(100, "cnd_timedwait", &[object(1), object(2), failed]);
    app.till(300, "sem_wait", &[object(3), failed]);
    let expected = [("[timed out in cnd_timedwait]", 100), ("[unknown wait in sem_wait]", 200)];
    find(&job).assert_path(&expected);
}

#[test]
fn the_last_thread_ends_a_process_whose_main_thread_has_exited() {
    let mut job = recorded(1);
    job.ranks[0].on(0, 0).create(1).till(1, "thread end", &[]).on(1, 1).till(900, "work", &[]);
    find(&job).assert_path(&[("pthread_create", 1), ("work", 899)]);
}

#[test]
fn a_path_of_many_stretches_is_outlined_and_its_times_stay_exact() {
    const TURNS: u64 = 40_000;
    let mut job = recorded(1);
    let app = job.ranks[0].create(1);
    for turn in 0..TURNS {
        let (thread, start) = ((turn + 1) % 2, 1 + 10 * turn);
        app.on(thread as u32, if turn < 2 { 1 } else { start - 9 });
        app.till(start + 2, "futex wait", &[object(thread)]);
        (0..8).for_each(|_| _ = app.call(["even", "odd"][thread as usize], US));
        app.till(start + 11, "futex wake", &[object(1 - thread)]);
    }
    let found = find(&job);
    let half = 4 * TURNS;
    let others = [("pthread_create", 1), ("futex wait", 2 * TURNS), ("futex wake", 1)];
    found.assert_path(&[&[("even", half), ("odd", half)], &others[..]].concat());
    let stretches = items(&found.json["stretches"]);
    let within: u64 = stretches.iter().map(|it| number(&it["switches"])).sum();
    assert!((1000..=4000).contains(&stretches.len()));
    assert_eq!([within + stretches.len() as u64 - 1, number(&found.json["switches"])], [TURNS; 2]);
}

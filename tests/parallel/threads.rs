//! Threads, their names, and what they wait for. The hazards are programs in `testdata/threads/`.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Scratch, Status};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::records::ThreadHandle;

/// The calls of `every_call.c` under each setting: how many, and how many of them fail.
type Calls = &'static [(&'static str, u64, i64)];

const ALWAYS: Calls =
    &[("pthread_create", 4, 0), ("thrd_create", 1, 0), ("pthread_setname_np", 2, 1)];
const JOINS: Calls = &[
    ("pthread_join", 1, 0),
    ("pthread_tryjoin_np", 1, 0),
    ("pthread_timedjoin_np", 1, 0),
    ("pthread_clockjoin_np", 1, 0),
    ("thrd_join", 1, 0),
];
const BARRIERS: Calls = &[("pthread_barrier_wait", 1, 0)];
const MUTEXES: Calls = &[
    ("pthread_mutex_lock", 2, 0),
    ("pthread_mutex_trylock", 1, 1),
    ("pthread_mutex_timedlock", 1, 1),
    ("pthread_mutex_clocklock", 1, 1),
    ("pthread_mutex_unlock", 2, 0),
    ("pthread_cond_wait", 1, 0),
    ("pthread_cond_timedwait", 1, 1),
    ("pthread_cond_clockwait", 1, 1),
    ("pthread_cond_signal", 1, 0),
    ("pthread_cond_broadcast", 1, 0),
    ("mtx_lock", 2, 0),
    ("mtx_trylock", 1, 1),
    ("mtx_timedlock", 1, 1),
    ("mtx_unlock", 2, 0),
    ("cnd_wait", 1, 0),
    ("cnd_timedwait", 1, 1),
    ("cnd_signal", 1, 0),
    ("cnd_broadcast", 1, 0),
];
const READ_WRITE_LOCKS: Calls = &[
    ("pthread_rwlock_rdlock", 1, 0),
    ("pthread_rwlock_tryrdlock", 1, 0),
    ("pthread_rwlock_timedrdlock", 1, 0),
    ("pthread_rwlock_clockrdlock", 1, 0),
    ("pthread_rwlock_wrlock", 1, 0),
    ("pthread_rwlock_trywrlock", 1, 1),
    ("pthread_rwlock_timedwrlock", 1, 1),
    ("pthread_rwlock_clockwrlock", 1, 1),
    ("pthread_rwlock_unlock", 4, 0),
];
const SPIN_LOCKS: Calls =
    &[("pthread_spin_lock", 1, 0), ("pthread_spin_trylock", 1, 1), ("pthread_spin_unlock", 1, 0)];

fn build(program: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -pthread", format!("threads/{program}.c"), "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

#[track_caller]
fn assert_wrapped_calls(scratch: &Scratch, expected: &[Calls]) {
    let mut calls = scratch.profile().calls_by_name();
    calls.retain(|name, _| {
        ["pthread_", "thrd_", "mtx_", "cnd_"].iter().any(|it| name.starts_with(it))
    });
    let expected = expected.iter().copied().flatten().map(|&(name, count, _)| (name.into(), count));
    assert_eq!(calls, BTreeMap::from_iter(expected));
}

#[test]
fn each_setting_records_its_calls_and_changes_no_result() {
    let scratch = build("every_call");
    let original = scratch.command("./app").succeed();
    let cases: [(&str, &str, &[Calls]); 9] = [
        ("TRACE", "off", &[ALWAYS, JOINS, BARRIERS]),
        ("TRACE_THREAD_JOIN", "off", &[ALWAYS, BARRIERS]),
        ("TRACE_THREAD_BARRIERS", "off", &[ALWAYS, JOINS]),
        ("TRACE_THREAD_LOCKS", "on", &[ALWAYS, JOINS, BARRIERS, MUTEXES]),
        ("TRACE_THREAD_RW_LOCKS", "on", &[ALWAYS, JOINS, BARRIERS, READ_WRITE_LOCKS]),
        ("TRACE_THREAD_SPIN_LOCKS", "on", &[ALWAYS, JOINS, BARRIERS, SPIN_LOCKS]),
        ("DISABLE_CATEGORIES", "pthread", &[]),
        ("TRACE_DELAY", "100000", &[]),
        ("INIT_ENABLED", "off", &[]),
    ];
    for (name, value, expected) in cases {
        let run = scratch.command("./app.inst").env(format!("ROCPROFSYS_{name}"), value).succeed();
        assert_eq!(run.stdout, original.stdout, "{name}");
        assert_wrapped_calls(&scratch, expected);
        scratch.remove_outputs();
    }
}

#[test]
fn a_plain_sampled_program_has_each_call_with_its_object_and_its_error() {
    let scratch = build("every_call");
    let original = scratch.command("./app").succeed();
    let flags = "--use-sampling -I mutex-locks rw-locks spin-locks -- ./app";
    let run = scratch.ours("run").words(flags).succeed();
    assert_eq!(run.stdout, original.stdout);
    let all = [ALWAYS, JOINS, BARRIERS, MUTEXES, READ_WRITE_LOCKS, SPIN_LOCKS];
    assert_wrapped_calls(&scratch, &all);

    let trace = scratch.trace();
    let values = |pattern: &str, key: &str| -> Vec<i64> {
        let rows = trace.query(&format!(
            "select int_value from slice join args using (arg_set_id)
             where category = 'pthread' and name glob '{pattern}' and key = 'debug.{key}' order by ts"
        ));
        rows.iter().map(|row| row[0].integer()).collect()
    };
    for &(name, count, failures) in all.into_iter().flatten() {
        assert_eq!(values(name, "object").len() as u64, count, "{name}");
        assert_eq!(values(name, "error").len() as i64, failures, "{name}");
    }
    assert_eq!(values("pthread_mutex_trylock", "error"), [i64::from(libc::EBUSY)]);
    assert_eq!(values("pthread_cond_timedwait", "error"), [i64::from(libc::ETIMEDOUT)]);

    let printed = run.stderr.lines().find_map(|line| line.strip_prefix("objects: ")).unwrap();
    let addresses: Vec<i64> = printed.split(' ').map(|word| word.parse().unwrap()).collect();
    let kinds =
        ["*_mutex_*", "*_cond_*", "*_rwlock_*", "*_spin_*", "*_barrier_*", "mtx_*", "cnd_*"];
    for (kind, address) in kinds.into_iter().zip(&addresses) {
        assert!(values(kind, "object").iter().all(|object| object == address), "{kind}");
    }
    assert_eq!(values("*_cond_*wait", "object_2"), [addresses[0]; 3]);
    assert_eq!(values("*_create", "object"), values("*_*join*", "object"));
    assert_eq!(
        trace.texts(
            "select extract_arg(arg_set_id, 'debug.name') from slice where name = 'pthread_setname_np' order by ts"
        ),
        ["it's first", "a name that is too long"]
    );
    assert_eq!(trace.integer("select count(*) from thread where name glob '*(it''s first)'"), 1);
}

#[test]
fn a_killed_run_knows_its_threads_name_and_which_call_created_it() {
    let scratch = build("killed");
    let run = scratch.command("./app.inst").env("ROCPROFSYS_TMPDIR", scratch.root()).run();
    assert_eq!(run.status, Status::Killed(libc::SIGKILL));
    scratch.ours("report").arg(".").succeed();
    let trace = scratch.trace();
    let of_worker = "select thread.name from slice join thread_track on track_id = thread_track.id
                     join thread using (utid) where slice.name = 'worker'";
    assert_eq!(trace.texts(of_worker), ["Thread 1 (solver)"]);

    let created = trace.integer(
        "select extract_arg(arg_set_id, 'debug.object') from slice where name = 'pthread_create'",
    );
    let recording = Recording::open(&scratch.find_one(r"recording.*\.rocprofsys")).unwrap();
    let handles = recording.records().filter(|it: &ThreadHandle| it.handle == created as u64);
    assert_eq!(Vec::from_iter(handles.map(|it| it.thread)), [1]);
}

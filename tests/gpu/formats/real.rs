//! All formats agree on what the back ends really record.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Archive, Command, Database, Profile, RocmDouble, Scratch};

use crate::opencl;

type Counts = BTreeMap<String, u64>;

fn with_all_formats(command: Command) -> Command {
    command.envs([("ROCPROFSYS_USE_ROCPD", "1"), ("ROCPROFSYS_USE_OTF2", "1")])
}

/// Gives how often each activity occurs, and the same for the functions that launched any.
fn agreed_counts(scratch: &Scratch) -> (Counts, Counts) {
    let trace = scratch.trace();
    let counts = |sql: &str| {
        let rows = trace.query(sql);
        Counts::from_iter(rows.iter().map(|row| (row[0].text().into(), row[1].integer() as u64)))
    };
    let activities = counts(
        "select s.name, count(*) from slice s join process_track t on t.id = track_id
         where category != 'rocprof-sys' group by 1",
    );
    let archive = Archive::open(scratch.find_one(r"traces\.otf2"));
    assert_eq!(archive.calls_by_name(" of Process "), activities);

    let database = Database::open(scratch, r"rocpd-\d+\.db");
    let mut timed = database.counts(
        "select name, count(*) from (select name from kernels union all select name from memory_copies
             union all select name from samples join events_args using (event_id)
             where arg_name = 'queue') group by 1",
    );
    let memory = database.rows("select count(*) from memory_allocations")[0][0].as_u64().unwrap();
    assert_eq!(timed.values().sum::<u64>() + memory, activities.values().sum::<u64>());
    let profile = Profile::read(scratch.find_one(r"device_time-\d+\.json"));
    for row in profile.rows.iter().filter(|row| row.path.len() == 2) {
        *timed.get_mut(row.name()).unwrap() -= row.count;
    }
    assert!(timed.values().all(|&unaccounted| unaccounted == 0), "{timed:?}\n{profile}");

    // An arrow that was turned round would lead to a thread.
    let backwards = "select count(*) from flow join slice s on s.id = slice_in
        join thread_track t on t.id = s.track_id";
    assert_eq!(trace.integer(backwards), 0);
    let launchers = database.counts(
        "select caller.name, count(*) from kernels join regions call using (stack_id)
         join regions caller on caller.stack_id = call.parent_stack_id group by 1",
    );
    let by_arrows = counts(
        "select caller.name, count(*) from slice kernel
         join slice call on call.id = (select min(slice_out) from preceding_flow(kernel.id))
         join slice caller on caller.id = call.parent_id
         where extract_arg(kernel.arg_set_id, 'debug.dispatch_id') is not null group by 1",
    );
    assert_eq!(by_arrows, launchers);
    (activities, launchers)
}

#[test]
fn of_opencl() {
    let scratch = opencl::build("commands", "-lOpenCL");
    with_all_formats(scratch.command("./app.inst").on_pocl()).succeed();
    let (activities, launchers) = agreed_counts(&scratch);
    assert_eq!(["increment", "reverse", "Fill"].map(|name| activities[name]), [5, 2, 1]);
    assert_eq!((launchers["compute"], launchers.values().sum()), (5, 7u64));
}

#[test]
fn of_the_double_of_rocm() {
    let scratch = Scratch::new();
    RocmDouble::new(&scratch).app("");
    let domains = "hip_api,kernel_dispatch,memory_copy,memory_allocation,scratch_memory";
    let command = scratch.command("./app.inst").arg("tour").env("ROCPROFSYS_ROCM_DOMAINS", domains);
    with_all_formats(command).succeed();
    let (activities, launchers) = agreed_counts(&scratch);
    assert_eq!(["saxpy", "math::reduce<double>"].map(|name| activities[name]), [3, 1]);
    assert_eq!(["step", "second_gpu"].map(|name| launchers[name]), [3, 1]);
}

//! Counters at entries and exits.

use rocprof_sys_harness::{Profile, Scratch};

use crate::{has_counted, rewritten, run};

const FAULTS: &str = r"papi_array_page_faults-\d+\.json";

/// The runtime's own buffers fault too.
#[track_caller]
fn assert_faults(profile: &Profile, path: &str, calls: u64, each: f64) {
    let sum: f64 = profile.matching(path).map(|row| row.sum).sum();
    assert_eq!(profile.calls(path), calls, "{path}");
    assert!((each..each + 50.0).contains(&(sum / calls as f64)), "{path}: {sum}");
}

fn faults(scratch: &Scratch) -> Profile {
    Profile::read(scratch.find_one(FAULTS))
}

#[test]
fn each_call_gets_the_events_of_its_own_thread() {
    let scratch = rewritten();
    let settings = "PAPI_EVENTS=perf::PERF_COUNT_SW_PAGE_FAULTS,task-clock \
                    TIMEMORY_COMPONENTS=wall_clock,read_char MEMORY_UNITS=B";
    if !has_counted(&run(scratch.command("./app.inst"), settings)) {
        return assert_eq!(scratch.profile().calls("touch"), 2);
    }
    let profile = faults(&scratch);
    assert_faults(&profile, "main > touch", 1, 5000.0);
    assert_faults(&profile, "worker > touch", 1, 1000.0);
    assert_faults(&profile, "in_a_thread", 1, 0.0);
    let clock = Profile::read(scratch.find_one(r"papi_array_task_clock-\d+\.json"));
    assert!(clock.matching("main > compute").all(|row| row.sum > 1e8));
    // Reading a counter is not the program's I/O.
    for reads in scratch.find(r"read_char-\d+\.json").iter().map(Profile::read) {
        assert_eq!(reads.matching("copy").map(|row| row.sum).collect::<Vec<_>>(), [3e6]);
    }
}

#[test]
fn a_missing_counter_is_explained_once_and_the_run_goes_on() {
    let scratch = rewritten();
    scratch.compile("gcc", "counters/forbid.c", "forbid");
    let listing = scratch.ours("avail").words("--csv -H -b -A").succeed().stdout;
    for command in [scratch.command("./app.inst"), scratch.command("./forbid").arg("./app.inst")] {
        scratch.remove_outputs();
        let run = run(command.arg("threads"), "PAPI_EVENTS=PAPI_TOT_INS,faults,PAPI_DP_OPS,cycels");
        let count = |text| run.stderr.matches(text).count();
        assert_eq!([count("'PAPI_DP_OPS' is no preset"), count("no counter 'cycels'")], [1, 1]);
        assert_eq!(scratch.profile().calls("touch"), 20);
        let instructions = scratch.find(r"papi_array_PAPI_TOT_INS-\d+\.json").len();
        assert_eq!(count("cannot count PAPI_TOT_INS") + instructions, 1, "{run}");
        if has_counted(&run) {
            assert_faults(&faults(&scratch), "touch", 20, 1000.0);
            assert!(listing.contains("perf::PERF_COUNT_SW_PAGE_FAULTS\n"), "{listing}");
            assert!(instructions == 0 || listing.contains("PAPI_TOT_INS\n"), "{listing}");
        } else {
            assert_eq!(scratch.find("papi_array.*").len(), 0);
        }
    }
}

#[test]
fn a_forked_child_counts_for_itself() {
    let scratch = rewritten();
    let run = run(scratch.command("./app.inst").arg("fork"), "PAPI_EVENTS=page-faults");
    let profiles: Vec<_> = scratch.find(FAULTS).iter().map(Profile::read).collect();
    assert_eq!(profiles.len(), if has_counted(&run) { 2 } else { 0 });
    for profile in profiles {
        let is_child = profile.calls("in_child") > 0;
        assert_faults(&profile, "touch", 1, if is_child { 3000.0 } else { 5000.0 });
    }
}

#[test]
fn files_on_the_numbers_of_our_descriptors_are_left_alone() {
    let scratch = rewritten();
    for sampling in ["off", "on"] {
        scratch.remove_outputs();
        let settings = format!(
            "PAPI_EVENTS=page-faults,task-clock TIMEMORY_COMPONENTS=papi_array USE_SAMPLING={sampling}"
        );
        // The program asserts that its files are open, and that their offsets have not moved.
        let run = run(scratch.command("./app.inst").arg("close"), &settings);
        if has_counted(&run) {
            assert!(run.stderr.contains("The program closed the descriptors"), "{run}");
            assert_faults(&faults(&scratch), "replace_descriptors > touch", 1, 2000.0);
            assert_faults(&faults(&scratch), "worker > touch", 2, 1000.0);
        }
    }
}

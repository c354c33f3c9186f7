//! ROCTx without the SDK, against a double of its libraries.

use rocprof_sys_harness::{Finished, Scratch};

/// A folder with `app` and `app.inst`.
fn built(library: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile(
        &format!("gcc -shared -fPIC {flags}"),
        "gpu/roctx_library.c",
        &format!("lib{library}.so"),
    );
    scratch.compile(
        &format!("gcc -pthread {flags} -L. -l{library} -Wl,-rpath,$ORIGIN"),
        "gpu/roctx.c",
        "app",
    );
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

fn run(scratch: &Scratch, settings: &[(&str, &str)]) -> Finished {
    scratch.remove_outputs();
    let run = scratch.command("./app.inst").envs(settings.iter().copied()).succeed();
    assert_eq!(run.stdout, scratch.command("./app").succeed().stdout);
    run
}

fn markers(scratch: &Scratch) -> String {
    let sql = "select name || ' ' || count(*) from slice where category = 'rocm_marker_api' group by name order by name";
    scratch.trace().texts(sql).join(", ")
}

#[test]
fn both_libraries_give_ranges_and_marks_and_keep_their_results() {
    for (library, flags) in [("roctx64", ""), ("rocprofiler-sdk-roctx", "-DSDK")] {
        let scratch = built(library, flags);
        let run = run(&scratch, &[]);
        let expected = "crossing 1, handed over 1, last 1, never stopped 1, on the worker 1, outer 1, \
                        roctxMarkA 1, step 3, tick 3";
        assert_eq!(markers(&scratch), expected, "{library}");
        assert!(run.stderr.contains("never stopped, and end with the process: 1."), "{run}");
        let (profile, trace) = (scratch.profile(), scratch.trace());
        assert_eq!(profile.calls("main > outer > step > leaf"), 3);
        assert_eq!(profile.calls("worker > on the worker"), 1);

        let holds = |condition: &str| {
            trace.integer(&format!(
                "select count(*) from slice h, slice c, slice w, slice o, slice l where h.name = 'handed over'
                 and c.name = 'crossing' and w.name = 'on the worker' and o.name = 'outer' and l.name = 'last'
                 and {condition}"
            ))
        };
        assert_eq!(holds("h.ts + h.dur between w.ts and w.ts + w.dur"), 1);
        assert_eq!(holds("h.ts < c.ts and c.ts < w.ts and h.ts + h.dur < c.ts + c.dur"), 1);
        assert_eq!(holds("l.parent_id = o.id"), 1);
        let named = trace
            .integer("select count(*) from thread where name like '%a worker with a long name%'");
        assert_eq!(named, i64::from(flags == "-DSDK"));
    }
}

#[test]
fn the_domain_the_category_and_the_operations_choose_what_is_recorded() {
    let scratch = built("roctx64", "");
    for (name, value, expected) in [
        ("ROCM_DOMAINS", "hip_api", ""),
        ("USE_ROCM", "off", ""),
        ("DISABLE_CATEGORIES", "rocm_marker_api", ""),
        ("ROCM_MARKER_API_OPERATIONS", "mark", "last 1, roctxMarkA 1, tick 3"),
        ("ROCM_MARKER_API_OPERATIONS_EXCLUDE", "mark,start", "on the worker 1, outer 1, step 3"),
    ] {
        run(&scratch, &[(&format!("ROCPROFSYS_{name}"), value)]);
        assert_eq!(markers(&scratch), expected, "{name}");
    }
}

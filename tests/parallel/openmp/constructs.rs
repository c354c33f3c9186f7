//! The slices of regions, barriers, locks and targets.

use rocprof_sys_harness::Scratch;

use super::{BOTH_WAYS, ON_LIBOMP, Program, Way, unfinished};
use crate::outline::assert_outline;

const CONSTRUCTS: &str = "
    > omp parallel [team] = 2
    omp parallel [team] > omp implicit task [team] = 2
    > omp implicit task [team] = 4
    omp implicit task [team] > omp barrier [barrier] = 6
    omp implicit task [team] > omp critical wait [guarded] = 6
    omp implicit task [team] > omp critical [guarded] = 6
    omp implicit task [team] > omp set lock [set] = 6
    omp implicit task [team] > omp unset lock [unset] = 6
    omp implicit task [team] > omp set lock [set outer] = 6
    omp implicit task [team] > omp set lock [test inner] = 6
    omp implicit task [team] > omp unset lock [unset inner] = 6
    omp implicit task [team] > omp unset lock [unset outer] = 6
    > omp parallel [last] = 1
    omp parallel [last] > omp implicit task [last] = 1
    > omp implicit task [last] = 1
    omp implicit task [last] > omp barrier [last] = 2";

#[test]
fn each_construct_of_clang_has_its_place_and_parent() {
    let program = Program::new("clang -O2 -g -fopenmp", "constructs.c");
    let own = "
        omp implicit task [team] > omp loop [loop] = 6
        omp loop [loop] > omp ordered wait [ordered] = 14
        omp loop [loop] > omp ordered [ordered] = 14
        omp implicit task [team] > omp barrier [loop] = 6
        omp implicit task [team] > omp sections [sections] = 6
        omp implicit task [team] > omp masked [master] = 2
        omp implicit task [team] > omp barrier [team] = 6";
    for way in BOTH_WAYS {
        program.run(way, &[]);
        assert_outline(&program.outline(&[]), &[CONSTRUCTS, own].concat());
    }
}

#[test]
fn gcc_has_each_construct_once_on_either_run_time() {
    let program = Program::new("gcc -O2 -g -fopenmp", "constructs.c");
    // Its line table gives the barrier of the loop no line of its own.
    let on_libgomp = "
        omp implicit task [team] > omp barrier [team] = 12
        omp implicit task [team] > omp ordered wait [ordered] = 14
        omp implicit task [team] > omp ordered [ordered] = 14";
    let on_libomp = "
        omp implicit task [team] > omp barrier [team] = 12
        omp implicit task [team] > omp loop [team] = 12
        omp loop [team] > omp ordered wait [ordered] = 14
        omp loop [team] > omp ordered [ordered] = 14";
    for way in BOTH_WAYS {
        for (variables, own) in [(&[][..], on_libgomp), (ON_LIBOMP, on_libomp)] {
            program.run(way, variables);
            assert_outline(&program.outline(&[]), &[CONSTRUCTS, own].concat());
        }
    }
}

#[test]
fn constructs_and_functions_nest_in_one_another() {
    for compiler in ["gcc", "clang"] {
        let program = Program::new(&format!("{compiler} -O0 -g -fopenmp"), "constructs.c");
        program.run(Way::Rewritten, &[]);
        let lines = program.outline(&["shared", "guarded", "add"]);
        for line in [
            "shared > omp parallel [team] = 2",
            "omp implicit task [team] > guarded = 6",
            "guarded > omp critical [guarded] = 6",
            "omp critical [guarded] > add = 6",
            "omp implicit task [last] > add = 2",
        ] {
            assert!(lines.iter().any(|it| it == line), "{compiler}: no {line} in {lines:#?}");
        }
        let trace = program.scratch.trace();
        let mut calls = program.scratch.profile().calls_by_name();
        calls.retain(|_, count| *count > 0);
        assert_eq!(calls, trace.slices_by_name());

        let distinct = |what: &str, name: &str| {
            trace.integer(&format!(
                "select count(*) from (select distinct {what} from slice where name glob '{name}*')"
            ))
        };
        let [region, thread, barrier, object] = ["region", "team_thread", "barrier", "object"]
            .map(|name| format!("extract_arg(arg_set_id, 'debug.{name}')"));
        assert_eq!(distinct(&region, "omp parallel"), 3);
        assert_eq!(distinct(&format!("{region}, {thread}"), "omp implicit task"), 3 + 3 + 2);
        assert_eq!(distinct(&format!("{region}, {barrier}"), "omp barrier"), 3 + 3 + 1);
        assert_eq!(distinct(&object, "omp *set lock"), 2);
    }
}

#[test]
fn fortran_has_its_lines_on_either_run_time() {
    let program = Program::new("gfortran -O2 -g -fopenmp", "regions.f90");
    let expected = "
        omp parallel [team] = 4
        omp implicit task [team] = 12
        omp barrier [team] = 24
        omp barrier [barrier] = 12
        omp set lock [set] = 40
        omp unset lock [unset] = 40
        omp critical wait [critical] = 12
        omp critical [critical] = 12";
    program.run(Way::Rewritten, &[]);
    assert_outline(&program.counts(), expected);
    program.run(Way::Launched, ON_LIBOMP);
    assert_outline(&program.counts(), &format!("{expected}\nomp loop [team] = 12"));
}

#[test]
fn the_slices_of_workers_end_with_their_region() {
    let region = |table| format!("extract_arg({table}.arg_set_id, 'debug.region')");
    let within_their_region = format!(
        "select count(*) from slice task join slice region on {} = {}
         where task.name glob 'omp implicit task*' and region.name glob 'omp parallel*'
             and task.ts >= region.ts and task.ts + task.dur <= region.ts + region.dur",
        region("task"),
        region("region")
    );
    for compiler in ["gcc", "clang"] {
        let program = Program::new(&format!("{compiler} -O2 -g -fopenmp"), "pauses.c");
        for (way, ending) in [(Way::Rewritten, "return"), (Way::Launched, "_exit")] {
            // The workers of libomp sleep on condition variables.
            program.run_with(way, |it| it.arg(ending).env("ROCPROFSYS_TRACE_THREAD_LOCKS", "1"));
            let tasks = program.scratch.traces().map(|trace| {
                assert_eq!(unfinished(&trace), 0);
                assert_eq!(
                    trace.integer("select count(*) from slice where name glob 'popped*'"),
                    0
                );
                trace.integer(&within_their_region)
            });
            let mut tasks: Vec<_> = tasks.collect();
            tasks.sort_unstable();
            assert_eq!(tasks, [2, 4 + 2 + 1 + 2 + 2 * 2 + 2 + 3], "{compiler}, {ending}");
        }
    }
}

#[test]
fn the_wait_for_a_lock_keeps_its_start_when_components_are_read() {
    let program = Program::new("clang -O2 -g -fopenmp", "held_lock.c");
    program.run(Way::Launched, &[("ROCPROFSYS_TIMEMORY_COMPONENTS", "wall_clock,cpu_clock")]);
    let before_the_release = "select count(*) from slice where name glob 'omp set lock*'
        and ts < (select min(ts) from slice where name glob 'omp masked*')";
    assert_eq!(program.scratch.trace().integer(before_the_release), 2);
}

#[test]
fn target_regions_have_their_operations_and_bytes() {
    let scratch = Scratch::new();
    let double =
        scratch.compile("clang -shared -fPIC -DLIBRARY", "openmp/target_double.c", "libdouble.so");
    let program =
        Program::in_folder(scratch, &format!("clang -g {}", double.display()), "target_double.c");
    program.run(Way::Rewritten, &[]);
    let expected = "
        > omp target [target] = 1
        omp target [target] > omp target allocate [target] = 1
        omp target [target] > omp target copy to device [target] = 1
        omp target [target] > omp target submit [target] = 1
        omp target [target] > omp target copy from device [target] = 1
        omp target [target] > omp target free [target] = 1";
    assert_outline(&program.outline(&[]), expected);
    let values = program.scratch.trace().texts(
        "select group_concat(substr(key, 7) || '=' || int_value, ' ') from slice join args using (arg_set_id)
         where category = 'ompt' and key in ('debug.device', 'debug.bytes', 'debug.teams')
         group by slice.id order by slice.id",
    );
    let moved = "device=2 bytes=800";
    assert_eq!(values, ["device=2", moved, moved, "teams=7", "device=2 bytes=80"]);
}

//! OpenMP, on the real libomp and libgomp.

use rocprof_sys_harness::{Command, Finished, Scratch, Trace, binary};

use crate::outline::{assert_outline, commenter, outline};

/// `app` and `app.inst`, built from a file in `testdata/openmp/`.
struct Program {
    scratch: Scratch,
    source: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Rewritten,
    Launched,
}

const BOTH_WAYS: [Way; 2] = [Way::Rewritten, Way::Launched];
/// It then serves the entries of libgomp.
const ON_LIBOMP: &[(&str, &str)] = &[("LD_PRELOAD", "libomp.so.5")];

impl Program {
    fn new(compiler: &str, source: &str) -> Self {
        Self::in_folder(Scratch::new(), compiler, source)
    }

    fn in_folder(scratch: Scratch, compiler: &str, source: &str) -> Self {
        let source = format!("openmp/{source}");
        scratch.compile(compiler, &source, "app");
        scratch.instrument("-i 0", "app", "app.inst");
        Self { scratch, source }
    }

    /// Asserts that the program does what it does without us.
    fn run_with(&self, way: Way, prepare: impl Fn(Command) -> Command) -> Finished {
        let command = |program| {
            let command = self.scratch.command(program).env("OMP_WAIT_POLICY", "passive");
            prepare(command.env("ROCPROFSYS_USE_OMPT", "1"))
        };
        self.scratch.remove_outputs();
        let run = match way {
            Way::Rewritten => command("./app.inst").run(),
            Way::Launched => {
                command("./app").under(binary("rocprof-sys-run"), "--mode trace --").run()
            }
        };
        run.assert_same_behaviour(&command("./app").succeed());
        assert!(!run.stderr.contains("Unbalanced"), "{run}");
        run
    }

    fn run(&self, way: Way, variables: &[(&str, &str)]) -> Finished {
        self.run_with(way, |command| command.envs(variables.iter().copied()))
    }

    fn outline(&self, functions: &[&str]) -> Vec<String> {
        let trace = self.scratch.trace();
        assert_eq!(unfinished(&trace), 0);
        outline(&trace, "ompt", functions, &self.source)
    }

    /// The slices of each construct, whatever their parents.
    fn counts(&self) -> Vec<String> {
        let (trace, with_comments) = (self.scratch.trace(), commenter(&self.source));
        assert_eq!(unfinished(&trace), 0);
        let counts =
            trace.slices_by_name().into_iter().filter(|(name, _)| name.starts_with("omp "));
        let mut lines: Vec<_> =
            counts.map(|(name, count)| format!("{} = {count}", with_comments(&name))).collect();
        lines.sort();
        lines
    }
}

/// The slices of OpenMP that did not end by themselves, or are in pieces.
fn unfinished(trace: &Trace) -> i64 {
    trace.integer(
        "select count(*) from slice
         where category = 'ompt' and extract_arg(arg_set_id, 'debug.end') is not null",
    )
}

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

const TASKS: &str = "
    omp parallel [team] = 1
    omp implicit task [team] = 3
    omp barrier [team] = 3
    omp task [tied] = 232
    omp task [untied] = 232
    omp taskwait [wait] = 232
    omp task [taskloop] = 5
    omp task [undeferred] = 1
    omp task [yielding] = 50";

#[test]
fn each_task_of_libomp_counts_once_however_often_it_is_resumed() {
    let program = Program::new("clang++ -O2 -g -fopenmp", "tasks.cpp");
    // An untied task of clang gives way as it starts, and at each `taskyield`.
    let own = "
        omp single [single] = 1
        omp barrier [single] = 3
        omp task resumed [untied] = 232
        omp task resumed [yielding] = 200
        omp taskloop [taskloop] = 1
        omp taskgroup wait [taskloop] = 1";
    for way in [Way::Launched, Way::Rewritten] {
        program.run(way, &[]);
        assert_outline(&program.counts(), &[TASKS, own].concat());
    }
    let mut lines = program.outline(&["fibonacci", "fail"]);
    lines.retain(|line| line.contains("> f"));
    let parents = "
        omp single [single] > fibonacci = 1
        omp task [tied] > fibonacci = 232
        omp task resumed [untied] > fibonacci = 232
        omp task [undeferred] > fail = 1";
    assert_outline(&lines, parents);
}

#[test]
fn each_task_of_libgomp_holds_its_calls() {
    let program = Program::new("g++ -O2 -g -fopenmp", "tasks.cpp");
    for way in [Way::Launched, Way::Rewritten] {
        program.run(way, &[]);
        let mut counts = program.counts();
        counts.retain(|line| !line.starts_with("omp taskgroup"));
        assert_outline(&counts, TASKS);
    }
    let mut lines = program.outline(&["fibonacci", "fail"]);
    lines.retain(|line| line.contains("> f"));
    let parents = "
        omp implicit task [team] > fibonacci = 1
        omp task [tied] > fibonacci = 232
        omp task [untied] > fibonacci = 232
        omp task [undeferred] > fail = 1";
    assert_outline(&lines, parents);
}

#[test]
fn task_constructs_past_the_limit_still_run_and_are_told_of() {
    let program = Program::new("gcc -O0 -g -fopenmp", "many_tasks.c");
    let run = program.run(Way::Launched, &[]);
    assert_eq!(run.stderr.matches("has run over 1024 different ones").count(), 1, "{run}");
    assert_outline(&program.counts(), "omp task [many_tasks.c:10] = 2048");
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
fn a_library_may_start_openmp_before_the_runtime_or_long_after() {
    let expected = "omp parallel [constructor] = 1
        omp implicit task [constructor] = 2
        omp barrier [constructor] = 2";
    let with_library = |compiler: &str, flags: &str| {
        let scratch = Scratch::new();
        let build = format!("{compiler} -g -fopenmp -shared -fPIC -DLIBRARY");
        let library = scratch.compile(&build, "openmp/early.c", "libearly.so");
        let flags = flags.replace("LIBRARY", library.to_str().unwrap());
        Program::in_folder(scratch, &format!("gcc {flags}"), "early.c")
    };
    let [linked, opens_libomp, opens_libgomp] =
        [("clang", "-Wl,--no-as-needed LIBRARY"), ("clang", ""), ("gcc", "")]
            .map(|(a, b)| with_library(a, b));
    for way in BOTH_WAYS {
        linked.run(way, &[]);
        assert_outline(&linked.counts(), expected);
        for program in [&opens_libomp, &opens_libgomp] {
            program.run_with(way, |command| command.arg("./libearly.so"));
            assert_outline(&program.counts(), expected);
        }
    }
}

#[test]
fn a_second_copy_of_libgomp_is_told_of() {
    let scratch = Scratch::new();
    let build = "gcc -g -fopenmp -shared -fPIC -DLIBRARY";
    let library = scratch.compile(build, "openmp/early.c", "libearly.so");
    let libgomp = scratch.tool("gcc").arg("-print-file-name=libgomp.so.1").succeed().stdout;
    // As a wheel does, the copy and its user get another name for it.
    let name = regex::bytes::Regex::new(r"libgomp\.so").unwrap();
    for (from, to) in [(libgomp.trim_end().into(), "libcopy.so.1"), (library, "libuser.so")] {
        let bytes = std::fs::read(from).unwrap();
        std::fs::write(scratch.root().join(to), name.replace_all(&bytes, b"libcopy.so")).unwrap();
    }
    let program = Program::in_folder(scratch, "gcc", "early.c");
    let run = program.run_with(Way::Launched, |it| {
        it.env("LD_LIBRARY_PATH", ".").words("./libearly.so ./libuser.so")
    });
    let note = "libcopy.so.1 is not recorded, because another libgomp was loaded before it";
    assert_eq!(run.stderr.matches(note).count(), 1, "{run}");
    assert!(program.counts().contains(&"omp parallel [constructor] = 1".into()));
}

#[test]
fn another_tool_keeps_working_and_the_user_is_told() {
    let program = Program::new("clang -O2 -fopenmp", "constructs.c");
    let tool = program.scratch.compile("clang -shared -fPIC", "openmp/other_tool.c", "libtool.so");
    let tool = tool.to_str().unwrap();
    let check = |run: Finished, is_told: bool| {
        assert_eq!(run.stdout.matches("the other tool saw a region").count(), 3, "{run}");
        assert_eq!(
            run.stderr.matches("OpenMP is not recorded").count(),
            usize::from(is_told),
            "{run}"
        );
    };
    for way in BOTH_WAYS {
        check(program.run(way, &[("OMP_TOOL_LIBRARIES", tool)]), true);
        check(program.run(way, &[("LD_PRELOAD", tool)]), true);
    }
    let flags = format!("clang -O2 -fopenmp -Wl,--no-as-needed -lomp {tool}");
    let linked = Program::new(&flags, "constructs.c");
    for way in BOTH_WAYS {
        check(linked.run(way, &[]), true);
        check(linked.run(way, &[("ROCPROFSYS_USE_OMPT", "0")]), false);
    }
    let run = program.run(Way::Rewritten, &[("OMP_TOOL", "disabled")]);
    assert!(run.stderr.contains("OpenMP is not recorded, because OMP_TOOL is disabled"), "{run}");
}

#[test]
fn settings_decide_and_files_without_lines_give_addresses() {
    let program = Program::new("clang -O0 -fopenmp", "constructs.c");
    let regions = || {
        let mut calls = program.scratch.profile().calls_by_name();
        calls.retain(|name, _| name.starts_with("omp parallel"));
        Vec::from_iter(
            calls
                .iter()
                .map(|(name, count)| (name.split("+0x").next().unwrap().to_owned(), *count)),
        )
    };
    for off in [("ROCPROFSYS_USE_OMPT", "0"), ("ROCPROFSYS_DISABLE_CATEGORIES", "ompt")] {
        program.run(Way::Rewritten, &[off]);
        assert_eq!(regions(), []);
    }
    // Scripts for the tool that we replace name it there.
    program.run(Way::Rewritten, &[("OMP_TOOL_LIBRARIES", "/opt/rocm/lib/librocprof-sys-dl.so")]);
    let named = [("last", 1), ("shared", 2)]
        .map(|(it, count)| (format!("omp parallel [{it} at app.inst"), count));
    assert_eq!(regions(), named);

    std::fs::remove_file(program.scratch.path("app.inst")).unwrap();
    let report =
        program.scratch.ours("report").arg(program.scratch.find_one(r".*\.rocprofsys")).succeed();
    assert!(report.stderr.contains("OpenMP constructs show addresses and no lines"), "{report}");
    assert!(regions().iter().map(|(name, _)| name).eq(["omp parallel [app.inst"; 2]));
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

//! The tools interface of the real Kokkos.

use rocprof_sys_harness::{Command, Finished, Scratch, binary};

use crate::outline::{assert_outline, outline};

const SOURCE: &str = "kokkos/kernels.cpp";

const KERNELS: &str = "
    > section = 1
    section > step region = 3
    step region > fill [for] = 3
    step region > prefix [scan] = 3
    step region > a long sum [reduce] = 3
    > event = 1
    > wait [fence] = 1
    > values [Host][allocate] = 1
    > values [Host][deallocate] = 1
    > copy [Host][allocate] = 1
    > copy [Host][deallocate] = 1";

fn rewritten(scratch: &Scratch) -> Command {
    scratch.command("./app.inst").env("ROCPROFSYS_USE_KOKKOSP", "1")
}

fn launched(scratch: &Scratch) -> Command {
    scratch.command("./app").under(binary("rocprof-sys-run"), "--mode trace -I kokkosp --")
}

/// Gives the run and its slices, but for the scratch memory of Kokkos itself.
fn run(scratch: &Scratch, command: Command, original: &Finished) -> (Finished, Vec<String>) {
    scratch.remove_outputs();
    let run = command.run();
    run.assert_same_behaviour(original);
    let mut lines = outline(&scratch.trace(), "kokkos", &[], SOURCE);
    lines.retain(|line| !line.contains("scratch_mem") && !line.contains("[unlabeled]"));
    (run, lines)
}

/// One test, since Kokkos takes seconds to compile.
#[test]
fn kokkos_reports_to_us_or_to_the_users_tool() {
    let scratch = Scratch::new();
    // Without optimisation, the functions that call the tool are not inlined.
    scratch.compile("g++ -O0 -I/usr/include/trilinos -ltrilinos_kokkoscore", SOURCE, "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let original = scratch.command("./app").succeed();
    each_event_has_its_parent(&scratch, &original);
    memory_has_a_track(&scratch, &original);
    settings_decide(&scratch, &original);
    another_tool_keeps_working(&scratch);
}

fn each_event_has_its_parent(scratch: &Scratch, original: &Finished) {
    let named =
        scratch.command("./app.inst").env("KOKKOS_PROFILE_LIBRARY", "/opt/librocprof-sys.so");
    for command in [launched(scratch), named, rewritten(scratch)] {
        assert_outline(&run(scratch, command, original).1, KERNELS);
    }
    let profile = scratch.profile();
    assert_eq!(profile.calls("main > section > step > step region"), 3);
    let in_fill = profile.rows.iter().filter(|row| row.path.iter().any(|it| it == "fill [for]"));
    let bodies = in_fill.filter(|row| row.name().ends_with("operator() const"));
    assert_eq!(bodies.map(|row| row.count).sum::<u64>(), 3000);
}

fn memory_has_a_track(scratch: &Scratch, original: &Finished) {
    let settings = [("ROCPROFSYS_KOKKOSP_DEEP_COPY", "1"), ("ROCPROFSYS_USE_ROCPD", "1")];
    let (_, lines) = run(scratch, launched(scratch).envs(settings), original);
    assert_outline(&lines, &format!("{KERNELS}\n> Host=copy <- Host=values [deep_copy] = 1"));
    let trace = scratch.trace();
    let bytes = "extract_arg(arg_set_id, 'debug.bytes')";
    assert_eq!(
        trace.integer(&format!("select {bytes} from slice where name glob '*deep_copy?'")),
        8000
    );
    let totals = trace.query(&format!(
        "select sum(iif(name glob '*deallocate?', -1, 1) * {bytes}) over (order by ts) from slice
         where name glob '*allocate?' order by ts"
    ));
    let track = trace.query(
        "select cast(value as integer) from counter join track on track.id = track_id
         where name = 'Kokkos Memory [Host]' order by ts",
    );
    assert_eq!(track, totals);
    let in_database = scratch.tool("sqlite3").arg(scratch.find_one(r"rocpd.*\.db")).arg(
        "select cast(value as integer) from counter_values where name = 'Kokkos Memory [Host]'
         order by timestamp",
    );
    let expected = String::from_iter(totals.iter().map(|row| format!("{}\n", row[0].integer())));
    assert_eq!(in_database.succeed().stdout, expected);
    assert_eq!([&totals[0][0], &totals[totals.len() - 1][0]].map(|it| it.integer()), [8000, 0]);
}

fn settings_decide(scratch: &Scratch, original: &Finished) {
    for off in [("ROCPROFSYS_USE_KOKKOSP", "0"), ("ROCPROFSYS_DISABLE_CATEGORIES", "kokkos")] {
        assert_outline(&run(scratch, rewritten(scratch).envs([off]), original).1, "");
    }
    let settings = [("PREFIX", "[k]"), ("NAME_LENGTH_MAX", "6"), ("KERNEL_LOGGER", "1")];
    let settings = settings.map(|(name, value)| (format!("ROCPROFSYS_KOKKOSP_{name}"), value));
    let (run, mut lines) = run(scratch, launched(scratch).envs(settings), original);
    lines.retain(|line| line.starts_with("step region >"));
    assert_outline(&lines, "step region > [k] fill [for] = 3\nstep region > [k] prefix [scan] = 3");
    assert_eq!(
        run.stderr.matches("[rocprof-sys] Kokkos: a long sum [reduce]\n").count(),
        3,
        "{run}"
    );
}

fn another_tool_keeps_working(scratch: &Scratch) {
    scratch.compile("gcc -shared -fPIC", "kokkos/other_tool.c", "libtool.so");
    let by_variable = |command: Command| command.env("KOKKOS_PROFILE_LIBRARY", "./libtool.so");
    let by_flag = |command: Command| command.arg("--kokkos-tools-library=./libtool.so");
    let original = by_variable(scratch.command("./app")).succeed();
    assert_eq!(original.stdout.matches("the other tool saw").count(), 6);
    for command in [by_variable(launched(scratch)), by_flag(rewritten(scratch))] {
        let (run, lines) = run(scratch, command, &original);
        assert_outline(&lines, "");
        assert_eq!(run.stderr.matches("Kokkos is not recorded, because").count(), 1, "{run}");
    }
}

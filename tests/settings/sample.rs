//! The commands that sample, from end to end. The program sets its length in CPU time, so the results
//! do not depend on load.

use rocprof_sys_harness::{Profile, Scratch};

/// 0.6 s of CPU time, of which the shortest part is a dozen of the slowest kernel ticks.
const WORK: &str = "6000 1";

fn built() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O2 -g -fomit-frame-pointer", "sampling/split.c", "app");
    scratch
}

#[track_caller]
fn assert_split(scratch: &Scratch, path_end: &str) {
    let profile = Profile::read(scratch.find_one(r"sampling_cpu_clock-.*\.json"));
    let seconds = |path: &str| profile.matching(path).map(|row| row.sum).sum::<f64>();
    for (name, expected) in [("fifty", 50.0), ("thirty", 30.0), ("twenty", 20.0)] {
        let percent = 100.0 * seconds(&format!("main > {name}{path_end}")) / seconds("main");
        assert!((percent - expected).abs() < 15.0, "{name} has {percent}%: {profile:?}");
    }
    assert!(profile.matching("main").all(|row| row.path[0] == "_start"), "{profile:?}");
}

#[test]
fn a_program_that_was_not_rewritten_is_sampled() {
    let scratch = built();
    for (tool, flags, path_end) in [("run", "", ""), ("sample", "--freq 500 -i --", " > burn")] {
        scratch.remove_outputs();
        let run = scratch.ours(tool).words(flags).arg("./app").words(WORK).succeed();
        assert_eq!((run.stdout.as_str(), run.own_stderr().as_str()), ("done\n", ""));
        assert!(!run.stderr.contains("warning"), "{run}");
        assert_split(&scratch, path_end);
    }
}

#[test]
fn samples_of_a_rewritten_program_share_the_timeline_of_its_calls() {
    let scratch = built();
    scratch.instrument("-R =fifty =thirty =twenty =main", "app", "app.inst");
    scratch.ours("run").words("-S --inlines -- ./app.inst").words(WORK).succeed();
    assert_split(&scratch, " > burn");
    let overlap = scratch.trace().integer(
        "select count(*) from slice call, slice sample
         where call.name = 'thirty' and call.category = 'host' and sample.name = 'thirty'
           and sample.category = 'timer_sampling'
           and sample.ts + sample.dur between call.ts and call.ts + call.dur",
    );
    assert!(overlap > 0);
}

#[test]
fn samples_and_calls_have_the_same_names_in_a_stripped_program() {
    let scratch = built();
    let symbols = scratch.tool("nm").arg("app").succeed().stdout;
    let fifty = symbols.lines().find_map(|line| line.strip_suffix(" fifty")?.split(' ').next());
    let fifty = format!("app+0x{}", fifty.unwrap().trim_start_matches('0'));
    scratch.tool("strip").arg("app").succeed();
    scratch.instrument("-i 0", "app", "app.inst");
    scratch.ours("sample").words(&format!("-- ./app.inst {WORK}")).succeed();
    assert!(scratch.profile().calls(&format!("main > {fifty}")) > 0);
    let stacks = scratch.read(scratch.find_one(r".*\.folded"));
    assert!(stacks.contains(&format!(";main;{fifty}")), "{stacks}");
}

#[test]
fn a_file_rewritten_for_sampling_samples_itself() {
    let scratch = built();
    let rewriting = scratch.instrument("-M sampling", "app", "app.inst");
    let run = scratch.command("./app.inst").words(WORK).succeed();
    assert!(!(rewriting.stderr + &run.stderr).contains("warning"), "{run}");
    assert_split(&scratch, "");
}

#[test]
fn only_the_sample_command_follows_a_script_into_its_programs() {
    let scratch = built();
    scratch.write("job", format!("#!/bin/sh\n./app {WORK}\nexit 0\n"));
    scratch.tool("chmod").words("+x job").succeed();
    scratch.ours("run").arg("./job").succeed();
    assert!(scratch.find("sampling_.*").is_empty());
    scratch.ours("sample").arg("./job").succeed();
    let stacks = scratch.find(r".*\.folded");
    assert!(stacks.iter().any(|file| scratch.read(file).contains(";main;fifty")), "{stacks:?}");
}

#[test]
fn a_script_is_followed_in_every_spelling_of_the_setting() {
    let scratch = Scratch::new();
    scratch.write("text", "#!/bin/sh\n/bin/true\nexit 0\n");
    scratch.tool("install").words("-m 755 text job").succeed();
    for (variables, recordings) in [
        (&[("ROCPROFSYS_USE_SAMPLING", "ON")][..], 2),
        (&[("OMNITRACE_USE_SAMPLING", " 1 ")], 2),
        (&[("ROCPROFSYS_MODE", "Sampling")], 2),
        (&[("ROCPROFSYS_MODE", "sampling"), ("ROCPROFSYS_USE_SAMPLING", "no")], 0),
        (&[("OMNITRACE_USE_SAMPLING", "on"), ("ROCPROFSYS_USE_SAMPLING", "off")], 0),
    ] {
        let run = scratch.ours("run").envs(variables.iter().copied()).arg("./job").succeed();
        assert_eq!(scratch.find("recording.*").len(), recordings, "{variables:?}");
        assert_eq!(run.stderr.contains("is a script"), recordings == 0, "{run}");
        scratch.remove_outputs();
    }
}

#[test]
fn a_run_without_samples_names_what_narrowed_it() {
    let run = built().ours("sample").words("-t 7 -- ./app 100 1").succeed();
    assert!(run.stderr.contains("taken. ROCPROFSYS_SAMPLING_TIDS may have left"), "{run}");
}

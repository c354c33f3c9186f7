//! All programs of one launch write to one folder, and are one run.

use std::collections::BTreeSet;
use std::path::Path;

use rocprof_sys_harness::{Mpi, Scratch};
use rocprof_sys_recording::Recording;
use serde_json::{Value, json};

use crate::{files, rewritten};

/// With it, a `sleep 1` is enough for another folder.
const EACH_SECOND: (&str, &str) = ("ROCPROFSYS_TIME_FORMAT", "%s");

fn folders(scratch: &Scratch) -> Vec<String> {
    let folder = |file: String| Path::new(&file).parent().unwrap().display().to_string();
    let all = files(scratch, r".*\.rocprofsys").into_iter().map(folder);
    Vec::from_iter(BTreeSet::from_iter(all))
}

/// The summary of the only run in the only folder, which lies in `root`.
#[track_caller]
fn only_run(scratch: &Scratch, root: &str) -> Value {
    let folders = folders(scratch);
    assert!(folders.len() == 1 && folders[0].starts_with(&format!("{root}/")), "{folders:?}");
    let answer = scratch.ours("report").words("--format json --source calls").arg(root).succeed();
    let answer: Value = serde_json::from_str(&answer.stdout).unwrap();
    // A process has a further recording, such as `4711_2`, after each `exec`.
    let processes = scratch.find(r"recording-[-\d]+\.rocprofsys").len();
    assert_eq!(answer["run"]["processes"], processes, "{answer:#}");
    assert!(!answer["notes"].to_string().contains("Left out"), "{answer:#}");
    assert_eq!(files(scratch, r"report\.html").len(), 1);
    answer
}

fn calls<'a>(answer: &'a Value, name: &str) -> &'a Value {
    &answer["functions"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["count"]
}

#[test]
fn a_sampled_script_with_subshells_orphans_and_an_exec() {
    let scratch = rewritten("gcc", "calls.c");
    // `cat` waits for the orphan, whose parent has ended long before it starts.
    let script = "./app.inst; mkdir -p sub; cd sub; (../app.inst; true); \
                  ( (sleep 1; ../app.inst; true) & ) | cat; exec ../app.inst";
    let sample = scratch.ours("sample").envs([EACH_SECOND]).env("PATH", "/usr/bin");
    sample.words("-- /bin/sh -c").arg(script).succeed();
    assert_eq!(calls(&only_run(&scratch, "rocprofsys-sh-output"), "outer"), 40);
}

#[test]
fn a_rewritten_program_that_starts_others_through_a_shell() {
    let scratch = rewritten("gcc", "calls.c");
    scratch.compile("gcc", "settings/shell_out.c", "driver");
    scratch.instrument("-i 0", "driver", "driver.inst");
    let driver =
        |script| scratch.command("./driver.inst").envs([EACH_SECOND]).arg(script).succeed();
    driver("./app.inst; /bin/sleep 1; cd /; $OLDPWD/app.inst; true");
    assert_eq!(calls(&only_run(&scratch, "rocprofsys-driver.inst-output"), "outer"), 20);

    scratch.remove_outputs();
    driver("ROCPROFSYS_OUTPUT_PATH=own ./app.inst");
    let roots = folders(&scratch).into_iter().map(|it| it.split('/').next().unwrap().to_owned());
    assert_eq!(Vec::from_iter(roots), ["own", "rocprofsys-driver.inst-output"]);
}

#[test]
fn what_a_rank_starts_is_its_child_and_no_further_job() {
    let scratch = rewritten("gcc", "calls.c");
    Mpi::Open.compile(&scratch, "settings/shell_out.c", "-DMPI", "driver");
    let job = Mpi::Open.profiler(&scratch, 2).envs([EACH_SECOND]).words("-S -o out -- ./driver");
    job.arg("[ $OMPI_COMM_WORLD_RANK = 0 ] || sleep 1; ./app.inst; true").succeed();
    let answer = only_run(&scratch, "out");
    assert_eq!([&answer["run"]["ranks"], calls(&answer, "outer")], [&json!(2), &json!(20)]);
    assert_eq!(files(&scratch, r"merged\.proto").len(), 1);
}

#[test]
fn a_helper_that_one_ranks_script_starts_is_not_taken_for_a_rank_of_the_program() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, "settings/ranks.c", "", "app");
    let job = Mpi::Open.profiler(&scratch, 2).words("-S -o out -- /bin/sh -c");
    job.arg("[ $OMPI_COMM_WORLD_RANK = 1 ] || /bin/true; ./app; true").succeed();
    let programs = |folder: String| {
        let recordings =
            (0..2).map(|rank| scratch.path(format!("{folder}/recording-{rank}.rocprofsys")));
        let recordings = recordings.filter_map(|path| Recording::open(&path).ok());
        Vec::from_iter(recordings.map(|it| it.process().command_line[0].clone())).join(" ")
    };
    let jobs = BTreeSet::from_iter(folders(&scratch).into_iter().map(programs));
    assert_eq!(Vec::from_iter(jobs), ["./app ./app", "/bin/sh /bin/sh", "/bin/true"]);
}

#[test]
fn a_helper_without_a_sample_says_nothing() {
    let scratch = Scratch::new();
    let sample = scratch.ours("sample").words("--sampling-wait 100 -- /bin/sh -c");
    // Not `/bin/echo`, which closes its stderr before the end.
    let run = sample.arg("/bin/sh -c 'echo hello' 2>&1; true").succeed();
    assert_eq!((run.stdout.as_str(), scratch.find("recording.*").len()), ("hello\n", 2));
    assert_eq!(run.stderr.matches("run time").count(), 1, "{run}");
}

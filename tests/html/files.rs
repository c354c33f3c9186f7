//! When the page is written, and under which name.

use rocprof_sys_harness::{Scratch, SyntheticJob};

use crate::{MS, alone, export};

fn pages(scratch: &Scratch) -> Vec<String> {
    let name = |path: &std::path::PathBuf| path.file_name().unwrap().display().to_string();
    scratch.find(".*html.*").iter().map(name).collect()
}

#[test]
fn a_process_replaces_its_own_page_and_no_other() {
    let (scratch, mut process) = (Scratch::new(), alone());
    let said = export(process.call("first", MS), &scratch);
    assert!(said.contains("out/report.html (open it in a browser)"), "{said}");
    export(process.call("second", MS), &scratch);
    assert_eq!(pages(&scratch), ["report.html"]);
    assert!(scratch.read("out/report.html").contains("\"second\""));
    process.process.pid = 5000;
    export(&process, &scratch);
    assert_eq!(pages(&scratch), ["report-5000.html", "report.html"]);

    scratch.write("out/report.html", "the user's own");
    export(alone().call("first", MS), &scratch);
    assert_eq!(scratch.read("out/report.html"), "the user's own");
    assert!(scratch.read("out/report-4000.html").contains("\"first\""));
}

#[test]
fn a_child_that_ends_first_leaves_the_name_to_its_parent() {
    let (scratch, mut parent, mut child) = (Scratch::new(), alone(), alone());
    parent.call("parent", MS).save(&scratch.path("out"));
    (child.process.pid, child.process.parent_pid) = (4001, 4000);
    export(child.call("child", MS), &scratch);
    assert_eq!(pages(&scratch), ["report-4001.html"]);
}

#[test]
fn a_script_leaves_the_name_to_the_program_that_it_executes() {
    let scratch = Scratch::new();
    scratch.ours("sample").words("-- /bin/sh -c").arg("exec /bin/true").succeed();
    assert!(scratch.read(scratch.find_one("report.html")).contains(r#""title":"true""#));
    assert!(scratch.read(scratch.find_one(r"report-\d+.html")).contains("exec /bin/true"));
}

#[test]
fn the_last_rank_writes_the_only_page_of_a_job() {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    scratch.write("out/rocprofsys-job.txt", "a job");
    job.message(0, 1, 0, 8);
    export(&job.ranks[1], &scratch);
    assert!(pages(&scratch).is_empty());
    export(&job.ranks[0], &scratch);
    assert_eq!(pages(&scratch), ["report.html"]);
}

#[test]
fn settings_turn_it_off() {
    for setting in ["HTML_OUTPUT", "PROFILE", "FILE_OUTPUT"] {
        let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
        export(alone().set(setting, "off").call("solve", MS), &scratch);
        job.message(0, 1, 0, 8).set(setting, "off").save(scratch.path("job"));
        scratch.ours("report").words("--job-only job").succeed();
        assert!(pages(&scratch).is_empty(), "{setting}");
        scratch.ours("report").words(&format!("--set {setting}=on job")).succeed();
        assert_eq!(pages(&scratch), ["report.html"], "{setting}");
    }
}

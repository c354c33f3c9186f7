//! `rocprof-sys-avail`.

use rocprof_sys_harness::{Scratch, Status};

fn listed(scratch: &Scratch, flags: &str) -> String {
    scratch.ours("avail").words(flags).env("OMNITRACE_MAX_DEPTH", "7").succeed().stdout
}

#[test]
fn lists_show_current_values_and_take_filters() {
    let scratch = Scratch::new();
    for (flags, expected) in [
        (
            "--csv max_depth",
            "ENVIRONMENT VARIABLE,VALUE,DATA TYPE\nROCPROFSYS_MAX_DEPTH,7,integer\n",
        ),
        (
            "--csv -b perfetto_backend",
            "ENVIRONMENT VARIABLE,VALUE,STATE\nROCPROFSYS_PERFETTO_BACKEND,inprocess,not supported yet\n",
        ),
        (
            "--csv -b -c output -i -r output_p ~prefix --expand-keys -t lmp",
            "ENVIRONMENT VARIABLE,VALUE,CATEGORIES\nROCPROFSYS_OUTPUT_PATH,rocprofsys-lmp-output,output\n",
        ),
        ("-M -C -b --alphabetical rss", "| COMPONENT |\n|---|\n| page_rss |\n| peak_rss |\n"),
        ("--csv -H -b -r HW_INSTR", "HARDWARE COUNTER\nperf::PERF_COUNT_HW_INSTRUCTIONS\n"),
        (
            "--csv-separator ; --list-categories -b ^(host|gpu)$",
            "CATEGORY;OF\nhost;events\ngpu;settings\n",
        ),
        ("--csv --list-keys --expand-keys -b -t a.exe %tag%", "KEY,VALUE\n%tag%,a\n"),
    ] {
        assert_eq!(listed(&scratch, flags), expected, "{flags}");
    }
    let has_missing = |flags| listed(&scratch, flags).contains("ROCPROFSYS_DIFF_OUTPUT");
    assert_eq!(["-S", "--advanced", "--advanced -A"].map(has_missing), [false, true, false]);
    assert!(listed(&scratch, "-d -W 100").lines().all(|line| line.chars().count() <= 100));
}

#[test]
fn generated_files_hold_the_current_values_and_are_not_replaced_unasked() {
    let scratch = Scratch::new();
    listed(&scratch, "-G my.json -F txt xml");
    for file in ["my.cfg", "my.json", "my.xml"] {
        let run = scratch
            .ours("avail")
            .env("ROCPROFSYS_CONFIG_FILE", file)
            .words("--csv -b max_depth")
            .succeed();
        assert!(run.stdout.ends_with("MAX_DEPTH,7\n") && run.stderr.is_empty(), "{run}");
    }
    let refused = scratch.ours("avail").words("-G my").run();
    assert!(
        refused.status == Status::Exited(1) && refused.stderr.contains("my.cfg exists"),
        "{refused}"
    );
    assert!(scratch.read("my.cfg").contains("ROCPROFSYS_MAX_DEPTH = 7\n"));
    scratch.ours("avail").words("-G my --force").succeed();
    assert!(scratch.read("my.cfg").contains("ROCPROFSYS_MAX_DEPTH = 65535\n"));
}

#[test]
fn a_generated_file_that_is_not_edited_changes_no_run() {
    let scratch = Scratch::new();
    scratch.ours("avail").words("-G my.json -F txt xml").succeed();
    let implied =
        ["MODE=sampling", "USE_SAMPLING=true", "USE_PROCESS_SAMPLING=true", "USE_OMPT=true"];
    for file in ["my.cfg", "my.json", "my.xml"] {
        let run = scratch.ours("run").words("-v 1 --critical-trace -c").arg(file);
        let run = run.words("-- /bin/true").succeed();
        for setting in implied.map(|it| format!("setting ROCPROFSYS_{it}\n")) {
            assert!(run.stderr.contains(&setting), "{setting}{run}");
        }
    }
}

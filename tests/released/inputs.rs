//! Files that the first release wrote for the user to give back: configs, lists and causal results.

use rocprof_sys_harness::Status;

use crate::upgraded;

#[test]
fn config_files_of_each_syntax() {
    let scratch = upgraded();
    for name in ["generated.cfg", "generated.json", "generated.xml", "typed.cfg", "metadata.json"] {
        let avail = scratch.ours("avail").env("ROCPROFSYS_CONFIG_FILE", format!("config/{name}"));
        let listed = avail.words("--brief --csv").succeed();
        assert_eq!(listed.stderr, "", "{name}");
        let rows = listed.stdout.replace(",off\n", ",false\n");
        for row in [
            "OUTPUT_PATH,my runs",
            "SAMPLING_FREQ,123.5",
            "TRACE,false",
            "TIMEMORY_COMPONENTS,\"wall_clock,peak_rss\"",
        ] {
            assert!(rows.contains(&format!("\nROCPROFSYS_{row}\n")), "{name}: {listed}");
        }
    }
}

#[test]
fn lists_of_functions() {
    let scratch = upgraded();
    let source =
        "void hot() {} void leaf() {} void tail() {} int main() { hot(), leaf(), tail(); }";
    scratch.compile("gcc -O0", scratch.write("three.c", source), "three");
    for (flags, chosen) in [
        ("--exclude-file lists/muted.txt", "leaf main tail"),
        ("--load-instr lists/instrumented.json", "leaf tail"),
        ("--load-instr lists/instrumented.xml", "leaf tail"),
    ] {
        scratch.instrument(flags, "three", "three.inst");
        assert_eq!(scratch.command("./three.inst").run().status, Status::Exited(0));
        assert_eq!(Vec::from_iter(scratch.profile().calls_by_name().into_keys()).join(" "), chosen);
        scratch.remove_outputs();
    }
}

#[test]
fn causal_results() {
    let scratch = upgraded();
    let ranking = scratch.ours("causal").words("--report causal/experiments.json").succeed();
    let words = Vec::from_iter(ranking.stdout.split_whitespace()).join(" ");
    assert!(words.contains("10.0 ± 1.2 gain 24 spin at 50%: 50.0 ± 5.9"), "{ranking}");
}

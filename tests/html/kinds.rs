//! The pages of real programs, and of causal experiments.

use rocprof_sys_harness::{Mpi, Scratch};

use crate::browse;
use crate::experiments::Generated;

#[test]
fn coverage() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 -g", "coverage/branches.c", "app");
    scratch.instrument(
        "-M coverage -R ^(main|classify|never_called)$ --coverage",
        "app",
        "app.inst",
    );
    scratch.command("./app.inst").succeed();
    browse(
        scratch.find_one("report.html"),
        &[
            ("read h2", &["Coverage"]),
            ("read dd >> nth=-1", &["2 of 3"]),
            (
                "read tbody tr",
                &[
                    "never_called | 0.0% | 1 | 1 | 0 | branches.c:27",
                    "classify | 100.0% | 1 | 0 | 1,000 | branches.c:4",
                    "main | 100.0% | 1 | 0 | 1 | branches.c:29",
                ],
            ),
            ("press text=By file", &[]),
            ("read td.number", &["66.7%", "3", "1", "1,001"]),
        ],
    );
}

#[test]
fn coverage_of_a_job_is_that_of_all_ranks() {
    let scratch = Scratch::new();
    Mpi::Open.compile(&scratch, "html/roles.c", "-O0 -g", "app");
    scratch.instrument("-M coverage -R ^(main|lead|follow|give_up)$ --coverage", "app", "app.inst");
    Mpi::Open.launcher(&scratch, 3).arg("./app.inst").succeed();
    browse(
        scratch.find_one(".*html"),
        &[
            ("read h1, section#coverage h2, #flame", &["app.inst (3 ranks)", "Coverage"]),
            ("read dd >> nth=-1", &["3 of 4"]),
            (
                "read #coverage tbody tr",
                &[
                    "give_up | 0.0% | 1 | 1 | 0 | roles.c:6",
                    "follow | 100.0% | 1 | 0 | 2 | roles.c:5",
                    "lead | 100.0% | 1 | 0 | 1 | roles.c:4",
                    "main | 100.0% | 1 | 0 | 3 | roles.c:8",
                ],
            ),
        ],
    );
}

#[test]
fn calls_and_samples_of_one_run() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O0 -g", "html/spinning.c", "app");
    scratch.instrument("-i 0 -R ^(main|outer)$", "app", "app.inst");
    scratch.command("./app.inst").env("ROCPROFSYS_USE_SAMPLING", "on").succeed();
    browse(
        scratch.find_one("report.html"),
        &[
            ("read nav button", &["Calls", "Samples"]),
            ("read #functions td.name", &["outer", "main"]),
            ("read #functions tbody tr >> nth=0 >> td >> nth=4", &["3"]),
            ("press nav >> text=Samples", &[]),
            ("read #functions td.name >> nth=0", &["spin"]),
            ("read #functions th >> nth=4", &["Samples"]),
            ("count #counters figure:has-text('CPU Memory Usage') .curve", &["1"]),
        ],
    );
}

#[test]
fn causal_curves_of_all_runs_of_a_series() {
    let (scratch, mut runs) = (Scratch::new(), [0, 1].map(Generated::new));
    runs[0].add_all("solve", 0, &[1000; 3]).add_all("lock", 0, &[1000; 3]);
    runs[1].add_all("solve", 50, &[740, 750, 760]).add_all("lock", 25, &[1100]);
    for run in runs {
        scratch.ours("report").arg("--at-exit").arg(run.save(&scratch, "out", &[])).succeed();
    }
    browse(
        scratch.find_one(".*html"),
        &[
            ("read h2, dd", &["2", "10", "Causal curves"]),
            ("read tbody tr", &["solve | 5.0% ± 0.5 | gain | 6", "lock |  | too few data | 4"]),
            ("hover 0.5,50 svg >> nth=0", &["solve", "50% faster gains 25.0% ± 2.5"]),
            ("hover 0.5,50 svg >> nth=1", &["lock", "25% faster gains -10.0% ± ?"]),
            ("count svg .error", &["1"]),
        ],
    );
}

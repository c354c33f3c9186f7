//! Where the outputs go, alone and under real launchers.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Command, Mpi, Profile, Scratch, open_mpi};

use crate::{files, rewritten};

#[test]
fn names_follow_the_settings_and_a_second_run_keeps_the_first() {
    let scratch = rewritten("gcc", "calls.c");
    let run = |off: &str| {
        let settings = [
            ("OUTPUT_PATH", "out/%tag%"),
            ("TIME_OUTPUT", "off"),
            ("USE_PID", "off"),
            (off, "off"),
        ];
        scratch
            .command("./app.inst")
            .envs(settings.map(|(name, value)| (format!("OMNITRACE_{name}"), value)))
            .succeed()
    };
    let outputs = || files(&scratch, r".*\.(proto|txt)");
    run("PROFILE");
    assert_eq!(outputs(), ["out/app.inst/perfetto-trace.proto"]);
    let pid = run("TRACE").pid;
    assert_eq!(
        outputs(),
        [
            "out/app.inst/perfetto-trace.proto".to_owned(),
            format!("out/app.inst/wall_clock-{pid}.txt")
        ]
    );
}

#[test]
fn a_bad_setting_is_named_and_the_program_still_runs() {
    let scratch = rewritten("gcc", "calls.c");
    let run = scratch
        .command("./app.inst")
        .env("ROCPROFSYS_PROFILE", "maybe")
        .env("ROCPROFSYS_VERBOSE", "1")
        .succeed();
    assert_eq!(run.stdout, "done\n");
    assert!(run.stderr.contains("[rocprof-sys] error: ROCPROFSYS_PROFILE = 'maybe'"), "{run}");
    assert!(run.stderr.contains("[rocprof-sys] setting ROCPROFSYS_VERBOSE=1"), "{run}");
    assert_eq!(scratch.profile().calls("inner"), 30);
}

#[test]
fn a_runs_metadata_repeats_it() {
    let scratch = rewritten("gcc", "calls.c");
    scratch.command("./app.inst").env("ROCPROFSYS_INSTRUMENTATION_INTERVAL", "10").succeed();
    std::fs::copy(scratch.find_one(r"metadata-\d+\.json"), scratch.path("config")).unwrap();
    scratch.remove_outputs();
    let run = scratch.command("./app.inst").env("ROCPROFSYS_CONFIG_FILE", "config").succeed();
    assert!(!run.stderr.contains("unknown setting") && !run.stderr.contains("error:"), "{run}");
    assert_eq!(scratch.profile().calls("inner"), 3);
}

/// Runs two jobs of three ranks at once. Each rank is in another time zone, so no two of them would
/// name the same folder after their own time.
fn two_jobs_get_two_folders(
    scratch: &Scratch,
    launcher: impl Fn() -> Command,
    rank_variable: &str,
) {
    let script = format!("TZ=UTC${rank_variable} ./app.inst; exit $?");
    // MPICH's launcher fails if its input ends just as the job does.
    let jobs = [(); 2].map(|()| launcher().args(["sh", "-c", &script]).stdin("").spawn());
    for job in jobs.map(|job| job.finish()) {
        assert!(job.succeeded(), "{job}");
    }
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for path in scratch.find(r"wall_clock.*\.json") {
        let name = path.file_name().unwrap().to_str().unwrap();
        let row = format!("{name}: {}", Profile::read(&path).calls("main > work"));
        folders.entry(path.parent().unwrap().to_owned()).or_default().push(row);
    }
    let expected = ["wall_clock-0.json: 1", "wall_clock-1.json: 2", "wall_clock-2.json: 3"];
    assert_eq!(folders.into_values().collect::<Vec<_>>(), [expected, expected]);
    assert_eq!(scratch.find(r"perfetto-trace-[012]\.proto").len(), 6);
}

#[test]
fn open_mpi_jobs() {
    let scratch = rewritten("mpicc.openmpi", "ranks.c");
    // Two of its launchers that start at once race to create their common session folder.
    let jobs = std::cell::Cell::new(0);
    let launcher = || {
        let session = scratch.write(format!("session{}/keep", jobs.replace(jobs.get() + 1)), "");
        open_mpi(&scratch, 3).env("TMPDIR", session.parent().unwrap())
    };
    two_jobs_get_two_folders(&scratch, launcher, "OMPI_COMM_WORLD_RANK");
}

#[test]
fn mpich_jobs() {
    let scratch = rewritten("mpicc.mpich", "ranks.c");
    two_jobs_get_two_folders(&scratch, || Mpi::Mpich.launcher(&scratch, 3), "PMI_RANK");
}

#[test]
fn slurm_steps_by_their_variables() {
    let scratch = rewritten("gcc", "calls.c");
    for (step, rank) in [("0", "1"), ("1", "0"), ("0", "0"), ("1", "1")] {
        let slurm = [
            ("SLURM_JOB_ID", "9"),
            ("SLURM_STEP_ID", step),
            ("SLURM_PROCID", rank),
            ("SLURM_NTASKS", "2"),
        ];
        let settings = [("ROCPROFSYS_OUTPUT_PATH", "%job%"), ("ROCPROFSYS_TIME_FORMAT", "now")];
        scratch
            .command("./app.inst")
            .envs(slurm)
            .envs(settings)
            .env("ROCPROFSYS_OUTPUT_PREFIX", "%size%")
            .succeed();
    }
    assert_eq!(
        files(&scratch, r".*wall_clock.*\.txt"),
        [
            "9/now/2-wall_clock-0.txt",
            "9/now/2-wall_clock-1.txt",
            "9/now_2/2-wall_clock-0.txt",
            "9/now_2/2-wall_clock-1.txt",
        ]
    );
}

//! The GPUs' metrics, from a double of AMD SMI. A mount namespace makes the driver seem loaded.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rocprof_sys_harness::{
    Archive, Cell, Command, Finished, RocmDouble, Scratch, Status, testdata,
};
use rocprof_sys_recording::Recording;
use rocprof_sys_recording::metrics::{ProcessMetric, Reading};
use rocprof_sys_recording::records::Note;

pub const LATEST: &str = "-DMAJOR=26 -DMINOR=1";
const UNNOTICED: &str = "children -1, signals 0, descriptor 3, library 0\n";
const FULL_LOAD: &str = "GPU GFX Busy [0] = 100";

/// Builds the double in `lib/`.
pub fn build_library(scratch: &Scratch, flags: &str) {
    scratch.write(
        "include/amd_smi/amdsmi.h",
        std::fs::read(testdata("gpu/smi/amd_smi/amdsmi.h")).unwrap(),
    );
    scratch.compile(
        &format!("gcc -shared -fPIC -Iinclude {flags}"),
        "gpu/smi/library.c",
        "lib/libamd_smi.so",
    );
}

/// The driver is `loaded` or `missing`, and ROCm lies in the scratch folder.
pub fn with_driver(scratch: &Scratch, driver: &str, command: Command) -> Command {
    RocmDouble::with_driver(command.env("ROCM_PATH", scratch.root()).env("DRIVER", driver))
}

fn machine(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    build_library(&scratch, flags);
    scratch.compile("gcc", "gpu/smi/waiter.c", "app");
    scratch
}

/// The notes, and each reading of a GPU as `name = value`, in the order of the recording.
fn recorded(scratch: &Scratch) -> Vec<String> {
    let recordings = scratch.find(r"recording-.*\.rocprofsys");
    let Some(recording) = recordings.first().and_then(|file| Recording::open(file).ok()) else {
        return Vec::new();
    };
    let names: Vec<_> = recording.records().map(|ProcessMetric { metric }| metric.name).collect();
    let changes = recording.records().flat_map(|Reading { changes, .. }| changes);
    let readings = changes.map(|(place, value)| format!("{} = {value}", names[place as usize]));
    let notes = recording.records().map(|Note { text }| text);
    notes.chain(readings).filter(|line| line.contains("GPU")).collect()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn launch(scratch: &Scratch, driver: &str, words: &str) -> Command {
    with_driver(
        scratch,
        driver,
        scratch.ours("run").words("--process-sampling-freq 200").words(words),
    )
}

/// Lets the program end once the recording has a line with `text`.
#[track_caller]
fn run_until(scratch: &Scratch, words: &str, text: &str) -> Finished {
    let mut running = launch(scratch, "loaded", words).spawn();
    wait_until(|| recorded(scratch).iter().any(|line| line.contains(text)));
    running.send("\n");
    let run = running.finish();
    assert_eq!((run.stdout.as_str(), run.own_stderr().as_str()), (UNNOTICED, ""), "{run}");
    run
}

#[test]
fn every_format_has_the_values_that_the_gpus_support_and_no_others() {
    let scratch = machine(LATEST);
    let run =
        run_until(&scratch, "--amd-smi-metrics all --use-otf2 --use-rocpd -- ./app", FULL_LOAD);
    assert!(run.succeeded(), "{run}");
    let expected: [(&str, &str, &[f64]); 15] = [
        ("GPU GFX Busy [0]", "%", &[10.0, 30.0, 40.0, 100.0]),
        ("GPU UMC Busy [0]", "%", &[0.0]),
        ("GPU Temperature [0]", "deg C", &[61.0]),
        ("GPU Current Power [0]", "watts", &[550.0]),
        ("GPU Memory Usage [0]", "MB", &[5000.0]),
        ("GPU [0] VCN Activity XCP_0: [00]", "%", &[21.0]),
        ("GPU [0] VCN Activity XCP_7: [03]", "%", &[22.0]),
        ("GPU [0] JPEG Activity XCP_1: [39]", "%", &[23.0]),
        ("GPU GFX Busy [1]", "%", &[7.0]),
        ("GPU MM Busy [1]", "%", &[9.0]),
        ("GPU Temperature [1]", "deg C", &[45.0]),
        ("GPU Current Power [1]", "watts", &[35.0]),
        ("GPU Memory Usage [1]", "MB", &[7000.0]),
        ("GPU [1] VCN Activity [01]", "%", &[11.0]),
        ("GPU [1] JPEG Activity [31]", "%", &[12.0]),
    ];
    let mut tracks = BTreeMap::<_, Vec<f64>>::new();
    let sql =
        "select name, unit, value from counter join process_counter_track t on t.id = track_id
               where name like 'GPU%' order by ts";
    for row in scratch.trace().query(sql) {
        let [Cell::Text(name), Cell::Text(unit), Cell::Real(value)] = &row[..] else {
            panic!("{row:?}")
        };
        let values = tracks.entry((name.clone(), unit.clone())).or_default();
        values.push(*value);
        values.dedup();
    }
    let track = |(name, unit, values): (&str, &str, &[f64])| {
        ((format!("{name} (S)"), unit.to_owned()), values.to_vec())
    };
    assert_eq!(tracks, BTreeMap::from(expected.map(track)));

    let database = scratch.tool("sqlite3").arg(scratch.find_one(r"rocpd.*\.db"));
    let sql = "select count(distinct name), max(value) filter (where name like '%Power%') from counter_values where name like 'GPU%'";
    assert_eq!(database.arg(sql).succeed().stdout, "15|550.0\n");

    let archive = Archive::open(scratch.find_one(r".*\.otf2"));
    let events = archive.locations.iter().flat_map(|location| location.of_kind("Metric"));
    let loads = events.filter(|event| event.fields[0].contains("GPU GFX Busy [0]"));
    assert_eq!(
        loads.map(|event| event.fields[1].as_str()).collect::<Vec<_>>(),
        ["[10]", "[30]", "[40]", "[100]"]
    );

    assert!(run.stderr.contains("AMD SMI gave no 'temp' for GPU 2"), "{run}");
    wait_until(|| scratch.read("smi.log") == "init\nshut down\n");
}

#[test]
fn each_version_is_read_by_its_own_layout() {
    let of_partitions = "GPU [0] VCN Activity XCP_0: [00] = 21, GPU [0] VCN Activity XCP_7: [03] = 22, \
                         GPU [0] JPEG Activity XCP_1: [31] = 23, ";
    for (version, first) in [
        ("-DYEAR=24 -DMAJOR=5 -DMINOR=0", ""),
        ("-DYEAR=24 -DMAJOR=7 -DMINOR=1", of_partitions),
        ("-DYEAR=25 -DMAJOR=25 -DMINOR=3", of_partitions),
    ] {
        let scratch = machine(version);
        run_until(
            &scratch,
            "--amd-smi-metrics vcn_activity,jpeg_activity --gpus 0-1 -- ./app",
            "[31] = 12",
        );
        let readings: Vec<_> =
            recorded(&scratch).into_iter().filter(|it| it.contains(" = ")).collect();
        let last = "GPU [1] VCN Activity [01] = 11, GPU [1] JPEG Activity [31] = 12";
        assert_eq!(readings.join(", "), format!("{first}{last}"), "{version}");
    }
}

#[test]
fn the_settings_choose_gpus_and_metrics_and_a_kill_ends_the_reader() {
    let scratch = machine(LATEST);
    let run = run_until(&scratch, "--amd-smi-metrics power --gpus 1 5 -- ./app kill", "Power");
    assert_eq!(run.status, Status::Killed(libc::SIGKILL));
    let note = "ROCPROFSYS_SAMPLING_GPUS names a GPU past the last, which is 2.";
    assert_eq!(recorded(&scratch), [note, "GPU Current Power [1] = 35"]);
    wait_until(|| scratch.read("smi.log") == "init\nshut down\n");
    scratch.ours("report").arg("rocprofsys-app-output").succeed();
}

#[test]
fn the_readings_go_on_after_a_change_of_user() {
    let scratch = machine(LATEST);
    let mut running =
        launch(&scratch, "loaded", "--amd-smi-metrics power --gpus 1 -- ./app setuid").spawn();
    for readings in 1..=2 {
        wait_until(|| recorded(&scratch) == vec!["GPU Current Power [1] = 35"; readings]);
        running.send("\n");
    }
    assert_eq!(running.finish().stdout, UNNOTICED);
    assert_eq!(
        scratch.trace().integer("select count(*) from counter_track where name like 'GPU%'"),
        1
    );
}

#[test]
fn a_library_that_cannot_be_read_gets_a_note_and_harms_nothing() {
    for (flags, note) in [
        ("-DMAJOR=27 -DMINOR=0", "AMD SMI 27.0.2 is not one of the known versions"),
        ("-DYEAR=23 -DMAJOR=4 -DMINOR=0", "AMD SMI 23.4.0 is not one of the known versions"),
        (
            "-DMAJOR=26 -DMINOR=1 -DINIT_STATUS=10",
            "amdsmi_init failed with status 10 (AMDSMI_STATUS_NO_PERM",
        ),
        ("-DMAJOR=26 -DMINOR=1 -DCRASH=2", "the process that read AMD SMI has died"),
    ] {
        let scratch = machine(flags);
        let run = run_until(&scratch, "--use-process-sampling -- ./app", note);
        assert!(run.succeeded() && run.stderr.matches(note).count() == 1, "{run}");
    }
}

#[test]
fn a_program_that_adopts_orphans_is_given_none() {
    let scratch = machine(LATEST);
    let mut running = launch(&scratch, "loaded", "-D -- ./app").under("./app", "adopt").spawn();
    wait_until(|| recorded(&scratch).concat().contains("the program adopts orphans"));
    running.send("\n");
    assert_eq!(running.finish().stdout, UNNOTICED);
}

#[test]
fn without_a_driver_or_library_only_those_who_asked_are_told() {
    let scratch = machine(LATEST);
    let unasked =
        launch(&scratch, "missing", "--use-process-sampling -- ./app").stdin("\n").succeed();
    assert!(!unasked.stderr.contains("GPU") && unasked.stdout == UNNOTICED, "{unasked}");
    let asked = launch(&scratch, "missing", "-D -- ./app").stdin("\n").succeed();
    assert!(asked.stderr.contains("not sampled: the amdgpu driver is not loaded."), "{asked}");
    assert!(!scratch.path("smi.log").exists());

    scratch.remove_outputs();
    scratch.write("lib/libamd_smi.so", "not a library");
    run_until(&scratch, "-D -- ./app", "libamd_smi.so cannot be loaded");
}

//! Placeholders, and the names of outputs.

use std::path::Path;

use rocprof_sys_settings::{OutputNames, PLACEHOLDERS, Settings, expand, resolve};

use crate::process;

#[test]
fn placeholders_expand_as_upstreams_do() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("proc/40/task/40")).unwrap();
    std::fs::write(folder.path().join("proc/40/task/40/children"), "4710 4711 4712 ").unwrap();
    let slurm = [
        ("SLURM_JOB_ID", "77"),
        ("SLURM_STEP_ID", "0"),
        ("SLURM_PROCID", "2"),
        ("SLURM_NTASKS", "8"),
        ("X", "%pid%"),
        ("HOME", "/home/100%p"),
    ];
    let (serial, rank) = (process(folder.path(), &[]), process(folder.path(), &slurm));
    let settings =
        Settings::from_stored(&[("TIMEMORY_COMPONENTS".into(), "wall_clock,peak_rss".into())]);
    for (process, template, expected) in [
        (&serial, "%tag% %argv% %args% %argt%", "app bin_app_in.dat_-v in.dat_-v appin.dat_-v"),
        (&serial, "%arg0%,%arg2%,%arg9%", "bin_app,-v,"),
        (&serial, "%tag_hash%", "d2a57dc1d883fd21fb9951699df71cc7"),
        (&serial, "%pid% %ppid% %pgid% %psid% %psize%", "4711 40 30 20 3"),
        (&serial, "%rank% %size% %nid% %job% %launch_time%", "0 1 4711 0 2025-03-04_09.30"),
        (&rank, "%rank% %size% %nid% %job%", "2 8 2 77"),
        (&rank, "%r_%s%j-%p", "2_877-4711"),
        (&rank, "%env{X}% $env{X} $env{NONE}.", "%pid% %pid% ."),
        (
            &serial,
            "$cfg{ROCPROFSYS_TIMEMORY_COMPONENTS} %cfg{use_pid}%",
            "wall_clock-peak_rss true",
        ),
        (&rank, "~/%r/~", "/home/100%p/2/~"),
        (&rank, "~other", "~other"),
        (&serial, "100% $5 %ranks% é%", "100% $5 %ranks% é%"),
    ] {
        assert_eq!(expand(template, process, &settings), expected);
    }
    for (key, _) in PLACEHOLDERS {
        assert!(!expand(key, &serial, &settings).contains('%'), "{key}");
    }
}

#[test]
fn outputs_are_named_after_their_recording() {
    let name =
        |recording: &str| OutputNames::of_recording(Path::new(recording)).file("wall_clock", "txt");
    assert_eq!(name("a/recording.rocprofsys"), Path::new("a/wall_clock.txt"));
    assert_eq!(
        name("a/recording-1-recording-0-9_2.rocprofsys"),
        Path::new("a/recording-1-wall_clock-0-9_2.txt")
    );
    assert_eq!(name("slow.rocprofsys"), Path::new("slow-wall_clock.txt"));
}

#[test]
fn a_trace_file_with_a_folder_leaves_the_output_path() {
    let trace = |file| {
        let settings =
            resolve(&process(Path::new("/job"), &[("ROCPROFSYS_PERFETTO_FILE", file)]), &[])
                .settings;
        OutputNames::of_recording(Path::new("/out/p-recording-3.rocprofsys")).trace(&settings)
    };
    assert_eq!(trace(""), Path::new("/out/p-perfetto-trace-3.proto"));
    assert_eq!(trace("%tag%.pftrace"), Path::new("/out/p-app-3.pftrace"));
    assert_eq!(trace("traces/t"), Path::new("/job/traces/t-3.proto"));
    assert_eq!(trace("traces/"), Path::new("/job/traces/perfetto-trace-3.proto"));
}

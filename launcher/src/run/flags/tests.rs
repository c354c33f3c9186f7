use rocprof_sys_settings::PREFIX;

use super::*;
use crate::run::short_cuts::BACK_ENDS;

fn request(words: &str) -> Result<Request, Failure> {
    parse(
        Tool::Run,
        ["run"].into_iter().chain(words.split(' ')).map(OsString::from).collect(),
        Path::new("/job"),
    )
}

fn variables(flags: &str) -> String {
    let variables = request(&format!("{flags} -- app")).unwrap().variables;
    let words: Vec<_> = variables.iter().map(|(name, value)| format!("{name}={value}")).collect();
    words.join(" ").replace(PREFIX, "")
}

#[test]
fn flags_set_upstreams_variables() {
    for (flags, expected) in [
        ("-o out pre", "OUTPUT_PATH=out OUTPUT_PREFIX=pre"),
        ("-c a.cfg /b.json", "CONFIG_FILE=/job/a.cfg:/b.json"),
        ("-T off -P -v -1", "TRACE=off PROFILE=true VERBOSE=-1"),
        ("-c", "CONFIG_FILE="),
        ("-PT", "TRACE=true PROFILE=true"),
        ("-TPD", "USE_PROCESS_SAMPLING=true USE_AMD_SMI=true TRACE=true PROFILE=true"),
        ("-PT off", "TRACE=off PROFILE=true"),
        ("-Toff", "TRACE=off"),
        ("-F", "PROFILE=true FLAT_PROFILE=true"),
        ("-F no", "FLAT_PROFILE=false"),
        (
            "--trace-wait 2 -w 1 -d 3",
            "SAMPLING_DELAY=1 CAUSAL_DELAY=1 TRACE_DURATION=3 SAMPLING_DURATION=3 CAUSAL_DURATION=3 TRACE_DELAY=2",
        ),
        ("--trace-periods 1:2 3:4:5", "TRACE_PERIODS=1:2,3:4:5"),
        ("--use-pid=false --use-pid", "USE_PID=true"),
        (
            "--profile-format console",
            "TEXT_OUTPUT=false JSON_OUTPUT=false TREE_OUTPUT=false COUT_OUTPUT=true",
        ),
        ("-S realtime", "USE_SAMPLING=true SAMPLING_REALTIME=true"),
        ("-H -D off", "USE_PROCESS_SAMPLING=true CPU_FREQ_ENABLED=true USE_AMD_SMI=false"),
        ("-H", "USE_PROCESS_SAMPLING=true CPU_FREQ_ENABLED=true USE_AMD_SMI=false"),
        ("-G A B[1]:device=0 --gpus 0 2", "ROCM_EVENTS=A,B[1]:device=0 SAMPLING_GPUS=0,2"),
        ("-H off", "CPU_FREQ_ENABLED=false USE_PROCESS_SAMPLING=false"),
        ("-H off -D", "CPU_FREQ_ENABLED=false USE_PROCESS_SAMPLING=true USE_AMD_SMI=true"),
        ("-I mpip ompt -E ompt", "USE_MPIP=true USE_OMPT=false"),
        ("--sample-cputime", "USE_SAMPLING=true SAMPLING_CPUTIME=true"),
        ("--realtime --freq 5", "USE_SAMPLING=true SAMPLING_REALTIME=true SAMPLING_FREQ=5"),
        (
            "--sample-realtime 9 1 0 2",
            "USE_SAMPLING=true SAMPLING_REALTIME=true SAMPLING_REALTIME_FREQ=9 SAMPLING_REALTIME_DELAY=1 SAMPLING_REALTIME_TIDS=0,2",
        ),
        (
            "--sample-overflow e 5",
            "USE_SAMPLING=true SAMPLING_OVERFLOW=true SAMPLING_OVERFLOW_EVENT=e SAMPLING_OVERFLOW_FREQ=5",
        ),
        ("--profile-diff old p", "DIFF_OUTPUT=true INPUT_PATH=old INPUT_PREFIX=p"),
        ("--hsa-interrupt 0", "HSA_ENABLE_INTERRUPT=0"),
    ] {
        assert_eq!(variables(flags), expected, "{flags}");
    }
}

#[test]
fn the_command_keeps_its_own_flags_and_dashes() {
    assert_eq!(request("app -o -- x").unwrap().command, ["app", "-o", "--", "x"]);
    assert_eq!(request("-T -- app -o -- x").unwrap().command, ["app", "-o", "--", "x"]);
}

#[test]
fn every_name_is_in_the_table_and_no_flag_is_taken_twice() {
    definition(Tool::Run).debug_assert();
    let names = OTHER_NAMES.iter().map(|(name, ..)| name).chain(COMMON);
    for name in names.chain(BACK_ENDS.iter().map(|(_, name)| name)) {
        assert!(Definition::named(name).is_some(), "{name}");
    }
}

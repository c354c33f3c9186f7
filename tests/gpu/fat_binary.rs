//! A program that the real HIP compiler has built, with the real HIP run-time and no device.

use object::{Object, ObjectSection};
use rocprof_sys_harness::{Scratch, Status, testdata};

const TARGETS: [&str; 2] = ["gfx1030", "gfx90a"];

/// The address and bytes of the device code, and of what the run-time finds it by.
fn sections(scratch: &Scratch, file: &str) -> [(u64, Vec<u8>); 2] {
    let bytes = std::fs::read(scratch.path(file)).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    [".hip_fatbin", ".hipFatBinSegment"].map(|name| {
        let section = elf.section_by_name(name).unwrap();
        (section.address(), section.data().unwrap().to_vec())
    })
}

/// As AMD's own tools find them in the file.
fn code_objects(scratch: &Scratch, file: &str) -> [Vec<u8>; 2] {
    let list = scratch.tool("roc-obj-ls").arg(file).succeed().stdout;
    TARGETS.map(|target| {
        let line = list.lines().find(|line| line.contains(target)).unwrap();
        let uri = line.split_whitespace().last().unwrap();
        scratch.tool("roc-obj-extract").arg(uri).stdin("").succeed();
        let place = uri.split_once('#').unwrap().1.replace('=', "").replace('&', "-");
        std::fs::read(scratch.path(format!("{file}-{place}.co"))).unwrap()
    })
}

#[test]
fn its_device_code_is_intact_and_it_runs_as_before() {
    let scratch = Scratch::new();
    let targets = TARGETS.map(|target| format!("--offload-arch={target}"));
    // The compiler leaves folders behind.
    let compiler = scratch.tool("hipcc").env("TMPDIR", scratch.root()).args(targets);
    compiler.words("-O1 -o app").arg(testdata("gpu/fat_binary.hip")).succeed();
    scratch.instrument("-i 0", "app", "app.inst");

    assert!(sections(&scratch, "app.inst") == sections(&scratch, "app"));
    let objects = code_objects(&scratch, "app.inst");
    assert!(objects == code_objects(&scratch, "app"));
    for code in &objects {
        let code = object::File::parse(&**code).unwrap();
        assert!(code.symbol_by_name("_Z10add_offsetIiEvPT_.kd").is_some());
    }

    // With a device in the machine, the run-time is not to see it.
    let run = |program| scratch.command(program).env("HIP_VISIBLE_DEVICES", "-1").run();
    let (original, rewritten) = (run("./app"), run("./app.inst"));
    assert_eq!(original.status, Status::Exited(3), "{original}");
    rewritten.assert_same_behaviour(&original);
    assert_eq!(scratch.profile().calls("main > launch"), 2);
    // Debian 12 has HIP 5.2.
    assert_eq!(rewritten.stderr.matches("too old for rocprofiler-sdk").count(), 1, "{rewritten}");
}

//! The accelerators of an OTF2 archive, as that format's own readers see them.

use rocprof_sys_harness::{Archive, SYNTHETIC_START_NS};

use super::{DROP_NOTE, ODD_NAME, SAXPY, export, two_gpus};

#[test]
fn queues_and_copy_engines_are_locations_and_allocations_have_size_and_address() {
    let (scratch, _) = export(&two_gpus(), "--set USE_OTF2=on");
    let archive = Archive::open(scratch.find_one(r"traces\.otf2"));
    let mut found = Vec::new();
    for location in &archive.locations[1..] {
        // The module gives an accelerator's stream by its older name.
        assert_eq!(location.kind, "ACCELERATOR GPU");
        assert_eq!(location.creator.as_deref(), Some("Process 4000"));
        found.push(location.path.replace("node0 / ", "").replace(" of Process 4000", ""));
        found.extend(location.events.iter().map(|event| {
            let known = ["bytes", "address", "grid_size"].map(|name| event.attributes.get(name));
            let words = event.fields.iter().chain(known.into_iter().flatten());
            let line = format!("  {} {}", event.time - SYNTHETIC_START_NS, event.kind);
            words.fold(line, |line, word| line + " " + word)
        }));
    }
    let expected = "\
GPU 0 / GPU Kernel Dispatch [0] Queue 1
  3020 Enter saxpy
  4020 Leave saxpy (1024,2,1)
  5000 Enter saxpy
  8000 Leave saxpy (1024,2,1)
GPU 0 / GPU Kernel Dispatch [0] Queue 1 (2)
  3600 Enter saxpy
  4600 Leave saxpy (1024,2,1)
GPU 0 / GPU Memory Copy to Agent [2] Thread 0
  2500 Enter HOST_TO_DEVICE
  2900 Leave HOST_TO_DEVICE 4096
GPU 0 / GPU Memory [0]
  1010 Enter ALLOCATE
  1060 Leave ALLOCATE 4096 28672
  10010 Enter FREE
  10030 Leave FREE 4096 28672
GPU 0 / Counters
  3020 Metric SQ_WAVES [32.0]
  3600 Metric SQ_WAVES [64.0]
  5000 Metric SQ_WAVES [96.0]
GPU 1 / GPU Kernel Dispatch [1] Queue 2
  4300 Enter odd
  4800 Leave odd (1024,2,1)
  9000 Enter FILL
  9200 Leave FILL 64
GPU 1 / Counters
  4300 Metric TA_BUSY[1] [0.25]";
    let saxpy = "blas::saxpy<float>";
    assert_eq!(found.join("\n"), expected.replace("saxpy", saxpy).replace("odd", ODD_NAME));
    for (name, kind) in [
        (saxpy, &*format!("HIP FUNCTION {SAXPY}")),
        ("HOST_TO_DEVICE", "HIP DATA_TRANSFER"),
        ("ALLOCATE", "HIP ALLOCATE"),
        ("FREE", "HIP DEALLOCATE"),
        ("hipLaunchKernel", "HIP WRAPPER"),
    ] {
        assert!(archive.regions[name].starts_with(kind), "{:?}", archive.regions);
    }
    let calls = archive.locations[0].of_kind("Leave");
    let correlations: Vec<_> = calls.filter_map(|it| it.attributes.get("corr_id")).collect();
    assert_eq!(correlations, ["1", "2", "3", "4", "5", "6", "7", "8"]);
    assert!(archive.notes.contains(DROP_NOTE), "{}", archive.notes);
}

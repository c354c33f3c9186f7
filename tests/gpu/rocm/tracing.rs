//! What is recorded of a program that uses every domain, and the settings that choose among it.

use rocprof_sys_harness::{Archive, RocmDouble, Scratch};

use super::transcript::Transcript;
use super::{ALL_DOMAINS, app, kernel_counts, notes, prepare};

pub const KERNELS_AND_COPIES: [&str; 11] = [
    "GPU Kernel Dispatch [0] Queue 1, HIP Activity Stream 0: spill.kd 1",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: _Z5saxpyPffi.kd 128",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: _Z5saxpyPffi.kd 192",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: _Z5saxpyPffi.kd 64",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: node.kd 1",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: node.kd 1",
    "GPU Kernel Dispatch [0] Queue 3, HIP Activity Stream 1: node.kd 1",
    "GPU Kernel Dispatch [0] Queue 9: raw.kd 1",
    "GPU Kernel Dispatch [1] Queue 2, HIP Activity Stream 2: _ZN4math6reduceIdEEvPT_.kd 8",
    "GPU Memory Copy to Agent [0] Thread 1, HIP Activity Stream 2: MEMORY_COPY_DEVICE_TO_HOST 2048 from GPU 1 to CPU 0",
    "GPU Memory Copy to Agent [1] Thread 0, HIP Activity Stream 1: MEMORY_COPY_HOST_TO_DEVICE 4096 from CPU 0 to GPU 0",
];
pub const ALLOCATIONS: [&str; 2] = [
    "GPU Memory Allocation [0]: MEMORY_ALLOCATION_ALLOCATE 1048576 at 0x10000000",
    "GPU Memory Allocation [0]: MEMORY_ALLOCATION_FREE 0 at 0x10000000",
];
pub const MIGRATION: &str = "GPU Page Migration [0]: PAGE_MIGRATE 8192 from CPU 0 to GPU 0";

pub fn scratch_memory(bytes: u64) -> [String; 2] {
    ["ALLOC", "FREE"]
        .map(|it| format!("GPU Scratch Memory [0] Queue 1: SCRATCH_MEMORY_{it} {bytes} at 0x0"))
}

/// The program with all domains but HSA's. It behaves as the original does.
fn tour(scratch: &Scratch, settings: &[(&str, &str)]) {
    let command = app(scratch, "tour")
        .env("ROCPROFSYS_ROCM_DOMAINS", ALL_DOMAINS)
        .envs(settings.iter().copied());
    let run = RocmDouble::with_driver(command).succeed();
    run.assert_same_behaviour(&scratch.command("./app").arg("tour").succeed());
    assert_eq!(notes(&run), [""; 0]);
}

#[test]
fn calls_say_what_they_launch_wait_for_and_exchange() {
    let scratch = prepare();
    tour(&scratch, &[]);
    let transcript = Transcript::of(&scratch);
    let mut expected = [&KERNELS_AND_COPIES[..], &ALLOCATIONS, &[MIGRATION]].concat();
    let of_scratch = scratch_memory(65536);
    expected.extend(of_scratch.iter().map(String::as_str));
    expected.sort();
    assert_eq!(transcript.activities(), expected);
    assert_eq!(
        transcript.calls(0),
        [
            "upload > hipMemcpyAsync: launches MEMORY_COPY_HOST_TO_DEVICE 4096",
            "step > hipLaunchKernel: launches _Z5saxpyPffi.kd 64",
            "step > hipLaunchKernel: launches _Z5saxpyPffi.kd 128",
            "step > hipLaunchKernel: launches _Z5saxpyPffi.kd 192",
            "tour > hipLaunchKernel: launches spill.kd 1",
            "tour > hipStreamSynchronize: awaits _Z5saxpyPffi.kd 192",
            "tour > hipEventSynchronize: awaits _Z5saxpyPffi.kd 192",
            "exchange > ncclSend: sends 400, receives 0",
            "exchange > ncclSend: error 4",
            "exchange > ncclAllGather: sends 80, receives 320",
            "exchange > ncclBroadcast: sends 2000, receives 0",
            "exchange > ncclBroadcast: sends 0, receives 6000",
            "tour > hipGraphLaunch: launches node.kd 1 and node.kd 1 and node.kd 1",
        ]
    );
    assert_eq!(
        transcript.calls(1),
        [
            "second_gpu > hipLaunchKernel: launches _ZN4math6reduceIdEEvPT_.kd 8, follows _Z5saxpyPffi.kd 192",
            "download > hipMemcpy: launches MEMORY_COPY_DEVICE_TO_HOST 2048, awaits MEMORY_COPY_DEVICE_TO_HOST 2048",
            "second_gpu > hipDeviceSynchronize: awaits MEMORY_COPY_DEVICE_TO_HOST 2048",
        ]
    );
    let profile = scratch.profile();
    let paths =
        ["main > __hipRegisterFatBinary", "tour > rocDecDestroyDecoder", "tour > rocJpegDestroy"];
    assert_eq!(paths.map(|path| profile.calls(path)), [1; 3]);
    // One was paused, and the runtime's own questions are no calls.
    assert_eq!(["hipLaunchKernel", "ncclCommCount"].map(|name| profile.calls(name)), [5, 0]);
}

#[test]
fn every_format_has_the_kernels_at_their_time_with_their_arrows() {
    let scratch = prepare();
    tour(&scratch, &[("ROCPROFSYS_USE_ROCPD", "on"), ("ROCPROFSYS_USE_OTF2", "on")]);
    let trace = scratch.trace();
    let saxpy = "saxpy";
    let arrows = format!(
        "select caller.name || ' > ' || call.name || ' > ' || track.name || ' ' ||
                extract_arg(kernel.arg_set_id, 'debug.grid_size') || ' ' || ((kernel.dur + 50) / 100)
         from flow join slice call on call.id = slice_out join slice kernel on kernel.id = slice_in
         join slice caller on caller.id = call.parent_id join track on track.id = kernel.track_id
         where kernel.name = '{saxpy}' and kernel.ts > call.ts and kernel.ts + kernel.dur <
               (select ts + dur from slice where name = 'hipStreamSynchronize') order by kernel.ts"
    );
    let expected = [64, 128, 192]
        .map(|x| format!("step > hipLaunchKernel > HIP Activity Stream 1 ({x},8,1) 300"));
    assert_eq!(trace.texts(&arrows), expected);
    // Eight kernels, two copies, and the scratch memory of one launch.
    assert_eq!(trace.integer("select count(*) from flow"), 12);
    let arguments = |function: &str| {
        trace.texts(&format!(
            "select substr(key, 7) || '=' || coalesce(int_value, string_value) from args
             where key glob 'debug.*' and key not glob '*corr_id' and key not in ('debug.stream', 'debug.function_address')
             and arg_set_id = (select arg_set_id from slice where name = '{function}' order by ts limit 1) order by key"
        )).join(" ")
    };
    assert_eq!(
        arguments("hipLaunchKernel"),
        "args=0 dimBlocks_x=64 dimBlocks_y=4 dimBlocks_z=1 numBlocks_x=1 numBlocks_y=2 numBlocks_z=1 sharedMemBytes=128"
    );
    assert_eq!(arguments("hipMemcpy"), "dst=0 kind=2 sizeBytes=2048 src=0");
    assert_eq!(arguments("hipModuleGetFunction"), "function=0 kname=a \"name\" module=0");

    let query = "select count(*), sum(grid_x), max(lds_size) from kernels where name like 'saxpy%'; \
                 select count(*), sum(size) from memory_copies";
    // The migration is among the copies.
    let rows = scratch.tool("sqlite3").arg(scratch.find_one(r"rocpd.*\.db")).arg(query).succeed();
    assert_eq!(rows.stdout, "3|384|640\n3|14336\n");
    let calls = Archive::open(scratch.find_one(r".*\.otf2")).calls_by_name("");
    assert_eq!([saxpy, "node", "hipGraphLaunch"].map(|name| calls[name]), [3, 3, 1]);
}

#[test]
fn domains_and_operations_choose_what_is_recorded() {
    let scratch = prepare();
    let run = |settings: &[(&str, &str)]| {
        let settings = settings.iter().map(|(name, value)| (format!("ROCPROFSYS_{name}"), value));
        let run = app(&scratch, "tour").envs(settings).succeed();
        (Transcript::of(&scratch), scratch.profile(), run)
    };
    // Streams are followed without the calls of HIP, too.
    let (transcript, profile, _) = run(&[("ROCM_DOMAINS", "kernel_dispatch,memory_copy")]);
    assert_eq!(transcript.activities(), KERNELS_AND_COPIES);
    assert_eq!((transcript.calls(0).len(), profile.calls("hipLaunchKernel")), (0, 0));

    let (transcript, profile, _) = run(&[("ROCM_DOMAINS", "hip_api,hsa_api,kernel_dispatch")]);
    assert_eq!(transcript.activities(), KERNELS_AND_COPIES[..9]);
    assert_eq!(
        transcript.calls(0)[0],
        "hipLaunchKernel > hsa_signal_store_screlease: launches _Z5saxpyPffi.kd 64"
    );
    let paths = [
        "step > hipLaunchKernel > hsa_signal_store_screlease",
        "tour > hipFree > hsa_amd_memory_pool_free",
    ];
    assert_eq!(paths.map(|path| profile.calls(path)), [3, 1]);

    let (transcript, profile, finished) = run(&[
        ("ROCM_DOMAINS", "hip_api,rccl_api,memory_copy,memory_allocation"),
        ("ROCM_HIP_RUNTIME_API_OPERATIONS", "memcpy,^hipM"),
        ("ROCM_HIP_RUNTIME_API_OPERATIONS_EXCLUDE", "async"),
        ("ROCM_HIP_RUNTIME_API_OPERATIONS_ANNOTATE_BACKTRACE", "malloc"),
        ("ROCM_RCCL_API_OPERATIONS", "matches nothing"),
        ("ROCM_MEMORY_COPY_OPERATIONS", "to_device"),
        ("ROCM_MEMORY_ALLOCATION_OPERATIONS_EXCLUDE", "free"),
    ]);
    assert_eq!(transcript.activities(), [ALLOCATIONS[0], KERNELS_AND_COPIES[10]]);
    let names = Vec::from_iter(
        profile
            .calls_by_name()
            .into_keys()
            .filter(|it| it.starts_with("hip") || it.starts_with("nccl")),
    );
    assert_eq!(names, ["hipMalloc", "hipMemcpy", "hipModuleGetFunction"]);
    assert!(
        finished.stderr.contains("ANNOTATE_BACKTRACE")
            && finished.stderr.contains("not supported yet"),
        "{finished}"
    );
    assert_eq!(notes(&finished), [""; 0]);

    let (transcript, profile, _) = run(&[("USE_ROCM", "off")]);
    assert_eq!((transcript.activities().len(), profile.calls("hipMalloc")), (0, 0));
}

#[test]
fn a_range_is_recorded_once_however_its_function_was_found() {
    let scratch = prepare();
    app(&scratch, "mark").succeed();
    assert_eq!(
        scratch.profile().calls("mark > imported > looked up > launch > hipLaunchKernel"),
        1
    );
    let trace = scratch.trace();
    assert_eq!(["imported", "looked up", "overlapping"].map(|name| trace.slices(name)), [1; 3]);
}

#[test]
fn a_million_dispatches_are_all_there() {
    let scratch = prepare();
    let run = app(&scratch, "launch 1000000").env("ROCPROFSYS_TRACE", "off").succeed();
    assert_eq!(notes(&run), [""; 0]);
    assert_eq!(kernel_counts(&scratch), [1_000_000]);
    assert_eq!(scratch.profile().calls("launch > hipLaunchKernel"), 1_000_000);
}

//! The trace, as Perfetto's trace processor sees it.

use rocprof_sys_harness::Trace;
use rocprof_sys_recording::devices::{Activity, Work};

use super::{DROP_NOTE, ODD_NAME, export, lines, process, two_gpus};

const ACTIVITIES: &str = "select t.name, s.name, ts - T0, dur, depth from slice s
    join track t on t.id = track_id where category glob 'rocm_*' and category not glob '*_api'
    order by ts";
const ARROWS: &str = "select caller.name, a.name, a.ts - T0, b.ts - T0 from flow
    join slice a on a.id = slice_out join slice b on b.id = slice_in
    left join slice caller on caller.id = a.parent_id order by a.ts";

fn arguments(trace: &Trace, start: u64) -> String {
    let sql = format!(
        "select substr(key, 7) || '=' || display_value from slice join args using (arg_set_id)
         where ts - T0 = {start} and key glob 'debug.*' order by 1"
    );
    lines(trace, &sql).join(" ")
}

#[test]
fn activities_have_their_tracks_times_annotations_and_arrows() {
    let (scratch, said) = export(&two_gpus(), "");
    let trace = scratch.trace();
    assert_eq!(
        lines(&trace, ACTIVITIES),
        [
            "GPU Memory [0]|ALLOCATE|1010|50|0",
            "HIP Activity Stream 5|HOST_TO_DEVICE|2500|400|0",
            "HIP Activity Stream 5|blas::saxpy<float>|3020|1000|0",
            "HIP Activity Stream 5|blas::saxpy<float>|3600|1000|0",
            &format!("HIP Activity Stream 6|{ODD_NAME}|4300|500|0"),
            "HIP Activity Stream 5|blas::saxpy<float>|5000|3000|0",
            "GPU Kernel Dispatch [1] Queue 2|FILL|9000|200|0",
            "GPU Memory [0]|FREE|10010|20|0",
        ]
    );
    assert_eq!(
        lines(&trace, ARROWS),
        [
            "main|hipMalloc|1000|1010",
            "main|hipMemcpyAsync|2000|2500",
            "solve|hipLaunchKernel|3000|3020",
            "solve|hipLaunchKernel|3100|3600",
            "solve|hipLaunchKernel|3200|5000",
            "main|hipLaunchKernel|3300|4300",
            "main|hipMemset|8900|9000",
            "main|hipFree|10000|10010",
        ]
    );
    assert_eq!(
        [3000, 3020, 2500, 10010, 9100, 9200].map(|start| arguments(&trace, start)),
        [
            "corr_id=3",
            "corr_id=3 device=0 dispatch_id=103 grid_size=(1024,2,1) group_segment_size=512 \
             kernel_id=7 private_segment_size=16 queue=1 stream_id=5 workgroup_size=(64,1,1)",
            "bytes=4096 corr_id=2 dst_address=0x7000 dst_agent=2 stream_id=5",
            "address=0x7000 bytes=4096 corr_id=8",
            "bytes_received=200 bytes_sent=300",
            "awaited_corr_id=7",
        ]
    );
    let counters = "select name, group_concat((ts - T0) || ':' || value, ' ') from
        (select * from counter order by ts) join counter_track t on t.id = track_id group by 1";
    assert_eq!(
        lines(&trace, counters),
        [
            "GPU SQ_WAVES [0]|3020:32.0 3600:64.0 4600:0.0 5000:96.0 8000:0.0",
            "GPU TA_BUSY[1] [1]|4300:0.25 4800:0.0",
            "RCCL Comm Recv|9000:200.0 9100:400.0",
            "RCCL Comm Send|9000:300.0 9100:600.0",
        ]
    );
    assert_eq!(trace.slices(DROP_NOTE), 1);
    let summary = "on 2 devices: 4 kernels in 5.50 us, 1 transfer of 4.10 KB in 400 ns";
    assert!(said.stderr.contains(DROP_NOTE) && said.stderr.contains(summary), "{said}");
}

#[test]
fn queues_can_replace_streams_and_arrows_need_no_annotations() {
    let mut process = two_gpus();
    process.set("DISABLE_CATEGORIES", "rocm_memory_allocate");
    let flags = "--set ROCM_GROUP_BY_QUEUE=on --set PERFETTO_ANNOTATIONS=off --set VERBOSE=-1";
    let (scratch, said) = export(&process, flags);
    let trace = scratch.trace();
    let tracks = format!("select distinct name from ({ACTIVITIES}) order by 1");
    assert_eq!(
        lines(&trace, &tracks),
        [
            "GPU Kernel Dispatch [0] Queue 1",
            "GPU Kernel Dispatch [1] Queue 2",
            "GPU Memory Copy to Agent [2] Thread 0"
        ]
    );
    assert_eq!(lines(&trace, ARROWS).len(), 6);
    assert_eq!(trace.integer("select count(*) from args where key glob 'debug.*'"), 0);
    assert_eq!(said.stderr, format!("[rocprof-sys] {DROP_NOTE}\n"));
}

#[test]
fn a_window_cuts_activities_and_knows_the_sizes_of_earlier_allocations() {
    let (scratch, _) = export(&two_gpus(), "--from 4500ns --to 10020ns");
    let trace = Trace::open(scratch.find_one(r".*-to-.*\.proto"));
    let spans = format!("select \"ts - T0\", dur from ({ACTIVITIES}) order by 1, 2");
    assert_eq!(
        lines(&trace, &spans),
        ["4500|100", "4500|300", "5000|3000", "9000|200", "10010|10"]
    );
    let last = "address=0x7000 bytes=4096 corr_id=8 end=after the window";
    assert_eq!(arguments(&trace, 10010), last);
    assert!(arguments(&trace, 4500).contains("begin=before the window"));
}

#[test]
fn any_overlap_keeps_each_slices_own_times() {
    let (mut process, mut random) = (process(), fastrand::Rng::with_seed(1));
    let gpu = process.gpu(0);
    let kernel = process.kernel(gpu, "k", 1);
    let launch = |_| {
        let times = (100 * random.u64(1..20), 100 * random.u64(..10));
        let Activity { start, end, correlation, .. } = process.dispatch(gpu, kernel, times);
        format!("{correlation}|{start}|{end}|0")
    };
    let expected: Vec<_> = (0..2000).map(launch).collect();
    let (scratch, _) = export(process.pass(5000), "");
    let sql =
        "select extract_arg(a.arg_set_id, 'debug.corr_id'), b.ts - T0, b.ts + b.dur - T0, b.depth
        from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by a.ts";
    assert_eq!(lines(&scratch.trace(), sql), expected);
}

#[test]
fn the_budget_drops_the_shortest_and_keeps_the_arrows_of_the_others() {
    let mut process = process();
    let gpu = process.gpu(0);
    let [short, long] = ["short", "long"].map(|name| process.kernel(gpu, name, 1));
    for step in 0..20_000 {
        let (kernel, ns) = if step % 10 == 0 { (long, 900) } else { (short, 50) };
        process.dispatch(gpu, kernel, (10, ns));
    }
    let (scratch, said) = export(process.pass(1000), "--budget 1");
    let trace = scratch.trace();
    assert!(trace.file.metadata().unwrap().len() < 1_000_000);
    assert_eq!(["long", "short"].map(|name| trace.slices(name)), [2000, 0]);
    let arrows = "select a.name, a.dur, b.name, b.ts - a.ts, count(*) from flow
        join slice a on a.id = slice_out join slice b on b.id = slice_in group by 1, 2, 3, 4";
    assert_eq!(lines(&trace, arrows), ["hipLaunchKernel|0|long|10|2000"]);
    assert!(said.stderr.contains("drops 38,000 slices"), "{said}");
}

#[test]
fn each_kernel_of_a_graph_has_an_arrow_from_the_call() {
    let mut process = process();
    let gpu = process.gpu(0);
    let kernel = process.kernel(gpu, "k", 1);
    for _ in 0..100 {
        // The first begins while the call lasts.
        let first = process.dispatch(gpu, kernel, (10, 900));
        for (delay, ns) in [(1000, 900), (2000, 900)].into_iter().chain([(3000, 0); 200]) {
            let start = first.start + delay;
            process.activity(Activity { start, end: start + ns, ..first });
        }
        process.pass(4000);
    }
    let arrows = "select a.name, b.ts - a.ts, count(*) from flow
        join slice a on a.id = slice_out join slice b on b.id = slice_in group by 1, 2";
    let expected = ["10|100", "1010|100", "2010|100", "3010|20000"];
    let expected = expected.map(|it| format!("hipLaunchKernel|{it}"));
    for (flags, kinds) in [("", 4), ("--budget 1", 3)] {
        let (scratch, _) = export(&process, flags);
        let trace = scratch.trace();
        assert_eq!(lines(&trace, arrows), expected[..kinds], "{flags}");
        assert_eq!(trace.slices("hipLaunchKernel"), 100, "{flags}");
    }
}

#[test]
fn crowding_a_wrong_clock_and_missing_descriptions_are_said_and_survived() {
    let mut process = process();
    let gpu = process.gpu(0);
    let kernel = process.kernel(gpu, "k", 1);
    let first = process.dispatch(gpu, kernel, (0, 100_000));
    (0..299).for_each(|_| _ = process.dispatch(gpu, kernel, (0, 100_000)));
    let (start, end, work) = (1 << 40, 1 << 41, Work::Command { name: 999, bytes: 0 });
    process.activity(Activity { lane: 77, stream: None, start, end, work, ..first });
    let (scratch, said) = export(process.pass(200_000), "--set USE_ROCPD=on");
    assert_eq!(["k", "[unknown]"].map(|name| scratch.trace().slices(name)), [256, 1]);
    for note in
        ["at once, and leaves out 44 others", "it puts 1 activity before", "run time 230 us"]
    {
        assert!(said.stderr.contains(note), "{said}");
    }
}

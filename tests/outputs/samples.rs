//! Scripted samples at known places of a real file, in every output.

use std::path::PathBuf;

use object::{Object, ObjectSymbol};
use rocprof_sys_harness::{Finished, Profile, Scratch, read_pprof, read_with_hatchet};
use rocprof_sys_recording::records::Record;
use rocprof_sys_recording::samples::{self, Codec, MappedFile, Sample, Sampler, Trigger};
use serde_json::Value;

use crate::script::{MILLISECOND, START_NS, Script, assert_has};

const BIAS: u64 = 0x5555_0000_0000;

/// A run of 100 ms with one file mapped.
struct Sampled {
    scratch: Scratch,
    script: Script,
    file: MappedFile,
    elf: Vec<u8>,
    blocks: Vec<u8>,
    blocks_written: u64,
    thread: u32,
    ns: u64,
}

impl Sampled {
    fn new(compiler: &str) -> Self {
        let scratch = Scratch::new();
        let path = scratch.compile(&format!("{compiler} -O2 -g"), "sampling/places.c", "app");
        let elf = std::fs::read(&path).unwrap();
        let build_id = object::File::parse(&*elf).unwrap().build_id().unwrap().unwrap_or_default();
        let file = MappedFile {
            path,
            build_id: build_id.iter().map(|byte| format!("{byte:02x}")).collect(),
            bias: BIAS,
            start: BIAS,
            end: BIAS + (1 << 24),
            ..MappedFile::default()
        };
        let mut script = Script::new();
        script.call("app", 100 * MILLISECOND);
        Self { scratch, script, file, elf, blocks: Vec::new(), blocks_written: 0, thread: 0, ns: 0 }
    }

    /// 10, 20 and 30 ms in `solve`, and then 40 ms in `wait_for_input`; a half of each on the CPU.
    fn example(compiler: &str) -> Self {
        let mut this = Self::new(compiler);
        for (ms, place) in [(10, "solve"), (20, "solve"), (30, "innermost"), (40, "wait")] {
            this.sample(Trigger::CpuTime, ms * MILLISECOND, &["in_main", &format!("in_{place}")]);
        }
        this
    }

    fn address(&self, symbol: &str) -> u64 {
        object::File::parse(&*self.elf)
            .unwrap()
            .symbol_by_name(symbol)
            .map_or(1, |symbol| BIAS + symbol.address())
    }

    /// A stack is whole if it begins in `main`. An unknown symbol lies in no file.
    fn sample(&mut self, trigger: Trigger, wall_ns: u64, symbols: &[&str]) {
        let frames: Vec<u64> = symbols.iter().map(|symbol| self.address(symbol)).collect();
        self.add(trigger, wall_ns, symbols.first() == Some(&"in_main"), &frames);
    }

    fn add(&mut self, trigger: Trigger, wall_ns: u64, is_whole: bool, frames: &[u64]) {
        self.ns += wall_ns;
        let (time, cpu_ns) = (self.script.process.start + 2 * self.ns, wall_ns / 2);
        let sample =
            Sample { trigger, time, wall_ns, cpu_ns, is_whole, frames, ..Sample::default() };
        let mut bytes = vec![0; 100 + 10 * frames.len()];
        let length = Codec::default().put(&sample, &mut bytes).unwrap();
        samples::append_block(self.thread, self.blocks_written, &bytes[..length], &mut self.blocks);
        self.blocks_written += 1;
    }

    fn report(&self, flags: &str) -> Finished {
        let mut bytes = self.script.bytes();
        self.file.append_block(&mut bytes);
        bytes.extend(&self.blocks);
        self.scratch.write("out/recording.rocprofsys", bytes);
        self.scratch.ours("report").words(flags).arg("out").succeed()
    }

    fn output(&self, name: &str) -> PathBuf {
        self.scratch.path("out").join(name)
    }

    fn folded(&self, trigger: &str) -> String {
        self.scratch.read(self.output(&format!("sampling_{trigger}.folded")))
    }

    /// Path, count and sum.
    fn rows(&self, name: &str) -> Vec<String> {
        let rows = Profile::read(self.output(&format!("sampling_{name}.json"))).rows;
        rows.iter().map(|row| format!("{} {} {}", row.path.join(">"), row.count, row.sum)).collect()
    }

    /// Track, name, depth, and start and duration in milliseconds.
    fn slices(&self) -> Vec<String> {
        self.scratch.trace().texts(&format!(
            "select printf('%s: %s %d %d+%d', t.name, s.name, depth, (ts - {START_NS}) / 1000000,
                           dur / 1000000)
             from slice s join process_track t on track_id = t.id
             where category like '%_sampling' order by t.name, ts, depth"
        ))
    }
}

#[test]
fn profiles_weigh_each_sample_by_the_time_that_passed() {
    let run = Sampled::example("gcc");
    let said = run.report("").stderr;
    assert_has(&said, "4 samples (100% with whole stacks)");
    assert_has(&said, "hottest by cputime: solve 60.0%, wait_for_input 40.0%\n");
    assert_eq!(
        run.rows("wall_clock"),
        ["main 4 0.1", "main>solve 3 0.06", "main>wait_for_input 1 0.04"]
    );
    assert_eq!(
        run.rows("cpu_clock"),
        ["main 4 0.05", "main>solve 3 0.03", "main>wait_for_input 1 0.02"]
    );
    assert_eq!(run.rows("percent"), ["main 4 50", "solve 3 30", "wait_for_input 1 20"]);
    assert_eq!(run.folded("cputime"), "main;solve 30000\nmain;wait_for_input 20000\n");

    let table = run.scratch.read(run.output("sampling_percent.txt")).replace(' ', "");
    assert_has(&table, "|LABEL|COUNT|DEPTH|METRIC|UNITS|SUM|\n");
    assert_has(&table, "||0>>>solve|3|0|sampling_percent|%|30.000|\n");
    let hatchet = read_with_hatchet(&run.output("sampling_cpu_clock.json"));
    let solve = hatchet.iter().find(|row| row.path.ends_with(&["main".into(), "solve".into()]));
    assert_eq!(solve.unwrap().columns["sum.sampling_cpu_clock (inc)"], 0.03);
}

#[test]
fn the_trace_has_a_stack_from_each_sample_to_the_next() {
    let run = Sampled::example("gcc");
    run.report("");
    let expected = [
        "samples [rocprof-sys] 0 0+100",
        "main 1 0+100",
        "solve 2 0+30",
        "solve 2 30+30",
        "wait_for_input 2 60+40",
    ];
    assert_eq!(run.slices(), expected.map(|slice| format!("Thread 0 (S) 4711: {slice}")));
    let arguments = run.scratch.trace().texts(
        "select key || ' ' || string_value from slice join args using (arg_set_id)
         where name = 'solve' and key like 'debug.%' order by ts",
    );
    let arguments = arguments.join("\n");
    assert_has(&arguments, &format!("debug.file {}", run.file.path.display()));
    assert_has(&arguments, &format!("debug.pc {:#x}", run.address("in_solve")));
    assert_has(&arguments, &format!("debug.line_address {:#x}", run.address("in_solve") - BIAS));
    assert_has(&arguments, " innermost@/");
    assert_has(&arguments, "sampling/places.c:5");

    std::fs::remove_file(run.output("perfetto-trace.proto")).unwrap();
    run.report("--from 40ms --to 70ms");
    let expected = [
        "samples [rocprof-sys] 0 40+30",
        "main 1 40+30",
        "solve 2 40+20",
        "wait_for_input 2 60+10",
    ];
    assert_eq!(run.slices(), expected.map(|slice| format!("Thread 0 (S) 4711: {slice}")));
}

#[test]
fn lines_and_inlined_calls_are_found_wherever_the_dwarf_is() {
    let split_off = "objcopy --only-keep-debug app app.debug && strip app && \
                     objcopy --add-gnu-debuglink=app.debug app";
    for (compiler, then) in [
        ("gcc", ""),
        ("gcc -gdwarf-4 -gz -no-pie", ""),
        ("gcc -gsplit-dwarf", ""),
        ("gcc", split_off),
        ("clang", ""),
    ] {
        let run = Sampled::example(compiler);
        run.scratch.tool("sh").args(["-c", then]).succeed();
        run.report("--set SAMPLING_INCLUDE_INLINES=on");
        assert_has(&run.folded("cputime"), "main;solve 15000\nmain;solve;inner;innermost 15000\n");
        let expected = [
            "solve@places.c:10;app!inner@places.c:6;app!innermost@places.c:5 \
             samples/count=1 cpu/nanoseconds=15000000",
            "solve@places.c:9 samples/count=2 cpu/nanoseconds=15000000",
            "wait_for_input@places.c:14 samples/count=1 cpu/nanoseconds=20000000",
        ];
        assert_eq!(
            read_pprof(&run.output("sampling_cputime.pprof")),
            expected.map(|rest| format!("thread=0 app!main@places.c:17;app!{rest}")),
            "{compiler} {then}"
        );
    }
}

#[test]
fn a_function_without_a_symbol_is_named_by_its_start() {
    let mut run = Sampled::new("gcc");
    run.sample(Trigger::CpuTime, 2000, &["in_main", "in_solve"]);
    run.sample(Trigger::CpuTime, 2000, &["in_main", "late_in_solve"]);
    run.scratch.tool("strip").arg("app").succeed();
    run.report("");
    let solve = run.address("solve") - BIAS;
    assert_eq!(run.folded("cputime"), format!("main;app+{solve:#x} 2\n"));
}

#[test]
fn a_file_that_is_no_longer_the_one_that_ran_gives_no_names() {
    let check = |run: &Sampled, why| {
        assert_has(&run.report("").stderr, &format!("{why}: {}", run.file.path.display()));
        assert_has(&run.scratch.read(run.output("sampling_cpu_clock.txt")), why);
        let place = run.address("in_wait") - BIAS;
        assert_has(&run.folded("cputime"), &format!(";app+{place:#x} 20000\n"));
    };
    let mut run = Sampled::example("gcc");
    run.scratch.compile("gcc -O0", "sampling/places.c", "app");
    check(&run, "has another build-id than in the run");
    run.scratch.write("app", "not ELF");
    check(&run, "can no longer be read");

    // As for the vDSO, the recording holds the file.
    run.file.contents = run.elf.clone();
    run.report("");
    assert_has(&run.folded("cputime"), "main;solve 30000\n");

    let mut run = Sampled::example("gcc -Wl,--build-id=none");
    (run.file.size, run.file.modified_ns) = (run.elf.len() as u64, 1);
    check(&run, "has another size or date than in the run");
}

#[test]
fn an_address_means_the_file_that_lay_there_at_the_time() {
    let mut run = Sampled::example("gcc");
    let swap = run.script.process.start + 2 * 15 * MILLISECOND;
    run.file.unloaded = Some(swap);
    let other =
        MappedFile { path: "/gone/b.so".into(), loaded: swap, unloaded: None, ..run.file.clone() };
    other.append_block(&mut run.blocks);
    run.report("");
    let [main, solve] = ["in_main", "in_solve"].map(|name| run.address(name) - BIAS);
    let expected = format!("main;solve 5000\nb.so+{main:#x};b.so+{solve:#x} 10000\n");
    assert!(run.folded("cputime").starts_with(&expected), "{}", run.folded("cputime"));
}

#[test]
fn stacks_that_are_not_whole_are_marked_and_counted() {
    let mut run = Sampled::new("gcc");
    for stack in [&["in_main"][..], &["in_solve"], &["generated", "in_wait"], &[]] {
        run.sample(Trigger::CpuTime, 2000, stack);
    }
    assert_has(&run.report("").stderr, "4 samples (25% with whole stacks)");
    assert_eq!(
        run.folded("cputime"),
        "main 1\n[incomplete stack] 1\n[incomplete stack];solve 1\n\
         [incomplete stack];[code in no file];wait_for_input 1\n"
    );
    let metadata: Value = serde_json::from_str(&run.scratch.read("out/metadata.json")).unwrap();
    assert_eq!(metadata["rocprofiler-systems"]["metadata"]["sampling"]["whole_stack_share"], 0.25);
}

#[test]
fn the_runtimes_frames_can_be_left_out() {
    let mut run = Sampled::new("gcc");
    let runtime =
        MappedFile { path: "rt".into(), start: 1, end: 9, is_runtime: true, ..Default::default() };
    runtime.append_block(&mut run.blocks);
    run.sample(Trigger::CpuTime, 2000, &["in_main", "a wrapper", "in_solve"]);
    for (keep, expected) in [("on", "main;rt+0x1;solve 1\n"), ("off", "main;solve 1\n")] {
        run.report(&format!("--set SAMPLING_KEEP_INTERNAL={keep}"));
        assert_eq!(run.folded("cputime"), expected);
    }
}

#[test]
fn the_times_of_two_triggers_are_never_added() {
    let mut run = Sampled::new("gcc");
    for (trigger, place) in Trigger::ALL.into_iter().zip(["in_solve", "in_wait", "in_solve"]) {
        run.ns = 0;
        run.sample(trigger, 100 * MILLISECOND, &["in_main", place]);
    }
    Sampler { trigger: Trigger::Overflow, period: 7, event: "faults".into() }
        .append_block(&mut run.blocks);
    run.report("");
    assert_eq!(run.rows("wall_clock"), ["main 1 0.1", "main>wait_for_input 1 0.1"]);
    assert_eq!(run.rows("cpu_clock"), ["main 1 0.05", "main>solve 1 0.05"]);
    assert_eq!(run.folded("realtime"), "main;wait_for_input 100000\n");
    assert_eq!(run.folded("overflow"), "main;solve 7\n");
    let outermost: Vec<_> = run.slices().into_iter().step_by(3).collect();
    let expected =
        ["(S) 4711: samples", "Overflow (S) 4711: faults samples", "Realtime (S) 4711: samples"];
    assert_eq!(outermost, expected.map(|name| format!("Thread 0 {name} [rocprof-sys] 0 0+100")));
}

#[test]
fn the_trace_keeps_to_its_budget_and_its_depth_and_says_so() {
    let mut run = Sampled::new("gcc");
    let places = ["in_solve", "in_wait", "late_in_solve"].map(|name| run.address(name));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let frames: Vec<_> = (0..600).map(|_| places[random.usize(..3)]).collect();
        run.add(Trigger::CpuTime, MILLISECOND, true, &frames);
    }
    let said = run.report("--budget 1").stderr;
    assert_has(&said, "the trace shows one sample in ");
    assert_has(&said, "the trace lacks the innermost frames of ");
    let size = run.output("perfetto-trace.proto").metadata().unwrap().len();
    assert!((500_000..=1_000_000).contains(&size), "{size}");
    let sql = "select sum(dur) from slice where category = 'timer_sampling' and depth = 510";
    assert_eq!(run.scratch.trace().integer(sql), 100_000_000);
}

#[test]
fn many_threads_share_their_names_in_the_trace() {
    let mut run = Sampled::new("gcc");
    for thread in 0..300 {
        (run.thread, run.blocks_written, run.ns) = (thread, 0, 0);
        let place = if thread % 3 == 0 { "in_wait" } else { "in_solve" };
        run.sample(Trigger::CpuTime, MILLISECOND, &["in_main", place]);
    }
    run.report("");
    let sql = "select count(distinct track_id) from slice where name = 'solve' and depth = 2";
    assert_eq!(run.scratch.trace().integer(sql), 200);
    let trace = std::fs::read(run.output("perfetto-trace.proto")).unwrap();
    assert_eq!(trace.array_windows().filter(|bytes| *bytes == b"solve@").count(), 1);
}

#[test]
fn folded_stacks_are_whole_however_many_paths_there_are() {
    let mut run = Sampled::new("gcc");
    let places = ["in_main", "in_solve", "in_wait"].map(|name| run.address(name));
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let frames: Vec<_> = (0..2000).map(|_| places[random.usize(..3)]).collect();
        run.add(Trigger::CpuTime, 6000, true, &frames);
    }
    run.report("--set TRACE=off --set MAX_CALL_PATHS=10");
    let folded = run.folded("cputime");
    assert_eq!(folded.lines().count(), 200);
    assert!(folded.lines().all(|line| line.split(';').count() == 2000 && line.ends_with(" 3")));
}

#[test]
fn stubs_and_functions_without_a_size_have_names() {
    for compiler in ["gcc", "gcc -fcf-protection -Wl,-z,ibtplt", "gcc -no-pie -Wl,-z,now"] {
        let mut run = Sampled::new(compiler);
        let listing = run.scratch.tool("objdump").words("-d app").succeed().stdout;
        let stub = listing.lines().find_map(|line| line.strip_suffix(" <puts@plt>:")).unwrap();
        let stub = BIAS + u64::from_str_radix(stub, 16).unwrap();
        for place in [stub, stub + 6, run.address("in_by_hand")] {
            run.add(Trigger::CpuTime, 2000, true, &[run.address("in_main"), place]);
        }
        run.report("");
        assert_eq!(run.folded("cputime"), "main;puts@plt 2\nmain;by_hand 1\n", "{compiler}");
    }
}

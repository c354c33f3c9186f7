//! Rewrites files whose headers and tables were damaged at random. Any result is fine but a panic,
//! an allocation out of proportion to the file, or a refusal that leaves something behind.
//!
//! `FUZZ_ROUNDS` sets how many damaged copies are made of each file.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use object::elf;
use rocprof_sys_harness::{Scratch, repository, testdata};
use rocprof_sys_recording::probe::CONTROL_GATES;
use rocprof_sys_recording::site_table::{self, Preamble};
use rocprof_sys_rewriter::error::Result;
use rocprof_sys_rewriter::input::Input;
use rocprof_sys_rewriter::output::Module;
use rocprof_sys_rewriter::{Request, Survey, Target, rewrite};

const ALLOCATION_LIMIT: usize = 8 << 20;

static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

struct Watched;

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had it from the system's allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn rewrite_everything(bytes: Vec<u8>, output: &Path) -> Result<()> {
    let input = Input::from_bytes(Path::new("damaged"), bytes)?;
    let survey = Survey::of(&input)?;
    let functions = survey.functions().iter().filter_map(|function| survey.at(function.address));
    let targets = functions.map(|function| Target {
        function,
        site: Some(0),
        first_loop_site: None,
        counters: None,
    });
    let module = Module {
        site_table: site_table::encode(&Preamble::default(), &[Default::default()]).unwrap(),
        zeroed_size: CONTROL_GATES + 1,
        ..Module::default()
    };
    let request = Request { targets: targets.collect(), module, progress: None };
    rewrite(&input, &survey, request, output).map(drop)
}

/// The header tables, several times for weight, and every section.
fn regions(input: &Input) -> Vec<Range<usize>> {
    let size = input.bytes().len();
    let segments = 64..64 + 56 * input.segments().len();
    let sections = size - 64 * input.sections().len()..size;
    let dynamic = input.segments().iter().find(|it| it.kind == elf::PT_DYNAMIC).unwrap();
    let dynamic = dynamic.offset.0 as usize..(dynamic.offset.0 + dynamic.file_size) as usize;
    let headers = [segments, sections, dynamic].into_iter().cycle().take(30);
    let stored = input.sections().iter().filter(|it| it.size > 0 && it.kind != elf::SHT_NOBITS);
    let stored = stored.map(|it| it.offset.0 as usize..(it.offset.0 + it.size) as usize);
    headers.chain(stored).chain([16..64, 16..64]).collect()
}

fn damage(file: &mut [u8], regions: &[Range<usize>], random: &mut Rng) {
    let width = 1 << random.usize(..4);
    let region = regions[random.usize(..regions.len())].clone();
    let mut place = || random.usize(region.clone()) / width * width;
    let (at, neighbour) = (place(), place());
    let read =
        |at: usize| file[at..at + width].iter().rfold(0, |sum, &it| sum << 8 | u64::from(it));
    let top = u64::MAX >> (64 - 8 * width);
    let value = match random.usize(..8) {
        0 => 0,
        1 => top - random.u64(..16),
        2 => top / 2 + random.u64(..2),
        3 => random.u64(..64),
        4 => read(at).wrapping_add_signed(random.i64(-32..32)),
        5 => read(at) ^ 1 << random.usize(..8 * width),
        6 => read(neighbour),
        _ => random.u64(..),
    };
    file[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
}

#[test]
fn damaged_files_are_rewritten_or_refused() {
    let rounds: u64 = std::env::var("FUZZ_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    let scratch = Scratch::new();
    let output = scratch.path("output");
    for (build, source) in [
        ("g++ -O2 -Wl,-z,pack-relative-relocs", "unwinding/exceptions.cpp"),
        ("gcc -O2 -g -no-pie -Wl,--hash-style=both", "control_flow/jump_tables.c"),
        ("gcc -O2 -s -fuse-ld=lld -shared -fPIC -DLIBRARY", "files/linkers.c"),
    ] {
        // With no path in the file, a seed does the same damage on every run.
        let folders = [repository(), scratch.root()];
        let (compiler, flags) = build.split_once(' ').unwrap();
        (scratch.tool(compiler).arg(testdata(source)).words(flags))
            .args(folders.map(|folder| format!("-ffile-prefix-map={}=.", folder.display())))
            .words("-o sound")
            .succeed();
        let path = scratch.path("sound");
        let sound = Input::open(&path).unwrap();
        rewrite_everything(sound.bytes().to_vec(), &output).unwrap();
        let regions = regions(&sound);
        let mut refused = 0;
        for seed in 0..rounds {
            let mut random = Rng::with_seed(seed);
            let mut bytes = sound.bytes().to_vec();
            (0..random.usize(1..5)).for_each(|_| damage(&mut bytes, &regions, &mut random));
            fs::remove_file(&output).ok();
            let attempt = AssertUnwindSafe(|| rewrite_everything(bytes, &output));
            let result = catch_unwind(attempt).unwrap_or_else(|_| panic!("{source}, seed {seed}"));
            let largest = LARGEST_ALLOCATION.load(Ordering::Relaxed);
            assert!(largest <= ALLOCATION_LIMIT, "{source}, seed {seed}: {largest} bytes");
            assert_eq!(scratch.find(".*").len(), 1 + usize::from(result.is_ok()), "seed {seed}");
            refused += u64::from(result.is_err());
        }
        // Both ways out must have been taken, or the damage does not reach the code.
        assert!((rounds / 20..rounds * 19 / 20).contains(&refused), "{source}: {refused} refused");
    }
}

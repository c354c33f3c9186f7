//! Reads the samples of a recording, and names their frames by the files' symbol tables.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::{Object, ObjectSymbol, SymbolKind};
use rocprof_sys_harness::Scratch;
use rocprof_sys_recording::records::Note;
use rocprof_sys_recording::samples::{MappedFile, Trigger};
use rocprof_sys_recording::{Recording, live};

pub struct Named {
    pub thread: u32,
    pub trigger: Trigger,
    pub cpu_ms: f64,
    pub wall_ms: f64,
    pub is_whole: bool,
    pub is_blocked: bool,
    /// Functions of the scratch folder's files; for any other frame, the name of the file.
    pub frames: Vec<String>,
}

impl Named {
    /// Whether the stack has the frames of `path`, such as `main > leaf`, in that order.
    pub fn passes(&self, path: &str) -> bool {
        let mut frames = self.frames.iter();
        path.split(" > ").all(|name| frames.any(|frame| frame == name))
    }
}

pub struct Samples {
    pub all: Vec<Named>,
    pub notes: String,
    pub recording: Recording,
}

/// The end and name of each function, by its start.
fn functions(file: &MappedFile) -> BTreeMap<u64, (u64, String)> {
    let bytes = std::fs::read(&file.path).unwrap();
    let elf = object::File::parse(&*bytes).unwrap();
    let symbols = elf.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    let named = symbols.map(|symbol| {
        let (start, name) = (file.bias + symbol.address(), symbol.name().unwrap());
        (start, (start + symbol.size(), name.split('.').next().unwrap().to_owned()))
    });
    named.collect()
}

impl Samples {
    pub fn of_each_process(scratch: &Scratch) -> Vec<Self> {
        let recordings = scratch.find(r"recording.*\.rocprofsys");
        recordings.iter().map(|path| Self::read(scratch, path)).collect()
    }

    pub fn of(scratch: &Scratch) -> Self {
        Self::read(scratch, &scratch.find_one(r"recording.*\.rocprofsys"))
    }

    fn read(scratch: &Scratch, path: &Path) -> Self {
        let (recording, _) = live::open(path).unwrap();
        let (files, folder) = (recording.mapped_files(), scratch.root().canonicalize().unwrap());
        let mut tables = BTreeMap::new();
        let mut name = |address: u64, time| {
            let Some(file) = files.find(address, time).map(|index| &files.all()[index]) else {
                return format!("{address:#x}");
            };
            let is_ours = file.path.starts_with(&folder) && !file.is_runtime;
            let table = (tables.entry((&file.path, file.bias)))
                .or_insert_with(|| if is_ours { functions(file) } else { BTreeMap::new() });
            match table.range(..=address).next_back() {
                Some((_, (end, name))) if address < *end => name.clone(),
                _ => file.path.file_name().unwrap().display().to_string(),
            }
        };
        let mut all = Vec::new();
        for thread in recording.sampled_threads() {
            recording.replay_samples(thread, |sample| {
                all.push(Named {
                    thread,
                    trigger: sample.trigger,
                    cpu_ms: sample.cpu_ns as f64 / 1e6,
                    wall_ms: sample.wall_ns as f64 / 1e6,
                    is_whole: sample.is_whole,
                    is_blocked: sample.is_blocked,
                    frames: sample.frames.iter().map(|&frame| name(frame, sample.time)).collect(),
                });
            });
        }
        assert_eq!(recording.damage(), []);
        let notes = recording.records::<Note>().map(|note| note.text + "\n").collect();
        Self { all, notes, recording }
    }

    pub fn under(&self, path: &str) -> impl Iterator<Item = &Named> {
        self.all.iter().filter(move |sample| sample.passes(path))
    }

    pub fn cpu_ms(&self, path: &str) -> f64 {
        self.under(path).map(|sample| sample.cpu_ms).sum()
    }

    pub fn threads_in(&self, path: &str) -> Vec<u32> {
        let threads: BTreeSet<_> = self.under(path).map(|sample| sample.thread).collect();
        threads.into_iter().collect()
    }

    /// Asserts that there are samples under `path`, and that each reaches the first frame.
    #[track_caller]
    pub fn assert_whole(&self, path: &str) {
        let stacks = || self.all.iter().map(|it| it.frames.join(" > ")).collect::<BTreeSet<_>>();
        assert!(self.under(path).next().is_some(), "no {path} in {:#?}\n{}", stacks(), self.notes);
        if let Some(cut) = self.under(path).find(|sample| !sample.is_whole) {
            panic!("{:?} is not whole", cut.frames);
        }
    }

    /// Asserts that at most one stack in `count`, and one more, falls short of the first frame.
    #[track_caller]
    pub fn assert_cut_at_most_one_in(&self, count: usize) {
        let cut: Vec<_> = self.all.iter().filter(|it| !it.is_whole).map(|it| &it.frames).collect();
        println!("{} of {} stacks are not whole", cut.len(), self.all.len());
        assert!(!self.all.is_empty() && cut.len() <= 1 + self.all.len() / count, "{cut:?}");
    }
}

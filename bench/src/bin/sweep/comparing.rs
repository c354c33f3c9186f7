//! Runs the commands of `commands.txt` twice: as installed, and with the program and its libraries
//! rewritten and recording.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rocprof_sys_harness::{Finished, Scratch};

const COMMANDS: &str = include_str!("commands.txt");
const INSTALLED: &str = "/usr/bin";

/// Every command's standard input, and the file `text`.
const TEXT: &str = COMMANDS;

pub struct Trials<'a> {
    scratch: &'a Scratch,
    /// Each a program and its arguments.
    commands: Vec<(&'static str, &'static str)>,
    /// Where the rewritten copy of a file is needed, by the file's device and inode.
    wanted: HashMap<(u64, u64), BTreeSet<PathBuf>>,
}

fn identity(file: &Path) -> Option<(u64, u64)> {
    fs::metadata(file).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl<'a> Trials<'a> {
    /// The commands whose programs this system has.
    pub fn installed(scratch: &'a Scratch) -> Self {
        let mut trials = Self { scratch, commands: Vec::new(), wanted: HashMap::new() };
        for line in COMMANDS.lines().filter(|line| !line.starts_with('#')) {
            let Some((programs, arguments)) = line.split_once(':') else { continue };
            trials.commands.extend(programs.split_whitespace().map(|name| (name, arguments)));
        }
        trials.commands.retain(|(name, _)| Path::new(INSTALLED).join(name).is_file());
        for name in trials.commands.iter().map(|command| command.0).collect::<BTreeSet<_>>() {
            let program = Path::new(INSTALLED).join(name);
            trials.want(&program, &format!("bin/{name}"));
            for line in scratch.tool("ldd").arg(&program).run().stdout.lines() {
                if let [name, "=>", path, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
                    trials.want(Path::new(path), &format!("lib/{name}"));
                }
            }
        }
        for folder in ["bin", "lib", "work"] {
            fs::create_dir(scratch.path(folder)).expect("creating a scratch folder");
        }
        scratch.write("work/text", TEXT);
        scratch.write("work/other", TEXT.replace("version", "help"));
        trials
    }

    fn want(&mut self, file: &Path, place: &str) {
        if let Some(file) = identity(file) {
            self.wanted.entry(file).or_default().insert(self.scratch.path(place));
        }
    }

    pub fn keep_if_needed(&self, file: &Path, rewritten: &Path) {
        for place in identity(file).and_then(|file| self.wanted.get(&file)).into_iter().flatten() {
            fs::hard_link(rewritten, place).expect("linking a rewritten file");
        }
    }

    /// Prints each difference and a summary, and returns the number of differences.
    pub fn run(mut self) -> usize {
        let (bin, lib) = (self.scratch.path("bin"), self.scratch.path("lib"));
        self.commands.retain(|(name, _)| bin.join(name).exists());
        // The runtime lies in the scratch folder itself, where the outputs were written.
        let libraries = format!("{}:{}", lib.display(), self.scratch.root().display());
        let (mut differences, mut recorded) = (0, 0);
        for &command in &self.commands {
            let original = self.start(command, Path::new(INSTALLED), "");
            let rewritten = self.start(command, &bin, &libraries);
            recorded += usize::from(fs::remove_dir_all(self.scratch.path("results")).is_ok());
            // A program may print where it is installed.
            let shown = |text: &str| {
                let root = self.scratch.root().to_string_lossy();
                text.replace(&format!("{root}/work"), ".").replace(&*root, "/usr")
            };
            let behaviour = |it: &Finished| (it.status, shown(&it.stdout), shown(&it.own_stderr()));
            if behaviour(&original) != behaviour(&rewritten) {
                differences += 1;
                println!("DIFFERENCE\noriginal: {original}rewritten: {rewritten}");
            }
        }
        let programs: BTreeSet<_> = self.commands.iter().map(|command| command.0).collect();
        println!(
            "ran {} commands of {} programs on {} rewritten libraries; {recorded} left a recording",
            self.commands.len(),
            programs.len(),
            fs::read_dir(lib).map_or(0, Iterator::count),
        );
        println!("differences: {differences}");
        differences
    }

    /// Finds the program by `PATH`, so that both runs have the same `argv[0]`.
    fn start(&self, (name, arguments): (&str, &str), folder: &Path, libraries: &str) -> Finished {
        (self.scratch.command(name).words(arguments).stdin(TEXT))
            .current_dir(self.scratch.path("work"))
            .env("HOME", self.scratch.path("work"))
            .env("PATH", folder)
            .env("LD_LIBRARY_PATH", libraries)
            .env("ROCPROFSYS_OUTPUT_PATH", self.scratch.path("results"))
            .env("ROCPROFSYS_TRACE", "0")
            .run()
    }
}

//! The programs of `testdata/critical/`, whose critical path is known by construction.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Command, Mpi, RocmDouble, Scratch};

/// One of those programs, as it is built and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownPath {
    /// Three stages, of which the second is slow.
    Pipeline,
    /// Threads that queue for one lock.
    Convoy,
    /// The function with the most CPU time is off the path.
    Hog,
    /// Futures, conditions, latches, barriers, atomics and other locks.
    Handovers,
    /// Barriers and tasks of OpenMP, with this compiler and its run-time.
    OpenMp(&'static str),
    /// Forked and spawned children.
    Children,
    /// An imbalance that moves from rank to rank, and late senders.
    Ranks(Mpi),
    /// An overlapped and a serial kernel on PoCL.
    OpenCl,
    /// The same on the double of ROCm.
    Hip,
}

/// A function's time, as the program has measured it, and as the analysis has found it.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownFunction {
    /// All of its time.
    pub total_ns: u64,
    /// The part that is on the path by construction.
    pub expected_ns: u64,
    /// The part that `critical-trace.json` has on the path.
    pub found_ns: u64,
}

/// What a run has shown.
#[derive(Debug)]
pub struct KnownAnswer {
    /// The functions that the program has timed, by name.
    pub functions: BTreeMap<String, KnownFunction>,
    /// The whole of `critical-trace.json`.
    pub json: Value,
}

impl KnownPath {
    /// Builds it as `app`, and rewrites all its functions as `app.inst`.
    #[track_caller]
    pub fn build(self, scratch: &Scratch) {
        let compile = |compiler: &str, flags: &str, source: &str| {
            let flags = format!("{compiler} -O1 -g -pthread {flags}");
            scratch.compile(&flags, format!("critical/{source}"), "app")
        };
        match self {
            Self::Pipeline => compile("gcc", "", "pipeline.c"),
            Self::Convoy => compile("gcc", "", "convoy.c"),
            Self::Hog => compile("gcc", "", "hog.c"),
            Self::Handovers => compile("g++", "-std=c++20", "handovers.cpp"),
            Self::OpenMp(compiler) => compile(compiler, "-fopenmp", "openmp.c"),
            Self::Children => compile("gcc", "", "children.c"),
            Self::Ranks(mpi) => mpi.compile(scratch, "critical/ranks.c", "-O1 -g", "app"),
            Self::OpenCl => compile("gcc", "-lOpenCL", "kernels_opencl.c"),
            Self::Hip => {
                RocmDouble::new(scratch);
                compile("gcc", RocmDouble::LINK, "kernels_hip.c")
            }
        };
        scratch.instrument("-i 0", "app", "app.inst");
    }

    /// The command that runs `app.inst`.
    pub fn command(self, scratch: &Scratch) -> Command {
        let command = match self {
            Self::Ranks(mpi) => mpi.launcher(scratch, 3).arg("./app.inst"),
            Self::OpenCl => scratch.command("./app.inst").on_pocl(),
            _ => scratch.command("./app.inst"),
        };
        command.env("ROCPROFSYS_CRITICAL_TRACE", "1")
    }
}

impl KnownAnswer {
    /// Runs such a program, and reads what it and the analysis say.
    #[track_caller]
    pub fn of(scratch: &Scratch, command: Command) -> Self {
        scratch.remove_outputs();
        scratch.write("arrivals", "");
        let mut functions = BTreeMap::<_, KnownFunction>::new();
        for line in command.succeed().stdout.lines() {
            let [place, name, ns] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("the program printed {line:?}")
            };
            let function = functions.entry(name.to_owned()).or_default();
            let ns: u64 = ns.parse().expect("a time");
            function.total_ns += ns;
            function.expected_ns += if place == "on" { ns } else { 0 };
        }
        let text = scratch.read(scratch.find_one(r"critical-trace\.json"));
        let json: Value = serde_json::from_str(&text).expect("the path is JSON");
        for found in json["functions"].as_array().expect("a list of functions") {
            if let Some(function) = functions.get_mut(found["name"].as_str().expect("a name")) {
                function.found_ns += found["on_path_ns"].as_u64().expect("a time");
            }
        }
        Self { functions, json }
    }

    /// The length of the path.
    pub fn length_ns(&self) -> u64 {
        self.json["length_ns"].as_u64().expect("a length")
    }
}

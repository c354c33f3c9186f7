//! Programs that we did not write, each with work whose result can be compared and whose length scales.

use std::path::{Path, PathBuf};

use crate::{Command, Finished, Scratch, repository, test_tool};

/// A real program and its work.
#[derive(Clone, Copy, Debug)]
pub enum Workload {
    /// Debian's optimised CPython, which is stripped.
    Python,
    /// Debian's CPython with assertions and DWARF.
    DebugPython,
    /// gcc's C++ compiler proper.
    Cc1plus,
    /// DuckDB's library, as a module that a plain Python loads.
    DuckDb,
    /// The HPC Challenge benchmark under Open MPI, on an even number of ranks.
    Hpcc {
        /// How many processes.
        ranks: u32,
    },
    /// Debian's LAMMPS under Open MPI, melting a crystal of 4,000 atoms. Its code is in its library.
    Lammps {
        /// How many processes.
        ranks: u32,
    },
}

impl Workload {
    /// The name to show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "CPython",
            Self::DebugPython => "python3.11d",
            Self::Cc1plus => "cc1plus",
            Self::DuckDb => "DuckDB",
            Self::Hpcc { .. } => "hpcc",
            Self::Lammps { .. } => "LAMMPS",
        }
    }

    /// The installed executable or library.
    pub fn original(self) -> PathBuf {
        match self {
            Self::Python => "/usr/bin/python3.11".into(),
            Self::DebugPython => "/usr/bin/python3.11d".into(),
            Self::Cc1plus => {
                printed_path(Command::tool("g++", repository()).arg("-print-prog-name=cc1plus"))
            }
            Self::DuckDb => {
                printed_path(Command::new(test_tool("python/bin/python"), repository()).args([
                    "-c",
                    "import importlib.util; print(importlib.util.find_spec('_duckdb').origin)",
                ]))
            }
            Self::Hpcc { .. } => "/usr/bin/hpcc".into(),
            Self::Lammps { .. } => "/usr/bin/lmp".into(),
        }
    }

    /// Rewrites the file into `folder` under its own name. Returns its path and what the instrumenter said.
    #[track_caller]
    pub fn instrument(self, scratch: &Scratch, flags: &str, folder: &str) -> (PathBuf, Finished) {
        let original = self.original();
        let output = format!("{folder}/{}", original.file_name().expect("a file").display());
        (scratch.path(&output), scratch.instrument(flags, original, &output))
    }

    /// Writes the inputs, and returns the command that does `rounds` of work with `file`: the
    /// original or a rewritten copy.
    #[track_caller]
    pub fn command(self, scratch: &Scratch, file: &Path, rounds: u32) -> Command {
        let input = |name: &str| repository().join("tests/harness/workloads").join(name);
        let python = |program: &Path, script: &str| {
            scratch
                .command(program)
                .env("PYTHONHASHSEED", "0")
                .arg("-B")
                .arg(input(script))
                .arg(rounds.to_string())
        };
        match self {
            Self::Python | Self::DebugPython => python(file, "interpreter.py"),
            Self::DuckDb => python(&test_tool("python/bin/python"), "queries.py")
                .env("PYTHONPATH", file.parent().expect("a file lies in a folder")),
            Self::Cc1plus => {
                scratch.compile(
                    &format!("g++ -E -DROUNDS={rounds}"),
                    input("templates.cpp"),
                    "templates.ii",
                );
                scratch
                    .command(file)
                    .words("-fpreprocessed -quiet -O2 -frandom-seed=1 templates.ii -o -")
            }
            Self::Hpcc { ranks } => {
                scratch.write("hpccinf.txt", hpcc_input(ranks, rounds));
                scratch.write("hpccoutf.txt", "");
                open_mpi(scratch, ranks).env("OPENBLAS_NUM_THREADS", "1").arg(file)
            }
            Self::Lammps { ranks } => (open_mpi(scratch, ranks).env("OMP_NUM_THREADS", "1"))
                .arg(file)
                .words(&format!("-log none -var rounds {rounds} -in"))
                .arg(input("melt.lammps")),
        }
    }

    /// The part of the last run's output that is the same on every correct run.
    #[track_caller]
    pub fn result(self, scratch: &Scratch, run: &Finished) -> String {
        const REPEATABLE: [&str; 7] = [
            "Success=",
            "CommWorldProcs=",
            "HPL_Anorm",
            "HPL_Rnorm",
            "HPL_Xnorm",
            "PTRANS_residual=",
            "MPIFFT_maxErr=",
        ];
        if let Self::Lammps { .. } = self {
            let is_result = |line: &&str| line.starts_with("energy ");
            return run.stdout.split_inclusive('\n').filter(is_result).collect();
        }
        let Self::Hpcc { .. } = self else { return run.stdout.clone() };
        let report = scratch.read("hpccoutf.txt");
        report
            .split_inclusive('\n')
            .filter(|line| REPEATABLE.iter().any(|key| line.starts_with(key)))
            .collect()
    }
}

/// The flags of Open MPI's `mpirun` for ranks on this machine only, whatever its cores and network.
pub const OPEN_MPI: &str = "--allow-run-as-root --oversubscribe --bind-to none \
    --mca mpi_yield_when_idle 1 --mca plm isolated --mca pml ob1 --mca btl self,vader \
    --mca oob_tcp_if_include lo --mca btl_vader_single_copy_mechanism none";

/// `mpirun` with [`OPEN_MPI`]. Add the program.
pub fn open_mpi(scratch: &Scratch, ranks: u32) -> Command {
    scratch.tool("mpirun.openmpi").words(OPEN_MPI).args(["-n", &ranks.to_string()])
}

fn printed_path(command: Command) -> PathBuf {
    command.succeed().stdout.trim_end().into()
}

/// hpcc reads the first word of each line. Its time grows with the cube of the matrix's order.
fn hpcc_input(ranks: u32, rounds: u32) -> String {
    let order = (200.0 * f64::from(rounds).cbrt()) as u32;
    let problem = format!("title title unused 8 1 {order} 1 40 0 1 {} 2 16.0", ranks / 2);
    let algorithm = "1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8";
    let no_further_sizes = "separator 0 0 0 0";
    format!("{problem} {algorithm} {no_further_sizes} ").replace(' ', "\n")
}

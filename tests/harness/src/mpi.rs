//! Builds and launches programs under either MPI.

use std::path::{Path, PathBuf};

use crate::{Command, Finished, Scratch, binary, open_mpi};

/// An installed MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    /// Open MPI.
    Open,
    /// MPICH, whose waiting ranks never yield the processor: keep its runs short.
    Mpich,
}

impl Mpi {
    /// One of each binary interface.
    pub const BOTH: [Self; 2] = [Self::Open, Self::Mpich];

    /// As [`Scratch::compile`], with this MPI's compiler for C, C++ or Fortran.
    #[track_caller]
    pub fn compile(self, scratch: &Scratch, source: &str, flags: &str, output: &str) -> PathBuf {
        let compiler = match Path::new(source).extension().and_then(|it| it.to_str()) {
            Some("c") => "mpicc",
            Some("cpp") => "mpicxx",
            _ => "mpifort",
        };
        let flavour = if self == Self::Open { "openmpi" } else { "mpich" };
        scratch.compile(&format!("{compiler}.{flavour} {flags}"), source, output)
    }

    /// Its `mpirun` for ranks on this machine, which inherit the command's variables. Add the program.
    pub fn launcher(self, scratch: &Scratch, ranks: u32) -> Command {
        match self {
            // Two that start at once would race to create a common session folder.
            // Debian turns off the one component that has `MPI_Win_create` on any machine.
            Self::Open => (open_mpi(scratch, ranks).env("TMPDIR", scratch.root()))
                .env("OMPI_MCA_osc", "sm,pt2pt"),
            Self::Mpich => (scratch.tool("mpirun.mpich").env("UCX_TLS", "self,posix"))
                .words(&format!("-launcher fork -hosts 127.0.0.1 -iface lo -n {ranks}")),
        }
    }

    /// The same, with each rank under `rocprof-sys-run`. Add its flags, `--` and the program.
    pub fn profiler(self, scratch: &Scratch, ranks: u32) -> Command {
        self.launcher(scratch, ranks).arg(binary("rocprof-sys-run"))
    }

    /// Builds `source` as `app`, and runs that under `rocprof-sys-run`.
    #[track_caller]
    pub fn record(self, scratch: &Scratch, source: &str, flags: &str, ranks: u32) -> Finished {
        self.compile(scratch, source, flags, "app");
        self.profiler(scratch, ranks).words("-- ./app").succeed()
    }
}

//! Which rank of which parallel job a process is, from what its launcher left behind.
//!
//! MPI itself is never asked: the folder is needed before `MPI_Init`, and we add no traffic.

use crate::Process;

/// A process's place in a parallel job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Its rank.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// The same for all ranks of one job, on every node, and different for other jobs.
    pub(crate) identity: String,
}

impl Job {
    /// A short form of its identity; empty if the launcher gives none.
    pub fn fingerprint(&self) -> String {
        match self.identity.is_empty() {
            true => String::new(),
            false => format!("{:x}", md5::compute(&self.identity)),
        }
    }
}

/// Whether a process with this `/proc/<pid>/maps` has loaded MPI.
pub fn has_mpi(maps: &str) -> bool {
    maps.contains("/libmpi")
}

/// The variables of one kind of launcher.
struct Launcher {
    rank: &'static str,
    size: &'static [&'static str],
    /// Set only under this launcher.
    sign: &'static str,
    /// Those that are set tell one job from another.
    identity: &'static [&'static str],
}

const SLURM_STEP: &[&str] =
    &["SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"];

/// Slurm comes last: under `mpirun` in an allocation, its variables describe the launcher's daemons.
const LAUNCHERS: &[Launcher] = &[
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        size: &["OMPI_COMM_WORLD_SIZE"],
        sign: "OMPI_COMM_WORLD_SIZE",
        // Before version 5 the job id has 16 bits that vary; the key for the transports is random.
        identity: &[
            "PMIX_NAMESPACE",
            "OMPI_MCA_ess_base_jobid",
            "OMPI_MCA_orte_precondition_transports",
        ],
    },
    // MPICH's Hydra, and the launchers that derive from it.
    Launcher {
        rank: "PMI_RANK",
        size: &["PMI_SIZE"],
        sign: "MPI_LOCALRANKID",
        identity: &["I_MPI_HYDRA_UUID", "PMI_KVSNAME"],
    },
    // A batch script has a rank too, but no step: programs that it starts itself are serial.
    Launcher {
        rank: "SLURM_PROCID",
        size: &["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"],
        sign: "SLURM_STEP_ID",
        identity: SLURM_STEP,
    },
    // Any other launcher that speaks PMI, such as Flux or Cray's PALS.
    Launcher {
        rank: "PMI_RANK",
        size: &["PMI_SIZE"],
        sign: "PMI_SIZE",
        identity: &["PMI_JOBID", "PMI_KVSNAME", "FLUX_JOB_ID", "PALS_APID"],
    },
];

pub(crate) fn of(process: &Process) -> Option<Job> {
    let environment = &process.environment;
    let number = |name: &str| environment.get(name)?.trim().parse::<u32>().ok();
    LAUNCHERS.iter().find_map(|launcher| {
        environment.get(launcher.sign)?;
        let rank = number(launcher.rank)?;
        let size =
            launcher.size.iter().find_map(|name| number(name)).filter(|&size| rank < size)?;
        let values: Vec<_> =
            launcher.identity.iter().filter_map(|name| environment.get(name)).collect();
        let identity = if values.is_empty() {
            hydra_control_port(process).unwrap_or_default()
        } else {
            values.join(" ")
        };
        Some(Job { rank, size, identity })
    })
}

/// Hydra puts nothing that names the job in the environment. But each rank descends from a proxy,
/// and the command line of every proxy has the address of the one `mpiexec`.
fn hydra_control_port(process: &Process) -> Option<String> {
    process.ancestors().find_map(|pid| {
        let command = process.proc_file(pid, "cmdline");
        let after = |flag| command.split('\0').skip_while(|&word| word != flag).nth(1);
        Some(format!("{} {}", after("--control-port")?, after("--pgid").unwrap_or_default()))
    })
}

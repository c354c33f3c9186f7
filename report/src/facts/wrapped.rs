//! Which call a fact belongs to.

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::Category;
use rustc_hash::FxHashMap;

/// The sites of wrapped functions, each with whether it is MPI's.
#[derive(Default)]
pub struct Wrapped(FxHashMap<SiteId, bool>);

impl Wrapped {
    pub fn of(recording: &Recording) -> Self {
        let sites = recording.sites().filter(|site| site.kind == SiteKind::Wrapped);
        Self(sites.map(|site| (site.id, site.category == Category::MPI.name())).collect())
    }

    #[inline]
    pub fn is_mpi(&self, site: SiteId) -> bool {
        self.0.get(&site) == Some(&true)
    }

    pub fn mpi_sites(&self) -> impl Iterator<Item = SiteId> {
        self.0.iter().filter(|(_, is_mpi)| **is_mpi).map(|(&site, _)| site)
    }

    /// Whether a fact belongs to the innermost open call, which is one of `site`.
    #[inline]
    pub fn owns(&self, site: SiteId, fact: &Fact) -> bool {
        self.0.get(&site).is_some_and(|&is_mpi| match fact {
            Fact::Polled { .. }
            | Fact::Spun { .. }
            | Fact::TaskCreated { .. }
            | Fact::TaskDepends { .. } => false,
            Fact::Object { .. }
            | Fact::Failed { .. }
            | Fact::Member { .. }
            | Fact::Barrier { .. }
            | Fact::Launched { .. }
            | Fact::Awaited { .. }
            | Fact::Follows { .. }
            | Fact::AwaitedLane { .. }
            | Fact::AwaitedDevice { .. }
            | Fact::Child { .. }
            | Fact::TaskRuns { .. }
            | Fact::Exchanged { .. } => true,
            _ => is_mpi,
        })
    }
}

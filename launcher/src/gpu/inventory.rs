//! The GPUs and their counters, as rocprofiler-sdk tells them.

use rocprof_sys_rocm::{Agent, Counter, Error, Sdk, Version, has_driver};

use super::library::rocm_folder;

pub(crate) struct Inventory {
    pub version: Version,
    pub gpus: Vec<Gpu>,
}

pub(crate) struct Gpu {
    pub agent: Agent,
    /// Each with the number of its instances, if that is known.
    pub counters: Result<Vec<(Counter, Option<usize>)>, Error>,
}

impl Inventory {
    /// Without a driver, the SDK is not even loaded.
    pub fn take() -> Result<Self, Error> {
        has_driver().then_some(()).ok_or(Error::NoDriver)?;
        let sdk = Sdk::open(Some(&rocm_folder().join("lib")))?;
        let gpu = |agent: Agent| {
            let with_instances = |counter: Counter| {
                let instances = sdk.instances(agent.id, counter.id).ok();
                (counter, instances)
            };
            let counters =
                sdk.counters(agent.id).map(|all| all.into_iter().map(with_instances).collect());
            Gpu { agent, counters }
        };
        let gpus = sdk.agents()?.into_iter().filter(|agent| agent.is_gpu).map(gpu).collect();
        Ok(Self { version: sdk.version, gpus })
    }
}

impl Gpu {
    pub fn has_counter(&self, name: &str) -> bool {
        self.counters.iter().flatten().any(|(counter, _)| counter.name == name)
    }
}

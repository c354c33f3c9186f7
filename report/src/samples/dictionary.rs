//! The names of the addresses that any rank of a job has sampled. The ranks run the same files, and
//! reading a file takes far longer than looking up one more address in it.

use std::collections::BTreeMap;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::samples::{FileIdentity, MappedFile};
use rocprof_sys_settings::Settings;
use rustc_hash::FxHashSet;

use super::naming::{self, Described};
use super::{Address, Samples};
use crate::parallel;

/// The addresses that are to be named.
#[derive(Default)]
pub struct Wanted(BTreeMap<FileIdentity, (MappedFile, FxHashSet<u64>)>);

impl Wanted {
    pub fn add(&mut self, recording: &Recording, settings: &Settings) {
        let (samples, addresses) = Samples::unnamed(recording, settings);
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for address in addresses {
            if let Address::InFile(index, address) = address {
                by_file.entry(index).or_default().push(address);
            }
        }
        for (index, addresses) in by_file {
            self.extend(&samples.files.all()[index], addresses);
        }
    }

    fn extend(&mut self, file: &MappedFile, addresses: impl IntoIterator<Item = u64>) {
        // One whose contents are in the recording may differ between hosts.
        if file.contents.is_empty() {
            let new = || (file.clone(), FxHashSet::default());
            self.0.entry(file.identity()).or_insert_with(new).1.extend(addresses);
        }
    }
}

/// For each file, addresses in order and what it says of them.
#[derive(Default)]
pub struct Dictionary(BTreeMap<FileIdentity, (Vec<u64>, Described)>);

impl Dictionary {
    pub fn new(parts: Vec<Wanted>, workers: usize) -> Self {
        let mut all = Wanted::default();
        for (file, addresses) in parts.into_iter().flat_map(|part| part.0.into_values()) {
            all.extend(&file, addresses);
        }
        let files = Vec::from_iter(all.0.into_values());
        let entries = parallel::map(&files, workers, |(file, addresses)| {
            let mut addresses = Vec::from_iter(addresses.iter().copied());
            addresses.sort_unstable();
            let described = naming::describe(file, &addresses);
            (file.identity(), (addresses, described))
        });
        Self(entries.into_iter().collect())
    }

    /// None unless it has all of `wanted`.
    pub(super) fn describe(&self, file: &MappedFile, wanted: &[u64]) -> Option<Described> {
        let (addresses, known) = self.0.get(&file.identity())?;
        let of_address = |it| Some(known.addresses[addresses.binary_search(it).ok()?].clone());
        let addresses = wanted.iter().map(of_address).collect::<Option<_>>()?;
        Some(Described { addresses, problem: known.problem })
    }
}

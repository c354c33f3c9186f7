//! The places in the program at which constructs stand. A place has a site for each kind of construct,
//! which the report names after the source line.
//!
//! Finding a known place takes no lock.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{self, Site, SiteKind};
use rocprof_sys_settings::Category;

use super::constructs::{Construct, NAMES};
use super::hints::Location;
use crate::process::Process;
use crate::roll::Roll;
use crate::sampling::libraries::{self, Library};
use crate::wiped::WIPED;
use crate::{components, modules, shelter};

const BUCKET_BITS: u32 = 12;

static BUCKETS: [AtomicPtr<Place>; 1 << BUCKET_BITS] = [const { AtomicPtr::new(null_mut()) }; _];
/// For the recording of this process, and those of its children.
pub(crate) static SITES: Roll<(Site, Option<records::Place>)> = Roll::new();
/// Any address in the run-time that calls back.
pub(super) static IN_LIBOMP: AtomicUsize = AtomicUsize::new(0);
pub(super) static NOWHERE: Place = Place::new(0, None, Origin::Unknown, None);

pub(super) struct Place {
    address: usize,
    library: Option<&'static Library>,
    origin: Origin,
    next: Option<&'static Place>,
    /// Counted from 1.
    sites: [AtomicU32; NAMES.len()],
}

enum Origin {
    /// The address is that of the program's code.
    Code,
    /// The address is that of a [`Location`] with this file and line.
    Source(String, u32),
    /// As after a tail call, when the return address lies in the OpenMP run-time or in ours.
    Unknown,
}

/// Appends the records of these [`SITES`].
pub(crate) fn append_records(indices: Range<usize>, blocks: &mut Vec<u8>) {
    let (sites, places): (Vec<_>, Vec<_>) = indices.filter_map(|it| SITES.get(it)).cloned().unzip();
    records::append_block(&sites, blocks);
    records::append_block(&Vec::from_iter(places.into_iter().flatten()), blocks);
}

fn is_run_time(library: &Library) -> bool {
    let addresses = [IN_LIBOMP.load(Relaxed), (is_run_time as *const ()).addr()];
    addresses.iter().any(|&address| library.range().contains(&(address as u64)))
        || library.file_name().is_some_and(|name| name.starts_with("libomptarget"))
}

impl Place {
    const fn new(
        address: usize,
        library: Option<&'static Library>,
        origin: Origin,
        next: Option<&'static Self>,
    ) -> Self {
        Self { address, library, origin, next, sites: [const { AtomicU32::new(0) }; _] }
    }

    /// That of the call which returns to `address`. None if the program did not make it.
    #[inline]
    pub(super) fn of_call(address: usize) -> Option<&'static Self> {
        Self::at(address.checked_sub(1)?)
    }

    #[inline]
    pub(super) fn at(code: usize) -> Option<&'static Self> {
        Self::of(code, &|| Origin::Code)
    }

    #[inline]
    pub(super) fn of_location(location: &Location) -> Option<&'static Self> {
        let source = |(file, line)| Origin::Source(file, line);
        Self::of((&raw const *location).addr(), &|| {
            location.source().map_or(Origin::Unknown, source)
        })
    }

    #[inline]
    fn of(address: usize, origin: &dyn Fn() -> Origin) -> Option<&'static Self> {
        let bucket = &BUCKETS[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS)];
        let place = Self::find(bucket, address).or_else(|| Self::add(bucket, address, origin));
        place.filter(|place| !matches!(place.origin, Origin::Unknown))
    }

    fn first(bucket: &AtomicPtr<Self>) -> Option<&'static Self> {
        // SAFETY: places are never freed.
        unsafe { bucket.load(Acquire).as_ref() }
    }

    #[inline]
    fn find(bucket: &AtomicPtr<Self>, address: usize) -> Option<&'static Self> {
        std::iter::successors(Self::first(bucket), |place| place.next)
            .find(|place| place.address == address && place.library.is_none_or(Library::is_loaded))
    }

    #[cold]
    fn add(
        bucket: &AtomicPtr<Self>,
        address: usize,
        origin: &dyn Fn() -> Origin,
    ) -> Option<&'static Self> {
        shelter::run(|| {
            let _registry = WIPED.registry.lock();
            Self::find(bucket, address).unwrap_or_else(|| {
                // What lies in no file, as on the stack, can be something else the next time.
                let library = libraries::at(address as u64);
                let is_known = library.is_some_and(|library| !is_run_time(library));
                let origin = if is_known { origin() } else { Origin::Unknown };
                let place =
                    Box::leak(Box::new(Self::new(address, library, origin, Self::first(bucket))));
                bucket.store(place, Release);
                place
            })
        })
    }

    /// None if the process has no numbers left.
    #[inline]
    pub(super) fn site(&self, construct: Construct) -> Option<SiteId> {
        self.known_site(construct).or_else(|| self.add_site(construct))
    }

    #[inline]
    fn known_site(&self, construct: Construct) -> Option<SiteId> {
        self.sites[construct as usize].load(Acquire).checked_sub(1)
    }

    #[cold]
    fn add_site(&self, construct: Construct) -> Option<SiteId> {
        let add = || {
            let registry = WIPED.registry.lock();
            if let Some(site) = self.known_site(construct) {
                return Some(site);
            }
            let id = modules::take_sites(1, &registry)?;
            SITES.push(self.records(id, construct), &registry);
            Process::existing().into_iter().for_each(|process| process.announce(&registry));
            self.sites[construct as usize].store(id + 1, Release);
            Some(id)
        };
        shelter::run(|| components::unobserved(add))?
    }

    fn records(&self, id: SiteId, construct: Construct) -> (Site, Option<records::Place>) {
        let site = Site {
            id,
            kind: SiteKind::Wrapped,
            name: NAMES[construct as usize].into(),
            literal: true,
            category: Category::OMPT.name().into(),
            ..Site::default()
        };
        match (&self.origin, self.library.map(Library::current_record)) {
            (Origin::Source(file, line), _) => {
                (Site { file: file.clone(), line: *line, ..site }, None)
            }
            (Origin::Code, Some(file)) => {
                let address = (self.address as u64).wrapping_sub(file.bias);
                (site, Some(records::Place { site: id, file, address }))
            }
            _ => (site, None),
        }
    }
}

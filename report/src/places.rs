//! Names the constructs of OpenMP after the places where they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Place, Site, SiteKind};
use rocprof_sys_recording::samples::{FileIdentity, MappedFile};
use rocprof_sys_symbols::nameless;
use rustc_hash::FxHashMap;

use crate::memo::Memo;
use crate::samples::naming;
use crate::wording::some_of;

#[derive(Default)]
pub struct Places {
    /// The sites whose code has been looked up.
    found: FxHashMap<SiteId, Found>,
    /// The files that are no longer those that ran.
    lost: Vec<String>,
}

#[derive(Clone)]
enum Found {
    Line(String, u32),
    Address(String),
}

/// A file, and addresses in it.
type Question = (FileIdentity, Vec<u64>);

static LOOKED_UP: Memo<Question, Option<Vec<Found>>> = Memo::new();

impl Places {
    pub fn of(recording: &Recording, sites: &BTreeSet<SiteId>) -> Self {
        let mut by_file = BTreeMap::<_, Vec<Place>>::new();
        for place in recording.records::<Place>().filter(|place| sites.contains(&place.site)) {
            by_file.entry(place.file.identity()).or_default().push(place);
        }
        let mut this = Self::default();
        for (identity, mut places) in by_file {
            places.sort_unstable_by_key(|place| place.address);
            let addresses = Vec::from_iter(places.iter().map(|place| place.address));
            let (file, key) = (&places[0].file, (identity, addresses));
            let found = LOOKED_UP.answer(&key, || look_up(file, &key.1)).unwrap_or_else(|| {
                this.lost.push(file.path.display().to_string());
                key.1.iter().map(|&address| Found::Address(nameless(&file.path, address))).collect()
            });
            this.found.extend(places.iter().map(|place| place.site).zip(found));
        }
        this
    }

    /// The site with its place filled in and added to its name; None if it is not named after one.
    pub fn complete(&self, site: &Site) -> Option<Site> {
        let named = |place: &str| Site { name: format!("{} [{place}]", site.name), ..site.clone() };
        let (file, line) = match self.found.get(&site.id) {
            Some(Found::Address(text)) => return Some(named(text)),
            Some(Found::Line(file, line)) => (file, *line),
            None if site.kind == SiteKind::Wrapped && site.line > 0 => (&site.file, site.line),
            None => return None,
        };
        let file_name = Path::new(file).file_name().unwrap_or_default().display();
        Some(Site { file: file.clone(), line, ..named(&format!("{file_name}:{line}")) })
    }

    pub fn note(&self) -> Option<String> {
        (!self.lost.is_empty()).then(|| {
            format!(
                "OpenMP constructs show addresses and no lines in what is gone or has changed since \
                 the run: {}. Put back the file that ran, and run rocprof-sys-report.",
                some_of(self.lost.iter().cloned())
            )
        })
    }
}

/// One for each address; None if the file is not that which ran.
fn look_up(file: &MappedFile, addresses: &[u64]) -> Option<Vec<Found>> {
    let image = naming::open(file).ok()?;
    let sources = image.places(addresses).into_iter().map(|it| it.filter(|it| it.line > 0));
    let mut found = Vec::from_iter(
        sources.map(|it| Some(Found::Line(it.as_ref()?.file.to_string(), it?.line))),
    );
    let lineless = addresses.iter().zip(&found).filter(|(_, found)| found.is_none());
    let lineless = Vec::from_iter(lineless.map(|(&address, _)| address));
    if !lineless.is_empty() {
        let missing = found.iter_mut().filter(|found| found.is_none());
        for ((found, &address), frames) in missing.zip(&lineless).zip(image.frames(&lineless)) {
            let address = nameless(&file.path, address);
            *found = Some(Found::Address(match &*frames[0].function {
                function if function.contains("+0x") => address,
                function => format!("{function} at {address}"),
            }));
        }
    }
    found.into_iter().collect()
}

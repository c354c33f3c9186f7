//! Names the constructs of OpenMP after the places where they stand.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rocprof_sys_recording::Recording;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::{Place, Site, SiteKind};
use rocprof_sys_symbols::nameless;
use rustc_hash::FxHashMap;

use crate::samples::naming;
use crate::wording::some_of;

#[derive(Default)]
pub struct Places {
    /// The sites whose code has been looked up.
    found: FxHashMap<SiteId, Found>,
    /// The files that are no longer those that ran.
    lost: Vec<String>,
}

enum Found {
    Line(String, u32),
    Address(String),
}

impl Places {
    pub fn of(recording: &Recording, sites: &BTreeSet<SiteId>) -> Self {
        let mut by_file = BTreeMap::<_, Vec<Place>>::new();
        for place in recording.records::<Place>().filter(|place| sites.contains(&place.site)) {
            let file = &place.file;
            let identity = (file.path.clone(), file.build_id.clone(), file.size, file.modified_ns);
            by_file.entry(identity).or_default().push(place);
        }
        let mut this = Self::default();
        by_file.values().for_each(|places| this.look_up(places));
        this
    }

    /// They lie in one file.
    fn look_up(&mut self, places: &[Place]) {
        let file = &places[0].file;
        let address_of = |place: &Place| nameless(&file.path, place.address);
        let Ok(image) = naming::open(file) else {
            self.lost.push(file.path.display().to_string());
            return self
                .found
                .extend(places.iter().map(|it| (it.site, Found::Address(address_of(it)))));
        };
        let mut lineless = Vec::new();
        let addresses = Vec::from_iter(places.iter().map(|place| place.address));
        for (place, source) in places.iter().zip(image.places(&addresses)) {
            match source.filter(|source| source.line > 0) {
                Some(it) => {
                    _ = self.found.insert(place.site, Found::Line(it.file.to_string(), it.line))
                }
                None => lineless.push(place),
            }
        }
        if lineless.is_empty() {
            return;
        }
        let addresses = Vec::from_iter(lineless.iter().map(|place| place.address));
        for (place, frames) in lineless.into_iter().zip(image.frames(&addresses)) {
            let text = match &*frames[0].function {
                function if function.contains("+0x") => address_of(place),
                function => format!("{function} at {}", address_of(place)),
            };
            self.found.insert(place.site, Found::Address(text));
        }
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

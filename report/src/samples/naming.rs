//! Asks the files that the process had mapped for names and lines, if they are still those files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use rocprof_sys_recording::samples::{MappedFile, MappedFiles};
use rocprof_sys_symbols::{self as symbols, Image};
use rustc_hash::FxHashMap;

use super::{Address, Dictionary, Frame, Location};
use crate::labels::{LabelId, Labels, named};
use crate::wording::some_of;

const MISSING_CALLERS: &str = "[incomplete stack]";
const ELSEWHERE: &str = "[code in no file]";

/// What a file says of some addresses.
pub(super) struct Described {
    /// The frames of each, and its segment.
    pub addresses: Vec<(Vec<symbols::Frame>, Option<Segment>)>,
    /// Why the frames have no names.
    pub problem: Option<&'static str>,
}

type Segment = (Range<u64>, u64);

/// A location for each of `addresses`, and the labels of their frames.
pub fn name(
    addresses: &[Address],
    files: &MappedFiles,
    dictionary: &Dictionary,
    notes: &mut Vec<String>,
) -> (Vec<Location>, Labels) {
    // A library that was loaded many times is read once.
    let mut by_file = BTreeMap::<_, (&MappedFile, Vec<usize>, Vec<u64>)>::new();
    let identities = Vec::from_iter(files.all().iter().map(MappedFile::identity));
    for (place, address) in addresses.iter().enumerate() {
        if let Address::InFile(index, address) = *address {
            let (file, identity) = (&files.all()[index], &identities[index]);
            let (_, places, wanted) = by_file.entry(identity).or_insert((file, vec![], vec![]));
            places.push(place);
            wanted.push(address);
        }
    }

    let (mut labels, mut ids) = (Vec::new(), FxHashMap::<Arc<str>, LabelId>::default());
    let mut label = |symbols::Frame { function, file, line }| {
        let label = *ids.entry(function).or_insert_with_key(|function| {
            labels.push(named(function.to_string()));
            labels.len() as LabelId - 1
        });
        Frame { label, file, line }
    };
    let mut locations = Vec::from_iter(addresses.iter().map(|&address| {
        let frames = match address {
            Address::InFile(..) => Vec::new(),
            Address::Elsewhere(_) => vec![label(bare(ELSEWHERE))],
            Address::MissingCallers => vec![label(bare(MISSING_CALLERS))],
        };
        Location { address, frames, segment: None }
    }));
    let mut unusable = BTreeMap::<_, Vec<String>>::new();
    for (file, places, wanted) in by_file.into_values() {
        let Described { addresses, problem } =
            dictionary.describe(file, &wanted).unwrap_or_else(|| describe(file, &wanted));
        if let Some(why) = problem {
            unusable.entry(why).or_default().push(file.path.display().to_string());
        }
        for (place, (frames, segment)) in places.into_iter().zip(addresses) {
            locations[place].frames = frames.into_iter().map(&mut label).collect();
            locations[place].segment = segment;
        }
    }
    notes.extend(unusable.into_iter().map(|(why, paths)| {
        format!(
            "Samples show addresses and no names in what {why}: {}. Put back the file that ran, and \
             run rocprof-sys-report.",
            some_of(paths)
        )
    }));
    (locations, Labels::of_list(labels))
}

fn bare(name: &str) -> symbols::Frame {
    symbols::Frame { function: name.into(), ..Default::default() }
}

pub(super) fn describe(file: &MappedFile, wanted: &[u64]) -> Described {
    let image = open(file);
    let nameless = |&address: &u64| vec![bare(&symbols::nameless(&file.path, address))];
    let frames = match &image {
        Ok(image) => image.frames(wanted),
        Err(_) => wanted.iter().map(nameless).collect(),
    };
    let mut segment = None::<Segment>;
    let segments = wanted.iter().map(|&address| {
        let same = segment.take().filter(|(range, _)| range.contains(&address));
        segment = same.or_else(|| image.as_ref().ok()?.segment_at(address));
        segment.clone()
    });
    let addresses = frames.into_iter().zip(segments).collect();
    Described { addresses, problem: image.err() }
}

/// The file that ran, or what has become of it.
pub fn open(file: &MappedFile) -> Result<Image, &'static str> {
    const UNREADABLE: &str = "can no longer be read";
    if !file.contents.is_empty() {
        return Image::new(&file.path, file.contents.clone()).ok_or(UNREADABLE);
    }
    let image = Image::open(&file.path).ok_or(UNREADABLE)?;
    if image.build_id() != file.build_id {
        return Err("has another build-id than in the run");
    }
    if file.build_id.is_empty() && file.size != 0 {
        let now = file.path.metadata().map_err(|_| UNREADABLE)?;
        let modified_ns = i128::from(now.mtime()) * 1_000_000_000 + i128::from(now.mtime_nsec());
        if (now.len(), modified_ns as u64) != (file.size, file.modified_ns) {
            return Err("has another size or date than in the run");
        }
    }
    Ok(image)
}

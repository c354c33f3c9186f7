//! `every-kind.rocprofsys` is of no run. It holds each kind of block, event, fact and activity, with
//! a value of its own in each field, and `every-kind.txt` says what those are.
//!
//! That text changes only with the names in the code, and by the default of a new field.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Debug;
use std::mem::{Discriminant, discriminant};

use rocprof_sys_harness::testdata;
use rocprof_sys_recording::block::{self, FILE_HEADER, Header};
use rocprof_sys_recording::causal::{CausalTotals, Experiment, PointKind, Target};
use rocprof_sys_recording::devices::{
    self, Codec, DeviceKind, LaneKind, MemoryAction, MemoryLevel,
};
use rocprof_sys_recording::facts::{Access, Collective, Communicator, Fact};
use rocprof_sys_recording::metrics::{ProcessMetric, Reading, ThreadMetrics, Unit};
use rocprof_sys_recording::probe::{Kind, SiteId, Slot};
use rocprof_sys_recording::records::{self, EndCause, Record, SiteKind};
use rocprof_sys_recording::samples::{MappedFile, Sampler, Trigger};
use rocprof_sys_recording::wire::Field;
use rocprof_sys_recording::{Entry, Exit, Observer, OwnStack, Packer, Recording, Unwatched, Value};

const FILE: &str = "released/0.1.0/every-kind.rocprofsys";

#[derive(Default)]
struct Listing {
    lines: Vec<String>,
    kinds: BTreeSet<u16>,
    facts: HashSet<Discriminant<Fact>>,
    activities: HashSet<Discriminant<devices::Work>>,
}

impl Listing {
    fn add(&mut self, item: impl Debug) {
        self.lines.push(format!("{item:?}"));
    }

    fn add_records<R: Record + Debug>(&mut self, mut payload: &[u8], kind: u16) {
        while let Some(record) = (kind == R::KIND).then(|| R::take(&mut payload)).flatten() {
            self.add(record);
            self.kinds.insert(kind);
        }
    }

    /// The variants by number. One past the last reads as the first.
    fn add_choice<C: Field + Debug + Default + PartialEq>(&mut self) {
        let later = (1..).map_while(|at| C::take(&mut &[at][..]).filter(|it| *it != C::default()));
        self.add(Vec::from_iter([C::default()].into_iter().chain(later)));
    }

    #[rustfmt::skip]
    fn of_stored_file() -> Self {
        macro_rules! each {
            ($this:ident.$method:ident $arguments:tt: $($type:ty),+) => { $($this.$method::<$type> $arguments;)+ };
        }
        let (mut this, bytes) = (Self::default(), std::fs::read(testdata(FILE)).unwrap());
        let mut rest = &bytes[FILE_HEADER.len()..];
        while let Some(header) = Header::parse(rest) {
            let payload = &rest.split_off(..header.block_length() as usize).unwrap()[block::HEADER_LENGTH..];
            each!(this.add_records(payload, header.kind):
                records::Process, records::Clock, records::Module, records::Site, records::Thread,
                records::Muting, records::Note, records::End, records::Recovered, records::ThreadHandle,
                records::Place, MappedFile, Sampler, ThreadMetrics, ProcessMetric, Reading, Communicator,
                devices::Device, devices::Lane, devices::Kernel, devices::DeviceCounter,
                devices::ClockPair, devices::Dropped, Target, Experiment, CausalTotals);
        }
        each!(this.add_choice():
            SiteKind, EndCause, Collective, Access, Unit, Trigger, PointKind, DeviceKind, LaneKind,
            MemoryAction, MemoryLevel);
        this.add(Vec::from_iter((1..).map_while(Kind::of)));

        let recording = Recording::open(&testdata(FILE)).unwrap();
        recording.replay(0, &mut this);
        recording.replay_samples(0, |sample| this.add(sample));
        recording.replay_activities(|activity| {
            this.add(activity);
            this.activities.insert(discriminant(&activity.work));
        });
        this.kinds.extend([block::EVENTS, block::SAMPLES, block::ACTIVITIES]);
        assert_eq!((recording.damage(), recording.unknown_blocks()), (Vec::new(), 0));
        this
    }
}

impl Observer for Listing {
    fn enter(&mut self, site: SiteId, time: u64, how: Entry) {
        self.add(format_args!("{how:?} {site} at {time}"));
    }

    fn leave(&mut self, time: u64, how: Exit) {
        self.add(format_args!("{how:?} at {time}"));
    }

    fn value(&mut self, key: SiteId, value: Value<'_>) {
        self.add(format_args!("value {key} is {value:?}"));
    }

    fn fact(&mut self, fact: Fact) {
        self.add(fact);
        self.facts.insert(discriminant(&fact));
    }

    fn mark(&mut self, site: SiteId, time: u64) {
        self.add(format_args!("mark {site} at {time}"));
    }

    fn stray_end(&mut self, site: SiteId, time: u64) {
        self.add(format_args!("stray end {site} at {time}"));
    }

    fn gap(&mut self, from: u64, to: u64) {
        self.add(format_args!("gap from {from} to {to}"));
    }
}

#[test]
fn each_field_reads_as_it_did() {
    let stored = std::fs::read_to_string(testdata(FILE).with_extension("txt")).unwrap();
    let read = Listing::of_stored_file().lines;
    read.iter().zip(stored.lines()).for_each(|(read, stored)| assert_eq!(read, stored));
    assert_eq!(read.len(), stored.lines().count());
}

/// A release with a new kind adds a file that holds it.
#[test]
fn the_code_knows_no_kind_that_is_not_stored() {
    let stored = Listing::of_stored_file();
    assert_eq!(stored.kinds, (0..=u16::MAX).filter(|&kind| records::is_known(kind)).collect());

    let activity = |code| Codec::default().take(&mut &[code, 0][..]).flatten();
    let known = (0..=u8::MAX).filter_map(activity).map(|it| discriminant(&it.work));
    assert_eq!(stored.activities, known.collect());

    // The low five bits of a fact's site are its code.
    let slots = Vec::from_iter((32..64).map(|site| Slot::new(Kind::Fact, site, 0, 0)));
    let (mut recording, mut known) = (Recording::default(), Listing::default());
    recording
        .add_blocks(Packer::new(0, OwnStack::default(), 0).pack(&slots, &mut Unwatched).into());
    recording.replay(0, &mut known);
    assert_eq!(stored.facts, known.facts);
}

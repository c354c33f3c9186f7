//! A rank's recording as text, a line for each call of MPI; and the same lines in a program's comments.

use std::collections::BTreeMap;

use rocprof_sys_harness::{Scratch, testdata};
use rocprof_sys_recording::facts::{Communicator, Fact, Message, Ranks, RequestId};
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};

/// A call of MPI.
pub struct Call {
    pub name: String,
    pub facts: Vec<Fact>,
}

pub struct Rank {
    pub recording: Recording,
    /// Thread by thread.
    pub calls: Vec<Call>,
    /// How often each function found nothing.
    pub polls: BTreeMap<String, u64>,
    /// Those that belong to no call.
    pub loose_facts: Vec<Fact>,
}

struct Reader<'a> {
    recording: &'a Recording,
    /// The place in `calls` of each open call that is MPI's.
    open: Vec<Option<usize>>,
    calls: Vec<Call>,
    polls: BTreeMap<String, u64>,
    loose_facts: Vec<Fact>,
}

impl Observer for Reader<'_> {
    fn enter(&mut self, site: SiteId, _: u64, _: Entry) {
        let site = self.recording.site(site).unwrap();
        let place = (site.category == "mpi").then_some(self.calls.len());
        if place.is_some() {
            self.calls.push(Call { name: site.name.clone(), facts: Vec::new() });
        }
        self.open.push(place);
    }

    fn leave(&mut self, _: u64, _: Exit) {
        self.open.pop();
    }

    fn fact(&mut self, fact: Fact) {
        match (fact, self.open.last()) {
            (Fact::Polled { site, count, .. }, _) => {
                let name = self.recording.site(site).unwrap().name.clone();
                *self.polls.entry(name).or_default() += u64::from(count);
            }
            (_, Some(&Some(place))) => self.calls[place].facts.push(fact),
            // Those of the thread library's calls.
            (Fact::Object { .. }, _) => {}
            _ => self.loose_facts.push(fact),
        }
    }
}

/// Every recording in the folder, in order of rank.
pub fn ranks(scratch: &Scratch) -> Vec<Rank> {
    let read = |path| {
        let recording = Recording::open(path).unwrap();
        let (open, calls, polls, loose_facts) = Default::default();
        let mut reader = Reader { recording: &recording, open, calls, polls, loose_facts };
        for thread in recording.threads() {
            recording.replay(thread.index, &mut reader);
        }
        let Reader { calls, polls, loose_facts, .. } = reader;
        Rank { recording, calls, polls, loose_facts }
    };
    let files = scratch.find(r"recording.*\.rocprofsys");
    let mut ranks: Vec<_> = files.iter().map(|path| read(path)).collect();
    ranks.sort_by_key(|rank| rank.recording.process().rank);
    ranks
}

impl Rank {
    pub fn facts(&self) -> impl Iterator<Item = Fact> {
        self.calls.iter().flat_map(|call| &call.facts).chain(&self.loose_facts).copied()
    }

    pub fn count(&self, name: &str) -> usize {
        self.calls.iter().filter(|call| call.name == name).count()
    }

    pub fn communicators(&self) -> BTreeMap<u32, Communicator> {
        self.recording.records::<Communicator>().map(|record| (record.id, record)).collect()
    }

    /// A request reads as the first letter that no other under way has.
    pub fn transcript(&self) -> Vec<String> {
        let mut under_way = Vec::new();
        let line = |call: &Call| {
            let facts: Vec<_> = call.facts.iter().map(|&fact| text(fact, &mut under_way)).collect();
            format!("{} {}", &call.name["MPI_".len()..], facts.join(", ")).trim_end().to_owned()
        };
        let calls: Vec<_> = self.calls.iter().map(line).collect();
        let list = |runs: &[Ranks]| Vec::from_iter((0..).map_while(|at| Ranks::nth(runs, at)));
        let made = self.communicators().into_values().skip(2).map(|it| {
            let parent = it.parent.map(|id| format!(" of c{id}")).unwrap_or_default();
            let remote = Some(list(&it.remote_members)).filter(|ranks| !ranks.is_empty());
            let remote = remote.map(|ranks| format!(" and {ranks:?}")).unwrap_or_default();
            format!("c{}{parent}: {:?}{remote} {}", it.id, list(&it.members), it.name)
        });
        calls.into_iter().chain(made.map(|line| line.trim_end().to_owned())).collect()
    }
}

fn text(fact: Fact, under_way: &mut Vec<RequestId>) -> String {
    let mut letter = |request: RequestId, ends: bool| {
        if request == 0 {
            return String::new();
        }
        under_way.push(0);
        let place = under_way.iter().position(|&other| other == if ends { request } else { 0 });
        let place = place.expect("a request ends once, after it began");
        under_way[place] = if ends { 0 } else { request };
        format!(" {}", char::from(b'A' + place as u8))
    };
    let of = |Message { communicator, peer, tag, bytes }, way| {
        format!("{bytes} {way} {peer} tag {tag} c{communicator}")
    };
    match fact {
        Fact::Send { message, request } => of(message, "to") + &letter(request, false),
        Fact::Receive { message, request } => of(message, "from") + &letter(request, true),
        Fact::Posted { request } => format!("posts{}", letter(request, false)),
        Fact::Completed { request } => format!("ends{}", letter(request, true)),
        Fact::Cancelled { request } => format!("cancels{}", letter(request, true)),
        Fact::Collective { communicator, operation, root, sent, received, request } => {
            let root = root.map(|root| format!(" root {root}")).unwrap_or_default();
            let request = letter(request, false);
            format!("{operation:?} {sent}/{received}{root} c{communicator}{request}")
        }
        Fact::OneSided { communicator, access, target, bytes } => {
            format!("{access:?} {bytes} at {target} c{communicator}")
        }
        Fact::FileRead { bytes } => format!("reads {bytes}"),
        Fact::FileWritten { bytes } => format!("writes {bytes}"),
        Fact::Failed { .. } => "fails".into(),
        other => format!("{other:?}"),
    }
}

/// Compares each rank with the comments `//01 Barrier ...` of `source`, whose digits are ranks.
/// A `*` stands for a number that the standard leaves open.
#[track_caller]
pub fn assert_as_commented(scratch: &Scratch, source: &str, rank_count: usize) {
    let source = std::fs::read_to_string(testdata(source)).unwrap();
    let comment = regex::Regex::new(r"(?m)(?://|!)(\d+) (.*)$").unwrap();
    let ranks = ranks(scratch);
    assert_eq!(ranks.len(), rank_count);
    for (number, rank) in ranks.iter().enumerate() {
        let comments = comment.captures_iter(&source).map(|found| found.extract().1);
        let own = comments.filter(|[ranks, _]| ranks.contains(&number.to_string()));
        let (expected, found) = (Vec::from_iter(own.map(|[_, line]| line)), rank.transcript());
        let fits = |(comment, line): &(&&str, &String)| match comment.split_once('*') {
            Some((start, end)) => line.starts_with(start) && line.ends_with(end),
            None => comment == line,
        };
        let same = expected.iter().zip(&found).take_while(fits).count();
        assert_eq!(found[same..], expected[same..], "rank {number}, after {same} equal lines");
    }
}

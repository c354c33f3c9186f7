//! The facts that only the critical path needs. The calls are counted in `testdata/critical/every_wait.c`.

use std::collections::{BTreeMap, BTreeSet};

use rocprof_sys_harness::{KnownPath, Mpi, Scratch};
use rocprof_sys_recording::facts::Fact;
use rocprof_sys_recording::probe::SiteId;
use rocprof_sys_recording::records::Process;
use rocprof_sys_recording::{Entry, Exit, Observer, Recording};

struct Facts(Vec<Fact>);

impl Observer for Facts {
    fn enter(&mut self, _: SiteId, _: u64, _: Entry) {}

    fn leave(&mut self, _: u64, _: Exit) {}

    fn fact(&mut self, fact: Fact) {
        self.0.push(fact);
    }
}

/// Each process of a run, with the facts of all its threads.
fn record(program: KnownPath) -> Vec<(Process, Vec<Fact>)> {
    let scratch = Scratch::new();
    program.build(&scratch);
    program.command(&scratch).succeed();
    let read = |path: &std::path::PathBuf| {
        let (recording, mut facts) = (Recording::open(path).unwrap(), Facts(Vec::new()));
        recording.threads().for_each(|thread| _ = recording.replay(thread.index, &mut facts));
        (recording.process().clone(), facts.0)
    };
    scratch.find(r"recording.*\.rocprofsys").iter().map(read).collect()
}

#[test]
fn each_task_is_tied_to_its_creation_and_has_its_dependences() {
    for compiler in ["gcc", "clang"] {
        let (mut created, mut run, mut dependences) = (Vec::new(), Vec::new(), Vec::new());
        for fact in record(KnownPath::OpenMp(compiler)).remove(0).1 {
            match fact {
                Fact::TaskCreated { task, .. } => created.push(task),
                Fact::TaskRuns { task } => run.push(task),
                Fact::TaskDepends { address, writes } => {
                    dependences.push((created.len(), address, writes));
                }
                _ => {}
            }
        }
        assert_eq!((created.len(), run.len()), (3, 3), "{compiler}");
        assert_eq!(BTreeSet::from_iter(created), BTreeSet::from_iter(run), "{compiler}");
        let item = dependences[0].1;
        assert_eq!(dependences, [(1, item, true), (2, item, false)], "{compiler}");
    }
}

#[test]
fn each_child_is_named_where_it_is_made_and_where_it_is_waited_for() {
    let processes = record(KnownPath::Children);
    let mut mentions = BTreeMap::new();
    for (process, facts) in &processes {
        for fact in facts {
            let Fact::Child { pid } = *fact else { continue };
            *mentions.entry((process.pid, pid)).or_insert(0) += 1;
        }
    }
    let is_child = |it: &&Process| processes.iter().any(|(parent, _)| parent.pid == it.parent_pid);
    let children = processes.iter().map(|(process, _)| process).filter(is_child);
    assert_eq!(mentions, BTreeMap::from_iter(children.map(|it| ((it.parent_pid, it.pid), 2))));
    assert_eq!(mentions.len(), 3);
}

#[test]
fn polls_in_a_row_are_a_spin_and_only_the_rank_that_polls_has_one() {
    for (process, facts) in record(KnownPath::Ranks(Mpi::Open)) {
        let (mut polled, mut spun, mut last_end) = (0, 0, 0);
        for fact in facts {
            match fact {
                Fact::Polled { ticks, .. } => polled += ticks,
                Fact::Spun { start, end } => {
                    assert!(last_end <= start && start < end);
                    (spun, last_end) = (spun + end - start, end);
                }
                _ => {}
            }
        }
        assert_eq!([polled > 0, spun > polled / 2], [process.rank == Some(0); 2]);
    }
}

//! Random programs. They are played forwards, and each thread carries the longest chain that leads to it.

use std::collections::BTreeMap;

use rocprof_sys_harness::{SyntheticGpu, SyntheticJob};
use rocprof_sys_recording::facts::{Collective, Fact, Message, WORLD};

use super::{Story, US, find, handle, number, object, recorded};

const THREADS: usize = 3;
const FUNCTIONS: [&str; 5] = ["alpha", "beta", "gamma", "delta", "epsilon"];
const WAKE_NS: u64 = 700;

/// A moment, and all that the path up to it holds.
#[derive(Clone, Default)]
struct Chain {
    now: u64,
    times: BTreeMap<&'static str, u64>,
}

impl Chain {
    fn add(&mut self, name: &'static str, ns: u64) {
        self.now += ns;
        *self.times.entry(name).or_default() += ns;
    }

    fn follow(&mut self, other: &Self) {
        if other.now > self.now {
            self.clone_from(other);
        }
    }
}

/// A rank and a thread.
type Who = (usize, usize);

struct Program {
    job: SyntheticJob,
    random: fastrand::Rng,
    threads: Vec<[Chain; THREADS]>,
    /// Of each rank: the last release of its mutex, and the end of its GPU's last kernel.
    mutexes: Vec<Chain>,
    gpus: Vec<(SyntheticGpu, u32, Chain)>,
    objects: u64,
}

impl Program {
    /// A call that ends `ns` after `cause` and its own start. Gives that start.
    fn call(
        &mut self,
        who: Who,
        (name, ns): (&'static str, u64),
        facts: &[Fact],
        cause: &Chain,
    ) -> Chain {
        let (app, chain) = (&mut self.job.ranks[who.0], &mut self.threads[who.0][who.1]);
        let start = chain.clone();
        chain.follow(cause);
        chain.add(name, ns);
        app.thread(who.1 as u32).now = start.now;
        app.mpi(name, chain.now - start.now, facts);
        start
    }

    fn act(&mut self, who: Who, name: &'static str, facts: &[Fact]) -> Chain {
        self.call(who, (name, 300), facts, &Chain::default())
    }

    fn work(&mut self, who: Who) {
        let call = (FUNCTIONS[self.random.usize(..FUNCTIONS.len())], self.random.u64(1..400 * US));
        self.call(who, call, &[], &Chain::default());
    }

    fn meet(&mut self, members: &[Who], name: &'static str, fact: Fact) {
        members.iter().for_each(|&who| self.work(who));
        let mut last = Chain::default();
        members.iter().for_each(|&(rank, thread)| last.follow(&self.threads[rank][thread]));
        members.iter().for_each(|&who| _ = self.call(who, (name, WAKE_NS), &[fact], &last));
    }

    fn step(&mut self) {
        let ranks = self.threads.len();
        let who @ (rank, thread) = (self.random.usize(..ranks), self.random.usize(..THREADS));
        let sibling = (rank, (thread + self.random.usize(1..THREADS)) % THREADS);
        self.objects += 1;
        let own = [object(self.objects)];
        self.work(who);
        match self.random.u32(..14) {
            0..3 => {
                let released = self.mutexes[rank].clone();
                self.call(who, ("pthread_mutex_lock", WAKE_NS), &[object(0)], &released);
                self.work(who);
                self.mutexes[rank] = self.act(who, "pthread_mutex_unlock", &[object(0)]);
            }
            kind @ 3..6 => {
                let pairs = [("sem_post", "sem_wait"), ("futex wake", "futex wait")];
                let (wake, wait) = pairs[kind as usize % 2];
                let woken = self.act(who, wake, &own);
                self.call(sibling, (wait, WAKE_NS), &own, &woken);
            }
            6 => {
                self.meet(&[0, 1, 2].map(|it| (rank, it)), "pthread_barrier_wait", object(u64::MAX))
            }
            7..10 if ranks > 1 => {
                let to = (rank + self.random.usize(1..ranks)) % ranks;
                let tag = self.objects as u32;
                let with = |peer| Message { communicator: WORLD, peer: peer as u32, tag, bytes: 8 };
                let sent =
                    self.act(who, "MPI_Send", &[Fact::Send { message: with(to), request: 0 }]);
                let fact = Fact::Receive { message: with(rank), request: 0 };
                self.call((to, sibling.1), ("MPI_Recv", 2 * US), &[fact], &sent);
            }
            10 => {
                let (communicator, operation, root) = (WORLD, Collective::Barrier, None);
                let fact = Fact::Collective {
                    communicator,
                    operation,
                    root,
                    sent: 0,
                    received: 0,
                    request: 0,
                };
                self.meet(&Vec::from_iter((0..ranks).map(|it| (it, 0))), "MPI_Barrier", fact);
            }
            11.. => self.launch(who),
            _ => {}
        }
    }

    fn launch(&mut self, who @ (rank, thread): Who) {
        let (chain, (gpu, kernel, queue)) = (&mut self.threads[rank][thread], &mut self.gpus[rank]);
        let (app, ns) = (self.job.ranks[rank].thread(thread as u32), self.random.u64(1..900 * US));
        app.now = chain.now;
        chain.add("hipLaunchKernel", 100);
        queue.follow(chain);
        queue.add("[device latency]", 3 * US);
        let correlation = app.dispatch(*gpu, *kernel, (queue.now - app.now, ns)).correlation;
        queue.add("kernel", ns);
        let end = queue.clone();
        if self.random.bool() {
            self.work(who);
            self.call(
                who,
                ("hipEventSynchronize", WAKE_NS),
                &[Fact::Awaited { correlation }],
                &end,
            );
        }
    }
}

fn play(seed: u64) -> (SyntheticJob, Chain) {
    let mut random = fastrand::Rng::with_seed(seed);
    let ranks = random.usize(1..5);
    let mut job = recorded(ranks as u32);
    job.set("TRACE", "false");
    let gpus = Vec::from_iter(job.ranks.iter_mut().map(|app| {
        app.slots_in_a_block = random.usize(20..500);
        let gpu = app.create(1).create(2).gpu(0);
        (gpu, app.kernel(gpu, "kernel", 1), Chain::default())
    }));
    let born =
        [2, 1, 2].map(|us| Chain { now: us * US, times: [("pthread_create", us * US)].into() });
    let (threads, mutexes) = (vec![born; ranks], vec![Chain::default(); ranks]);
    let mut program = Program { job, random, threads, mutexes, gpus, objects: 0 };
    (0..600).for_each(|_| program.step());
    let mut longest = Chain::default();
    for rank in 0..ranks {
        for thread in 1..THREADS {
            program.work((rank, thread));
            let (end, handle) = (program.threads[rank][thread].clone(), handle(thread as u32));
            program.call((rank, 0), ("pthread_join", WAKE_NS), &[object(handle)], &end);
        }
        program.work((rank, 0));
        longest.follow(&program.threads[rank][0]);
    }
    (program.job, longest)
}

#[test]
fn the_path_of_a_random_program_is_its_longest_chain() {
    for seed in 0..40 {
        let (job, longest) = play(seed);
        let found = find(&job);
        assert_eq!(number(&found.json["length_ns"]), longest.now, "seed {seed}");
        assert_eq!(found.on_path(), longest.times, "seed {seed}");
    }
}

#[test]
fn lost_events_wrong_clocks_and_missing_ends_leave_no_gap_in_the_path() {
    for seed in 100..120 {
        let (mut job, _) = play(seed);
        let mut random = fastrand::Rng::with_seed(seed);
        for app in &mut job.ranks {
            (app.lost_block, app.ends) = (Some(random.usize(..3)), random.bool());
            app.slots_in_a_block = 30;
            // This moves its start and its devices, and not its calls.
            app.offset_ns = random.u64(..2) * random.u64(..500 * US);
        }
        assert!(find(&job).text.contains("Events are missing"), "seed {seed}");
    }
}

//! Programs that run.

use rocprof_sys_harness::{Archive, Profile, Scratch};

use super::{ANCHOR, archive, assert_has, paths};

fn rewritten() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -g -pthread", "formats/family.c", "app");
    scratch.instrument("-i 0", "app", "app.inst");
    scratch
}

#[test]
fn a_process_its_threads_and_its_forked_children_share_one_archive() {
    let scratch = rewritten();
    let run = scratch.command("./app.inst").arg("word").env("ROCPROFSYS_USE_OTF2", "1").succeed();
    assert_has(&run.stderr, "traces.otf2");
    let pids = Vec::from_iter(run.stdout.split_whitespace());
    let check = || {
        let archive = archive(&scratch);
        let names = Vec::from_iter(pids.iter().map(|pid| format!("Process {pid}")));
        let found = paths(&archive).into_iter().map(|path| path.split_once(" / ").unwrap().1);
        let expected = [
            (0, "Master thread"),
            (0, "Thread 1 (helper)"),
            (1, "Master thread"),
            (2, "Master thread"),
        ];
        assert_eq!(Vec::from_iter(found), expected.map(|(at, it)| format!("{} / {it}", names[at])));
        let creators = Vec::from_iter(archive.locations.iter().map(|it| it.creator.as_ref()));
        assert_eq!(creators, [None, None, Some(&names[0]), Some(&names[1])]);
        for pid in &pids {
            let profile = Profile::read(scratch.find_one(&format!(r"wall_clock-{pid}\.json")));
            assert_eq!(archive.calls_by_name(&format!("Process {pid} /")), profile.calls_by_name());
        }
        archive
    };
    let archive = check();
    assert!(archive.regions["work"].ends_with("family.c:10"), "{:?}", archive.regions);
    assert_has(&archive.locations[0].events[0].to_string(), "app.inst [word]");
    let time_of_work = |at: usize| {
        archive.locations[at].of_kind("Enter").find(|it| it.fields[0] == "work").unwrap().time
    };
    assert!([1, 2, 3, 0].map(time_of_work).is_sorted());

    std::fs::remove_dir_all(scratch.find_one(ANCHOR).parent().unwrap()).unwrap();
    scratch.ours("report").arg("rocprofsys-app.inst-output").succeed();
    check();
    let child = scratch.find_one(&format!(r"recording-{}\.rocprofsys", pids[2]));
    scratch.ours("report").args(["-o", "alone"]).arg(child).succeed();
    let alone = Archive::open(scratch.path(format!("alone/otf2-{}/traces.otf2", pids[2])));
    assert_eq!((alone.locations.len(), alone.calls_by_name("")["work"]), (1, 3));
}

#[test]
fn components_stand_right_before_their_calls_and_samples_among_them() {
    let scratch = rewritten();
    let settings = [
        ("ROCPROFSYS_USE_OTF2", "1"),
        ("ROCPROFSYS_TIMEMORY_COMPONENTS", "wall_clock thread_cpu_clock page_rss"),
        ("ROCPROFSYS_USE_SAMPLING", "1"),
        ("ROCPROFSYS_TIMING_UNITS", "nsec"),
    ];
    let run = scratch.command("./app.inst").args(["spin", "now"]).envs(settings).succeed();
    let archive = archive(&scratch);
    let main = &archive.locations[0];
    let value = |fields: &[String]| fields[1].trim_matches(['[', ']']).parse::<u64>().unwrap();
    let clocks = main.events.windows(3).filter(|it| it[2].fields == ["spin"]).map(|events| {
        assert!(events.iter().all(|event| event.time == events[0].time));
        value(&events.iter().find(|it| it.fields[0] == "thread_cpu_clock").unwrap().fields)
    });
    let [entry, exit] = Vec::from_iter(clocks)[..] else { panic!("{:#?}", main.events) };
    let pid = run.stdout.split_whitespace().next().unwrap();
    let profile = Profile::read(scratch.find_one(&format!(r"thread_cpu_clock-{pid}\.json")));
    assert_eq!((exit - entry) as f64, profile.matching("spin").next().unwrap().sum);

    let values = |name: &str| {
        Vec::from_iter(
            main.of_kind("Metric").filter(|it| it.fields[0] == name).map(|it| value(&it.fields)),
        )
    };
    let cpu_time = values("Thread CPU time");
    assert!(cpu_time.is_sorted() && cpu_time.last() > Some(&entry), "{cpu_time:?}");
    assert!(values(&format!("CPU Memory Usage of Process {pid}")).last() > Some(&100_000));
    assert_has(&archive.notes, "but not their stacks");
}

#[test]
fn each_parallel_region_of_openmp_is_forked_and_has_its_team() {
    let scratch = Scratch::new();
    scratch.compile("clang -O2 -g -fopenmp", "openmp/constructs.c", "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let settings = [
        ("ROCPROFSYS_USE_OTF2", "1"),
        ("ROCPROFSYS_USE_OMPT", "1"),
        ("OMP_WAIT_POLICY", "passive"),
    ];
    scratch.command("./app.inst").envs(settings).succeed();
    let archive = archive(&scratch);
    assert_eq!(archive.calls_by_name(""), scratch.profile().calls_by_name());
    let events = |thread: usize| {
        let events = archive.locations[thread].events.iter();
        Vec::from_iter(events.filter(|it| it.kind.starts_with("Thread")))
    };
    let team = |members| [format!("ThreadTeamBegin {members}"), format!("ThreadTeamEnd {members}")];
    let forked = |size, members| {
        let [begin, end] = team(members);
        [format!("ThreadFork OPENMP {size}"), begin, end, "ThreadJoin OPENMP".into()]
    };
    // Threads are numbered by their first events, which the workers may reach in either order.
    let (first, second) = if events(1).len() > events(2).len() { (1, 2) } else { (2, 1) };
    let (three, two) = (&*format!("0.0+0.{first}+0.{second}"), &*format!("0.0+0.{first}"));
    let lines = |thread| Vec::from_iter(events(thread).iter().map(ToString::to_string));
    assert_eq!(lines(0), [forked(3, three), forked(3, three), forked(2, two)].concat());
    assert_eq!(lines(first), [team(three), team(three), team(two)].concat());
    assert_eq!(lines(second), [team(three), team(three)].concat());
    for (primary, worker) in events(0).chunks(4).zip(events(first).chunks(2)) {
        assert!([primary[0], worker[0], worker[1], primary[3]].is_sorted_by_key(|it| it.time));
    }
    for (construct, role) in
        [("implicit task", "PARALLEL"), ("barrier", "BARRIER"), ("loop", "LOOP")]
    {
        let found = archive.regions.iter().find(|it| it.0.starts_with(&format!("omp {construct}")));
        let region = found.unwrap().1;
        assert!(region.starts_with(&format!("OPENMP {role} ")) && region.contains("constructs.c:"));
    }
}

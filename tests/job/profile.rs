//! The job profile, and the call trees that merge ranks.

use rocprof_sys_harness::{Finished, Profile, Scratch, SyntheticJob, read_with_hatchet};
use rocprof_sys_recording::facts::{
    Access, Communicator, Fact, Message, Ranks, UNKNOWN_COMMUNICATOR,
};
use serde_json::{Value, json};

const MILLISECOND: u64 = 1_000_000;

/// Rank r solves for r + 1 seconds, and waits for the others. Rank 2 also writes.
fn example() -> SyntheticJob {
    let mut job = SyntheticJob::new(4);
    job.ranks[3].host("node1", 77_000, 0.0);
    for (rank, seconds) in job.ranks.iter_mut().zip(1..) {
        rank.enter("main").enter("solve");
        (0..seconds).for_each(|_| _ = rank.call("dot", 250 * MILLISECOND));
        rank.until(1000 * seconds * MILLISECOND).leave();
    }
    job.ranks[2].call("write", 500 * MILLISECOND);
    for (rank, number) in job.ranks.iter_mut().zip(0..) {
        let with = |peer: u32| Message { communicator: 0, peer: peer % 4, tag: 0, bytes: 1000 };
        let facts = [
            Fact::Send { message: with(number + 1), request: 0 },
            Fact::Receive { message: with(number + 3), request: 0 },
        ];
        rank.mpi("MPI_Sendrecv", 5000 * MILLISECOND - rank.now, &facts).leave();
    }
    job
}

fn report(job: &SyntheticJob, flags: &str) -> (Scratch, Finished) {
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    let finished = scratch.ours("report").words("--set TRACE=off out").words(flags).succeed();
    (scratch, finished)
}

pub fn job_profile(scratch: &Scratch) -> Value {
    serde_json::from_str(&scratch.read(scratch.find_one("job-profile.json"))).unwrap()
}

pub fn function<'a>(profile: &'a Value, name: &str) -> &'a Value {
    let found = profile["functions"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {profile:#}"))
}

fn spread<T: Into<Value>>(min: (T, u32), mean: impl Into<Value>, max: (T, u32)) -> Value {
    json!({"min": min.0.into(), "mean": mean.into(), "max": max.0.into(), "min_rank": min.1, "max_rank": max.1})
}

#[test]
fn the_example_of_the_manual() {
    let (scratch, finished) = report(&example(), "");
    let (text, manual) =
        (scratch.read("out/job-profile.txt"), include_str!("../../docs/job-profile.md"));
    assert!(manual.contains(&format!("```text\n{text}```")), "the manual lacks:\n{text}");
    assert!(
        finished.stderr.contains("(4 ranks, 20.0% to 80.0% of their time in MPI)"),
        "{finished}"
    );

    let profile = job_profile(&scratch);
    assert_eq!(profile["over_ranks"]["mpi_time"], spread((1.0, 3), 2.375, (4.0, 0)));
    assert_eq!(function(&profile, "dot")["calls"], spread((1, 0), 2.5, (4, 3)));
    assert_eq!(function(&profile, "solve")["total"], spread((1.0, 0), 2.5, (4.0, 3)));
    assert_eq!(function(&profile, "solve")["self"], spread((0.75, 0), 1.875, (3.0, 3)));
    let write = function(&profile, "write");
    assert_eq!((&write["ranks"], &write["self"]), (&json!(1), &spread((0.0, 0), 0.125, (0.5, 2))));
    let last = &profile["ranks"][3];
    assert_eq!((&last["host"], &last["sent_to"]), (&json!("node1"), &json!([[0, 1, 1000]])));
    assert!(scratch.find("wall_clock(-ranks.*)?.json").is_empty());
}

#[test]
fn time_in_mpi_has_the_polls_and_counts_a_callback_once() {
    let mut job = SyntheticJob::new(2);
    job.ranks[0].enter("MPI_Comm_free").pass(100).enter("callback").call("MPI_Barrier", 200);
    job.ranks[0].leave().leave().polls("MPI_Test", 10, 5).pass(650);
    let profile = job_profile(&report(&job, "--job-only --set TIMING_UNITS=nsec").0);
    assert_eq!(profile["over_ranks"]["mpi_time"], spread((0.0, 1), 175.0, (350.0, 0)));
    assert_eq!(profile["ranks"][0]["mpi_percent"], 35.0);
}

#[test]
fn the_matrix_counts_in_ranks_of_the_world_and_only_recorded_calls() {
    let mut job = SyntheticJob::new(3);
    let send = |communicator, peer, bytes| Fact::Send {
        message: Message { communicator, peer, tag: 0, bytes },
        request: 0,
    };
    let (members, remote_members) = (Ranks::of([0]), Ranks::of([u32::MAX, 1]));
    let rank = &mut job.ranks[0];
    rank.communicator(Communicator {
        id: 2,
        members: Ranks::of([2, 0]),
        ..Communicator::default()
    });
    rank.communicator(Communicator { id: 3, members, remote_members, ..Communicator::default() });
    rank.fact(send(0, 1, 999)).mpi(
        "MPI_Startall",
        5,
        &[send(0, 2, 1), send(2, 0, 2), send(1, 0, 4)],
    );
    rank.thread(1).mpi("MPI_Startall", 5, &[send(3, 1, 8), send(3, 0, 16), send(0, 3, 32)]);
    rank.mpi("MPI_Send", 5, &[send(UNKNOWN_COMMUNICATOR, 0, 64)]);
    let put = Fact::OneSided { communicator: 2, access: Access::Put, target: 0, bytes: 128 };
    rank.mpi("MPI_Put", 5, &[put]).mpi("MPI_File_write", 5, &[Fact::FileWritten { bytes: 256 }]);
    let scratch = report(job.allreduce(512), "--job-only").0;
    let first = &job_profile(&scratch)["ranks"][0];
    assert_eq!(first["sent_to"], json!([[null, 3, 112], [0, 1, 4], [1, 1, 8], [2, 2, 3]]));
    assert_eq!(first["one_sided_to"], json!([[2, 1, 128]]));
    let keys =
        ["messages_sent", "bytes_sent", "collectives", "collective_bytes", "file_bytes_written"];
    assert_eq!(keys.map(|key| first[key].as_u64().unwrap()), [7, 127, 1, 512, 256]);
    assert!(scratch.read("out/job-profile.txt").contains("not known: 3 messages with 112 B."));
}

#[test]
fn the_matrix_of_1024_ranks_is_exact_and_its_text_fits_a_screen() {
    let (mut job, mut random) = (SyntheticJob::new(1024), fastrand::Rng::with_seed(3));
    let mut expected = vec![std::collections::BTreeMap::<u32, [u64; 2]>::new(); 1024];
    let some = (0..5000).map(|_| (random.u32(..1024), random.u32(..1024), random.u64(..1000)));
    for (from, to, bytes) in some.chain([(1000, 3, 50_000_000)]) {
        job.message(from, to, 0, bytes);
        let sum = expected[from as usize].entry(to).or_default();
        *sum = [sum[0] + 1, sum[1] + bytes];
    }
    let scratch = report(&job, "--job-only").0;
    let profile = job_profile(&scratch);
    for (rank, row) in expected.iter().enumerate() {
        let row: Value = row.iter().map(|(to, [count, bytes])| json!([to, count, bytes])).collect();
        assert_eq!(profile["ranks"][rank]["sent_to"], row);
    }
    let text = scratch.read("out/job-profile.txt");
    let table = |title: &str| -> Vec<Vec<&str>> {
        let lines = text.split("\n\n").find(|it| it.starts_with(title)).unwrap().lines().skip(2);
        lines.map(|line| line.split_whitespace().collect()).collect()
    };
    let grid = table("MESSAGES");
    let cells = grid.iter().flat_map(|row| &row[1..]).map(|cell| cell.parse().unwrap_or(0));
    assert_eq!((grid.len(), grid[15][0], cells.sum::<u32>()), (16, "960-1023", 5001));
    let mut bytes: Vec<_> = expected.iter().flat_map(|row| row.values()).map(|it| it[1]).collect();
    bytes.sort_by(|a, b| b.cmp(a));
    let heaviest = table("THE HEAVIEST");
    assert_eq!(heaviest[0][..2], ["1000", "3"]);
    assert_eq!(
        Vec::from_iter(heaviest.iter().map(|row| row[3].parse::<u64>().unwrap())),
        bytes[..10]
    );
}

#[test]
fn missing_and_killed_ranks_are_named_and_odd_names_stay_text() {
    const NAME: &str = "a\"b\\\n\x1b[2J";
    let mut job = example();
    job.ranks.remove(1);
    job.ranks[1..].iter_mut().for_each(|rank| rank.ends = false);
    job.ranks[2].host("node0", 0, 0.0).call(NAME, MILLISECOND);
    let scratch = report(&job, "--set TIMING_UNITS=msec").0;
    let profile = job_profile(&scratch);
    assert_eq!(function(&profile, NAME)["total"]["max_rank"], 3);
    assert_eq!(function(&profile, "solve")["total"]["max"], 4000.0);
    assert_eq!(function(&profile, "main")["calls"], spread((1, 0), 1, (1, 0)));
    let text = scratch.read("out/job-profile.txt");
    for note in ["have no recording here: 1.", "Ranks 2-3: The recording has no end"] {
        assert!(text.contains(note) && profile["notes"].to_string().contains(note), "{text}");
    }
    assert!(!text.contains('\x1b'));
}

#[test]
fn the_settings_of_the_profile_choose_its_files() {
    let files = |flags: &str| {
        let (scratch, finished) = report(&example(), &format!("--job-only {flags}"));
        let extension = |path: &std::path::PathBuf| path.extension().unwrap().display().to_string();
        let found: Vec<_> = scratch.find("job-profile.*").iter().map(extension).collect();
        (found.join(" "), finished.stdout.starts_with("Job profile"))
    };
    assert_eq!(files("--set TEXT_OUTPUT=off"), ("json".into(), false));
    assert_eq!(files("--set JSON_OUTPUT=off"), ("txt".into(), false));
    assert_eq!(files("--set FILE_OUTPUT=off --set COUT_OUTPUT=on"), ("".into(), true));
    assert_eq!(files("--set PROFILE=off --set TRACE=on"), ("".into(), false));
}

fn rows(scratch: &Scratch, file: &str) -> Vec<String> {
    let row = |row: &rocprof_sys_harness::Row| {
        let [min, max] = ["min", "max"].map(|key| &row.json["stats"][key]);
        format!("{} {} {} {min}..{max}", row.json["prefix"].as_str().unwrap(), row.count, row.sum)
    };
    Profile::read(scratch.path("out").join(file)).rows.iter().map(row).collect()
}

#[test]
fn collapsed_processes_share_their_call_paths() {
    let mut job = example();
    job.set("COLLAPSE_PROCESSES", "on").set("TIMEMORY_COMPONENTS", "wall_clock,trip_count");
    let scratch = report(&job, "").0;
    let expected = [
        "|0:3|0>>> main 4 20 5.0..5.0",
        "|0:3|0>>> |_solve 4 10 1.0..4.0",
        "|0:3|0>>>   |_dot 10 2.5 0.25..0.25",
        "|0:3|0>>> |_MPI_Sendrecv 4 9.5 1.0..4.0",
        "|0:3|0>>> |_write 1 0.5 0.5..0.5",
    ];
    assert_eq!(rows(&scratch, "wall_clock.json"), expected);
    assert_eq!(rows(&scratch, "trip_count.json")[2], "|0:3|0>>>   |_dot 10 10 1.0..1.0");
    assert_eq!(read_with_hatchet(&scratch.path("out/wall_clock.json")).len(), expected.len());

    let flat = report(&job, "--job-only --set FLAT_PROFILE=on").0;
    assert_eq!(
        rows(&flat, "wall_clock.json"),
        expected.map(|row| row.replace("  |_", "").replace("|_", ""))
    );
}

#[test]
fn node_count_divides_the_ranks_into_groups() {
    let scratch = report(&example(), "--job-only --set NODE_COUNT=3").0;
    let groups = ["0-1", "2-2", "3-3"]
        .map(|ranks| rows(&scratch, &format!("wall_clock-ranks-{ranks}.json")));
    let solve = [
        "|0:1|0>>> |_solve 2 3 1.0..2.0",
        "|2|0>>> |_solve 1 3 3.0..3.0",
        "|3|0>>> |_solve 1 4 4.0..4.0",
    ];
    assert_eq!(groups.each_ref().map(|rows| &rows[1]), solve);
    assert_eq!(
        (groups.map(|rows| rows.len()), scratch.find("wall_clock.*txt").len()),
        ([4, 5, 4], 3)
    );
}

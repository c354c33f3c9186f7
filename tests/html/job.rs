//! The page of a job.

use rocprof_sys_harness::{Scratch, SyntheticJob};

use crate::{MS, browse};

fn export(job: &SyntheticJob) -> Scratch {
    let scratch = Scratch::new();
    job.save(scratch.path("out"));
    scratch.ours("report").words("--job-only out").succeed();
    scratch
}

#[test]
fn ranks_messages_counters_and_the_critical_path() {
    let mut job = SyntheticJob::new(4);
    for (rank, ms) in job.ranks.iter_mut().zip([100, 200, 700, 300]) {
        rank.enter("main").call("solve", ms * MS);
    }
    job.allreduce(8).message(0, 1, 0, 1000).message(0, 1, 0, 1500).message(3, 2, 0, 40_000);
    job.ranks[1].call("write", 300 * MS);
    job.ranks.iter_mut().for_each(|rank| _ = rank.leave());
    let scratch = export(job.set("CRITICAL_TRACE", "on"));
    browse(
        scratch.path("out/report.html"),
        &[
            (
                "read h2",
                &["Flame graph", "Functions", "Ranks", "Messages", "Critical path", "Counters"],
            ),
            (
                "read #functions tr:has-text('solve')",
                &["solve | 1.30 s | 41.9% | 1.30 s | 4 | 700 ms | 2 | app.c:15"],
            ),
            ("hover 0.7,47 #ranks canvas", &["solve", "rank 2: self 700 ms"]),
            ("hover 0.9,28 #ranks canvas", &["MPI_Allreduce", "rank 3: self 400 ms"]),
            ("color 0.7,47 #ranks canvas", &["24,40,112"]),
            ("hover 0.4,90 #messages canvas", &["rank 0 to rank 1", "2 messages, 2.50 KB"]),
            ("hover 0.2,190 #messages canvas", &["rank 1 to rank 0", "0 messages, 0 B"]),
            ("read #messages tbody tr", &["3 | 2 | 1 | 40.0 KB", "0 | 1 | 2 | 2.50 KB"]),
            ("read #critical tbody tr >> nth=0", &["solve | 700 ms | 70.0% | 1.30 s | app.c:15"]),
            (
                "hover 0.5,10 #critical canvas",
                &["rank 2", "700 ms from 0 ns on", "700 ms of it in solve"],
            ),
            ("read #counters figcaption b", &["MPI Comm Send", "MPI Comm Recv"]),
            // Each line goes on to the right edge, after its last change too.
            ("count #counters .curve[d$=H341]", &["8"]),
            (
                "hover 0.99,50 #counters svg >> nth=0",
                &[
                    "at 0.7 s",
                    "rank 0: 2508 bytes",
                    "rank 1: 8 bytes",
                    "rank 2: 8 bytes",
                    "rank 3: 40.01k bytes",
                ],
            ),
        ],
    );
}

#[test]
fn the_work_of_devices_and_idle_helper_threads() {
    let mut job = SyntheticJob::new(2);
    for (rank, ms) in job.ranks.iter_mut().zip([100, 300]) {
        let gpu = rank.gpu(0);
        let [saxpy, scale] = [("saxpy", 1), ("scale", 2)].map(|it| rank.kernel(gpu, it.0, it.1));
        rank.enter("main").dispatch(gpu, saxpy, (0, ms * MS));
        rank.dispatch(gpu, scale, (400 * MS, 50 * MS));
        rank.until(500 * MS).leave().thread(1).now = 0;
        rank.call("epoll_wait", 500 * MS);
    }
    browse(
        export(&job).path("out/report.html"),
        &[
            ("read nav button", &["Calls", "Devices"]),
            ("read #functions td.name", &["main", "hipLaunchKernel"]),
            (
                "hover 0.99,31 #flame canvas",
                &["main", "total 1.00 s, 100.0% of all", "self 1.00 s, 2 calls", "app.c:14"],
            ),
            (
                "read .notes li",
                &[
                    "Left out of the calls: 1.00 s in which 2 threads sat idle, in epoll_wait. rocprof-sys-report --thread all includes it.",
                ],
            ),
            ("read dl div:has-text('ernels') dd", &["4", "500 ms"]),
            ("press nav >> text=Devices", &[]),
            (
                "read #functions tbody tr",
                &[
                    "saxpy | 400 ms | 80.0% | 400 ms | 2 | 300 ms | 1",
                    "scale | 100 ms | 20.0% | 100 ms | 2 | 50.0 ms | 0",
                ],
            ),
            (
                "hover 0.5,31 #flame canvas",
                &["GPU 0", "total 500 ms, 100.0% of all", "self 0 ns, 4 calls"],
            ),
            (
                "hover 0.9,52 #flame canvas",
                &["scale", "total 100 ms, 20.0% of all", "self 100 ms, 2 calls"],
            ),
            ("hover 0.9,28 #ranks canvas", &["saxpy", "rank 1: self 300 ms"]),
        ],
    );
}

#[test]
fn each_of_1024_ranks_has_its_column_and_four_share_a_row_of_messages() {
    let mut job = SyntheticJob::new(1024);
    for (rank, number) in job.ranks.iter_mut().zip(0..) {
        rank.call("solve", if number == 1023 { 900 * MS } else { MS });
    }
    (0..1024).for_each(|rank| _ = job.message(rank, (rank + 4) % 1024, 0, 100 + u64::from(rank)));
    let scratch = export(job.set("TRACE", "off"));
    browse(
        scratch.path("out/report.html"),
        &[
            ("read #functions tr:has-text('solve') td >> nth=6", &["1023"]),
            ("read #messages tbody tr >> nth=0", &["1020-1023 | 0-3 | 4 | 4.49 KB"]),
            ("read #messages .status", &["1 to 15 of 256"]),
            ("color 0.9996,28 #ranks canvas", &["24,40,112"]),
            (
                "read .notes li",
                &["The counters are those of the first 8 ranks. The traces have all."],
            ),
        ],
    );
}

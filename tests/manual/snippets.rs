//! Runs the SQL and Python of the pages, on outputs whose contents are known.

use rocprof_sys_harness::{Scratch, SyntheticJob, test_tool};

use crate::commands::folder_with_example;
use crate::page::{Page, Part};

pub type Check = fn(&str);

/// The check of each snippet. Panics on a snippet that has none.
pub fn of(Page { name, parts }: &Page) -> Vec<(Check, String)> {
    let snippet = |part: &Part| {
        let Part::Block { language, text } = part else { return None };
        let check: Check = match (name.as_str(), language.as_str()) {
            ("docs/job-profile.md", "python") => message_matrix,
            ("docs/profile.md", "python") => hatchet_tree,
            ("docs/rocpd.md", "sql") => database_queries,
            ("docs/threads.md", "sql") => longest_locks,
            (_, "python" | "sql") => panic!("{name}: add a check for this snippet:\n{text}"),
            _ => return None,
        };
        Some((check, text.clone()))
    };
    parts.iter().filter_map(snippet).collect()
}

/// Rank 0 sends 100 and 20 bytes from `exchange`, and launches a kernel of 3 ms from `solve`.
fn exported_job() -> Scratch {
    let (scratch, mut job) = (Scratch::new(), SyntheticJob::new(2));
    job.ranks[0].enter("exchange");
    job.set("USE_ROCPD", "true").message(0, 1, 0, 100).message(0, 1, 0, 20);
    let first = job.ranks[0].leave().enter("solve");
    let gpu = first.gpu(0);
    let kernel = first.kernel(gpu, "saxpy", 1);
    first.dispatch(gpu, kernel, (0, 3_000_000));
    first.pass(4_000_000).leave();
    job.save(scratch.root());
    scratch.ours("report").words("--export .").succeed();
    scratch
}

fn python(scratch: &Scratch, program: &str) -> String {
    let python = scratch.command(test_tool("python/bin/python"));
    let python = python.env("MPLCONFIGDIR", test_tool("python").join("matplotlib"));
    python.arg("-c").arg(program).succeed().stdout
}

fn message_matrix(program: &str) {
    assert_eq!(python(&exported_job(), program), "[[  0 120]\n [  0   0]]\n");
}

fn hatchet_tree(program: &str) {
    let tree = python(&exported_job(), program);
    let has = |time, name| tree.lines().any(|line| line.contains(time) && line.contains(name));
    assert!(has("0.004", "solve") && has("0.000", "MPI_Send"), "{tree}");
}

fn database_queries(text: &str) {
    let [senders, kernels, samples] = Vec::from_iter(text.split("\n\n"))[..] else {
        panic!("expected three queries:\n{text}");
    };
    let ask = |scratch: &Scratch, file, query: &str| {
        scratch
            .tool("sqlite3")
            .arg("-bail")
            .arg(scratch.find_one(file))
            .stdin(query)
            .succeed()
            .stdout
    };
    let job = exported_job();
    assert_eq!(ask(&job, r"rocpd-0\.db", senders), "exchange|2|120\n");
    assert_eq!(ask(&job, r"rocpd-0\.db", kernels), "solve|saxpy|3.0\n");

    let sampled = folder_with_example();
    sampled.ours("sample").words("-f 2000 --use-rocpd -- ./app").succeed();
    let rows = ask(&sampled, r"rocpd-.*\.db", samples);
    let seconds = rows.lines().find_map(|row| row.strip_prefix("relax_rows|"));
    assert!(seconds.is_some_and(|it| it.parse::<f64>().unwrap() > 0.0), "{rows}");
}

fn longest_locks(query: &str) {
    let scratch = Scratch::new();
    scratch.compile("gcc -pthread", "manual/two_locks.c", "app");
    let printed = scratch.ours("run").words("-I mutex-locks -- ./app").succeed().stdout;
    let rows = scratch.trace().query(query);
    let mut found = Vec::from_iter(rows.iter().map(|row| (row[0].text(), row[1].integer())));
    found.sort_by_key(|&(_, count)| count);
    assert_eq!(found, Vec::from_iter(printed.split(' ').zip([3, 5])));
}

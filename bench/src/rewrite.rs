//! How fast, in how much memory and how completely large files are rewritten.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocprof_sys_harness::{Scratch, Workload, instrumented_functions};

use crate::measure::{Effort, file_size, seconds};
use crate::table::{self, Target, megabytes};

struct Subject {
    name: &'static str,
    file: PathBuf,
    /// At most this part of `objdump -d`'s time, and this many times the file in memory.
    limits: Option<(f64, f64)>,
}

pub fn run(effort: Effort) {
    let scratch = Scratch::new();
    let subjects = subjects(&scratch, effort);
    let mut paces = Vec::new();
    for subject in &subjects {
        let seconds = measure(&scratch, subject, effort);
        paces.push((subject.name, seconds * 1e9 / code_size(&scratch, &subject.file)));
    }
    let pace = |wanted: &str| paces.iter().find(|(name, _)| *name == wanted).map(|(_, pace)| *pace);
    if let (Some(small), Some(large)) = (pace("cc1plus"), pace("libLLVM")) {
        let measured = format!("{large:.1} and {small:.1} ns a byte of code");
        table::judged(
            "Linear: libLLVM's pace, to cc1plus's",
            measured,
            large / small,
            "x",
            Target::AtMost(1.5),
        );
    }
}

fn subjects(scratch: &Scratch, effort: Effort) -> Vec<Subject> {
    if effort == Effort::Quick {
        return vec![Subject {
            name: "hpcc",
            file: Workload::Hpcc { ranks: 2 }.original(),
            limits: Some((0.2, 6.0)),
        }];
    }
    let printed_path = |tool: &str, words: &str| {
        PathBuf::from(scratch.tool(tool).words(words).succeed().stdout.trim_end())
    };
    let toolchain = printed_path("rustc", "--print sysroot");
    let mut libraries =
        std::fs::read_dir(toolchain.join("lib")).expect("the toolchain's libraries").flatten();
    let llvm = libraries.find(|file| file.file_name().to_string_lossy().starts_with("libLLVM.so"));
    vec![
        Subject { name: "python3.11d", file: Workload::DebugPython.original(), limits: None },
        Subject { name: "cargo", file: toolchain.join("bin/cargo"), limits: None },
        Subject { name: "cc1plus", file: Workload::Cc1plus.original(), limits: Some((0.2, 6.0)) },
        Subject {
            name: "node",
            file: printed_path("node", "--print process.execPath"),
            limits: Some((0.1, 5.0)),
        },
        Subject {
            name: "libLLVM",
            file: llvm.expect("the toolchain has libLLVM").path(),
            limits: Some((0.1, 5.0)),
        },
    ]
}

/// Prints the subject's rows, and returns the seconds that rewriting took.
fn measure(scratch: &Scratch, Subject { name, file, limits }: &Subject, effort: Effort) -> f64 {
    let runs = RefCell::new(Vec::new());
    // Freeing the pages of an earlier output is no part of either job.
    let remove = |output: &str| std::fs::remove_file(scratch.path(output)).is_ok();
    let rewrite = || {
        remove("rewritten");
        let finished = scratch.instrument("-i 0", file, "rewritten");
        let seconds = finished.wall_time.as_secs_f64();
        runs.borrow_mut().push(finished);
        seconds
    };
    let copy = || {
        remove("copied");
        seconds(scratch.tool("cp").arg("--reflink=never").arg(file).arg("copied"))
    };
    let [ours, copy] = effort.best_of(2, [&rewrite, &copy]);

    let size = file_size(file);
    let (instrumented, all) = instrumented_functions(&runs.borrow()[0]);
    let measured = format!(
        "{instrumented} of {all}, in {ours:.2} s (`cp` of its {}: {copy:.2} s)",
        megabytes(size)
    );
    let share = 100.0 * instrumented as f64 / all as f64;
    table::judged(
        format!("{name}: functions instrumented"),
        measured,
        share,
        "%",
        Target::AtLeast(99.9),
    );
    let Some((time_limit, memory_limit)) = *limits else { return ours };

    // objdump takes up to minutes, so it runs once, between our runs.
    let disassemble = scratch.tool("sh").args(["-c", "objdump -d \"$0\" > /dev/null"]).arg(file);
    let objdump = seconds(disassemble.timeout(Duration::from_secs(1800)));
    let ours = ours.min(rewrite());
    let measured = format!("{ours:.2} and {objdump:.1} s");
    table::judged(
        format!("{name}: time, to `objdump -d`"),
        measured,
        ours / objdump,
        "x",
        Target::AtMost(time_limit),
    );
    let memory = runs.borrow().iter().map(|run| run.peak_memory).max().expect("it ran");
    let ratio = memory as f64 / size as f64;
    table::judged(
        format!("{name}: memory, to the file"),
        megabytes(memory),
        ratio,
        "x",
        Target::AtMost(memory_limit),
    );
    ours
}

/// The bytes in executable sections.
fn code_size(scratch: &Scratch, file: &Path) -> f64 {
    let table = scratch.tool("size").arg("--format=gnu").arg(file).succeed().stdout;
    let text = table.lines().nth(1).and_then(|row| row.split_whitespace().next()?.parse().ok());
    text.expect("`size` prints the text size first")
}

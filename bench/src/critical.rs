//! The critical path: how right it is, what recording it costs, and how fast it is found.

use std::path::Path;

use rocprof_sys_harness::{KnownAnswer, KnownPath, Mpi, Scratch, Workload};

use crate::measure::{Effort, seconds};
use crate::table::{self, Target};

const KNOWN: [(&str, KnownPath); 10] = [
    ("a pipeline", KnownPath::Pipeline),
    ("a lock convoy", KnownPath::Convoy),
    ("an imbalance that moves from rank to rank", KnownPath::Ranks(Mpi::Open)),
    ("an overlapped and a serial kernel on PoCL", KnownPath::OpenCl),
    ("the same on the double of ROCm", KnownPath::Hip),
    ("the most CPU time off the path", KnownPath::Hog),
    ("futures, barriers and other waits", KnownPath::Handovers),
    ("barriers and tasks of libgomp", KnownPath::OpenMp("gcc")),
    ("barriers and tasks of libomp", KnownPath::OpenMp("clang")),
    ("fork and wait", KnownPath::Children),
];

const PATH_FILE: &str = r"critical-trace\.json";

pub fn run(effort: Effort) {
    KNOWN.into_iter().take(effort.pick(1, KNOWN.len())).for_each(|it| shares(effort, it));
    lammps(effort);
    analysis(effort);
}

/// The worst function of the worst run.
fn shares(effort: Effort, (name, program): (&str, KnownPath)) {
    let scratch = Scratch::new();
    program.build(&scratch);
    let mut errors = Vec::new();
    for _ in 0..effort.pick(1, 3) {
        let answer = KnownAnswer::of(&scratch, program.command(&scratch));
        let points = |ns: u64| 100.0 * ns as f64 / answer.length_ns() as f64;
        errors.extend(answer.functions.iter().map(|(function, it)| {
            let (found, known) = (points(it.found_ns), points(it.expected_ns));
            ((found - known).abs(), format!("`{function}`: {found:.2}% for {known:.2}%"))
        }));
    }
    let worst = errors.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    let (error, measured) = worst.expect("the program times its functions");
    let name = format!("Largest error of a share, {name}");
    table::judged(name, measured, error, " points", Target::AtMost(2.0));
}

fn lammps(effort: Effort) {
    let (scratch, workload) = (Scratch::new(), Workload::Lammps { ranks: 2 });
    let (rewritten, _) = workload.instrument(&scratch, "--with-libraries=lammps", "rewritten");
    let time = |file: &Path| {
        scratch.remove_outputs();
        let command = workload.command(&scratch, file, effort.pick(1, 150));
        seconds(command.env("ROCPROFSYS_CRITICAL_TRACE", "on"))
    };
    let [plain, ours] = effort.best_of(3, [&|| time(&workload.original()), &|| time(&rewritten)]);
    assert!(scratch.read(scratch.find_one(PATH_FILE)).contains("PairLJCut"));
    table::judged(
        "LAMMPS on 2 ranks, with its library, the dependencies and the analysis: time, to the original",
        format!("{ours:.2} and {plain:.2} s"),
        ours / plain,
        "x",
        Target::AtMost(1.05),
    );
}

fn analysis(effort: Effort) {
    let (ranks, steps) = effort.pick((4, 10), (16, 1000));
    // Else the command of the analysis would write the trace too.
    let settings = [("TRACE", "off")];
    let [small, large] =
        [steps, 10 * steps].map(|steps| crate::merge::generate(ranks, steps, &settings));
    let analyse = |scratch: &Scratch| seconds(scratch.ours("critical-trace").arg("out"));
    let export = || {
        let command = large.ours("report").words("--set TRACE=on");
        let seconds = seconds(command.words("--job-only --budget 0 -o exported out"));
        std::fs::remove_file(large.path("exported/merged.proto")).expect("the merged trace");
        seconds
    };
    let [tenth, whole, export] =
        effort.best_of(3, [&|| analyse(&small), &|| analyse(&large), &export]);
    large.find_one(PATH_FILE);
    let millions = (u64::from(ranks) * 10 * steps * crate::merge::EVENTS_IN_A_STEP) as f64 / 1e6;
    table::judged(
        format!(
            "The analysis of {ranks} ranks with {millions:.1} million events, to their Perfetto export"
        ),
        format!("{whole:.2} and {export:.2} s"),
        whole / export,
        "x",
        Target::AtMost(1.0),
    );
    let measured = format!("{whole:.2} and {tenth:.3} s");
    let name = "Its time for each event, to a tenth of the steps";
    table::judged(name, measured, whole / tenth / 10.0, "x", Target::AtMost(1.25));
}

//! Causal profiling: the speed-ups that we and Coz predict, beside those of the real change.

use rocprof_sys_harness::{Command, Scratch, binary, repository};

use crate::measure::Effort;
use crate::table::{self, Target};

/// Coz reads no newer debug information.
const COMPILER: &str = "gcc -O2 -gdwarf-4 -gno-variable-location-views -pthread";
/// How far off a prediction may be, in points.
const TOLERANCE: f64 = 3.0;

/// What each is, its command, and by how many percent its target gets faster.
const PROGRAMS: [(&str, &str, u32); 6] = [
    ("Two threads at a barrier, the longer", "./app longer", 60),
    ("Two threads at a barrier, the shorter", "./app shorter", 60),
    ("A critical section", "./app lock", 75),
    ("A stage of a pipeline", "./app pipeline", 50),
    ("An imbalance in OpenMP", "./app openmp", 75),
    (
        "The input of zstd",
        "./zstd -q -T1 -3 -B512K --zstd=wlog=18 --no-asyncio -f -o /dev/null",
        50,
    ),
];

pub fn run(effort: Effort) {
    let (scratch, folder) = (Scratch::new(), repository().join("bench/programs"));
    scratch.compile(&format!("{COMPILER} -fopenmp"), folder.join("speedups.c"), "app");
    scratch.compile(&format!("{COMPILER} -shared -fPIC"), folder.join("slow_input.c"), "slow.so");
    scratch.tool("patchelf").words("--add-needed ./slow.so --output zstd /usr/bin/zstd").succeed();
    let header = std::fs::read_to_string(folder.join("speedup.h")).expect("the header exists");
    let line = header.lines().position(|line| line.contains("void target("));
    let line = format!("speedup.h:{}", line.expect("the header has a target") + 1);

    let errors = PROGRAMS.map(|(name, command, percent)| {
        let (program, arguments) = command.split_once(' ').expect("each has arguments");
        let trial = Trial { scratch: &scratch, line: &line, percent };
        let [real, ours, cozs] =
            trial.compare(effort, &|| scratch.command(program).words(arguments));
        table::judged(
            format!("{name}, {percent}% faster: our error"),
            format!("really {real:.1}%; we predict {ours:.1}%, Coz {cozs:.1}%"),
            (ours - real).abs(),
            " points",
            Target::AtMost(TOLERANCE),
        );
        [ours - real, cozs - real].map(f64::abs)
    });
    let mean = |tool: usize| errors.iter().map(|it| it[tool]).sum::<f64>() / errors.len() as f64;
    table::judged(
        "Mean error, to Coz's",
        format!("{:.1} and {:.1} points", mean(0), mean(1)),
        mean(0) / mean(1),
        "x",
        Target::AtMost(1.0),
    );
    end_to_end(effort);
}

/// The gains as the command prints them, for a program whose times are known by construction.
fn end_to_end(effort: Effort) {
    const GAINS: [(&str, [f64; 3]); 2] = [("longer", [10.0, 20.0, 20.0]), ("shorter", [0.0; 3])];
    let scratch = Scratch::new();
    scratch.compile(COMPILER, repository().join("bench/programs/cpu_clock.c"), "app");
    let [runs, rounds] = effort.pick([2, 1], [3, 10]);
    let words = format!("-m func -e -n {runs} -s 0 10 20 30 -F longer shorter -- ./app {rounds}");
    let said = scratch.ours("causal").words(&words).succeed().stderr;
    for (function, real) in GAINS {
        let mut lines = said.lines().skip_while(|line| !line.ends_with(&format!("  {function}")));
        let points = lines.nth(1).expect("the ranking has the function").split("%: ").skip(1);
        let gains = points.map(|text| text.split(' ').next()?.parse::<f64>().ok());
        let gains: Vec<_> = gains.collect::<Option<_>>().expect("each speed-up has a gain");
        assert_eq!(gains.len(), real.len(), "{said}");
        table::judged(
            format!("End to end, the {function} thread 10%, 20% and 30% faster: our largest error"),
            format!("really {real:?}; we print {gains:?}"),
            gains.iter().zip(real).map(|(ours, real)| (ours - real).abs()).fold(0.0, f64::max),
            " points",
            Target::AtMost(TOLERANCE),
        );
    }
}

struct Trial<'a> {
    scratch: &'a Scratch,
    line: &'a str,
    percent: u32,
}

impl Trial<'_> {
    /// The speed-up of the program in percent: as it is, as we predict it, and as Coz does.
    fn compare(&self, effort: Effort, program: &dyn Fn() -> Command) -> [f64; 3] {
        let Self { scratch, line, percent } = *self;
        let lasting = |seconds: f64| program().env("SECONDS", seconds.to_string());
        scratch.remove_outputs();
        scratch.write("theirs.coz", "");
        let (rounds, mut real) = (effort.pick(1, 3), 0.0);
        for _ in 0..rounds {
            let changed = lasting(effort.pick(0.0, 1.6)).env("FASTER", percent.to_string());
            real += changed.succeed().stderr.trim().parse::<f64>().expect("a number");

            let flags = format!("-m line -B MAIN;slow -S {line}$ -s 0,{percent} --");
            lasting(effort.pick(1.0, 2.6)).under(binary("rocprof-sys-causal"), &flags).succeed();

            // Coz takes one fixed speed-up a run, and its experiments last half a second.
            for speedup in [0, percent] {
                let flags = format!(
                    "-b MAIN -b %slow.so -o theirs.coz --fixed-line {line} --fixed-speedup {speedup}"
                );
                let command = lasting(effort.pick(0.6, 1.2));
                command.under("/usr/bin/env", &format!("coz run {flags} ---")).succeed();
            }
        }
        let files = [scratch.find_one(r"experiments\.coz"), scratch.path("theirs.coz")];
        let [ours, cozs] = files.map(|file| prediction(&scratch.read(file)));
        [real / f64::from(rounds), ours, cozs]
    }
}

/// From a `.coz` file with one target, and one speed-up beside the baseline.
fn prediction(text: &str) -> f64 {
    let number = |line: &str, key: &str| -> f64 {
        let value = line.split('\t').find_map(|field| field.strip_prefix(key));
        value.and_then(|value| value.parse().ok()).expect("the line has this number")
    };
    let is_other_point = |line: &&str| line.contains("-point\t") && !line.contains("name=item\t");
    let lines: Vec<_> = text.lines().filter(|line| !is_other_point(line)).collect();
    let (mut times, mut visits) = ([0.0; 2], [0.0; 2]);
    // The last experiment of a run is left out, because Coz's goes on after the program has ended.
    for window in lines.windows(3) {
        if [window[0], window[2]].iter().all(|line| line.starts_with("experiment")) {
            let is_faster = usize::from(number(window[0], "speedup=") > 0.0);
            times[is_faster] += number(window[0], "duration=");
            visits[is_faster] += number(window[1], "delta=");
        }
    }
    100.0 * (1.0 - (times[1] / visits[1]) / (times[0] / visits[0]))
}

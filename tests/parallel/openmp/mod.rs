//! OpenMP, on the real libomp and libgomp.

mod constructs;
mod loading;
mod tasks;

use rocprof_sys_harness::{Command, Finished, Scratch, Trace, binary};

use crate::outline::{commenter, outline};

/// `app` and `app.inst`, built from a file in `testdata/openmp/`.
struct Program {
    scratch: Scratch,
    source: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Rewritten,
    Launched,
}

const BOTH_WAYS: [Way; 2] = [Way::Rewritten, Way::Launched];
/// It then serves the entries of libgomp.
const ON_LIBOMP: &[(&str, &str)] = &[("LD_PRELOAD", "libomp.so.5")];

impl Program {
    fn new(compiler: &str, source: &str) -> Self {
        Self::in_folder(Scratch::new(), compiler, source)
    }

    fn in_folder(scratch: Scratch, compiler: &str, source: &str) -> Self {
        let source = format!("openmp/{source}");
        scratch.compile(compiler, &source, "app");
        scratch.instrument("-i 0", "app", "app.inst");
        Self { scratch, source }
    }

    /// Asserts that the program does what it does without us.
    fn run_with(&self, way: Way, prepare: impl Fn(Command) -> Command) -> Finished {
        let command = |program| {
            let command = self.scratch.command(program).env("OMP_WAIT_POLICY", "passive");
            prepare(command.env("ROCPROFSYS_USE_OMPT", "1"))
        };
        self.scratch.remove_outputs();
        let run = match way {
            Way::Rewritten => command("./app.inst").run(),
            Way::Launched => {
                command("./app").under(binary("rocprof-sys-run"), "--mode trace --").run()
            }
        };
        run.assert_same_behaviour(&command("./app").succeed());
        assert!(!run.stderr.contains("Unbalanced"), "{run}");
        run
    }

    fn run(&self, way: Way, variables: &[(&str, &str)]) -> Finished {
        self.run_with(way, |command| command.envs(variables.iter().copied()))
    }

    fn outline(&self, functions: &[&str]) -> Vec<String> {
        let trace = self.scratch.trace();
        assert_eq!(unfinished(&trace), 0);
        outline(&trace, "ompt", functions, &self.source)
    }

    /// The slices of each construct, whatever their parents.
    fn counts(&self) -> Vec<String> {
        let (trace, with_comments) = (self.scratch.trace(), commenter(&self.source));
        assert_eq!(unfinished(&trace), 0);
        let counts =
            trace.slices_by_name().into_iter().filter(|(name, _)| name.starts_with("omp "));
        let mut lines: Vec<_> =
            counts.map(|(name, count)| format!("{} = {count}", with_comments(&name))).collect();
        lines.sort();
        lines
    }
}

/// The slices of OpenMP that did not end by themselves, or are in pieces.
fn unfinished(trace: &Trace) -> i64 {
    trace.integer(
        "select count(*) from slice
         where category = 'ompt' and extract_arg(arg_set_id, 'debug.end') is not null",
    )
}

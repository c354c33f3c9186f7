//! Explicit tasks.

use super::{Program, Way};
use crate::outline::assert_outline;

const TASKS: &str = "
    omp parallel [team] = 1
    omp implicit task [team] = 3
    omp barrier [team] = 3
    omp task [tied] = 232
    omp task [untied] = 232
    omp taskwait [wait] = 232
    omp task [taskloop] = 5
    omp task [undeferred] = 1
    omp task [yielding] = 50";

#[test]
fn each_task_of_libomp_counts_once_however_often_it_is_resumed() {
    let program = Program::new("clang++ -O2 -g -fopenmp", "tasks.cpp");
    // An untied task of clang gives way as it starts, and at each `taskyield`.
    let own = "
        omp single [single] = 1
        omp barrier [single] = 3
        omp task resumed [untied] = 232
        omp task resumed [yielding] = 200
        omp taskloop [taskloop] = 1
        omp taskgroup wait [taskloop] = 1";
    for way in [Way::Launched, Way::Rewritten] {
        program.run(way, &[]);
        assert_outline(&program.counts(), &[TASKS, own].concat());
    }
    let mut lines = program.outline(&["fibonacci", "fail"]);
    lines.retain(|line| line.contains("> f"));
    let parents = "
        omp single [single] > fibonacci = 1
        omp task [tied] > fibonacci = 232
        omp task resumed [untied] > fibonacci = 232
        omp task [undeferred] > fail = 1";
    assert_outline(&lines, parents);
}

#[test]
fn each_task_of_libgomp_holds_its_calls() {
    let program = Program::new("g++ -O2 -g -fopenmp", "tasks.cpp");
    for way in [Way::Launched, Way::Rewritten] {
        program.run(way, &[]);
        let mut counts = program.counts();
        counts.retain(|line| !line.starts_with("omp taskgroup"));
        assert_outline(&counts, TASKS);
    }
    let mut lines = program.outline(&["fibonacci", "fail"]);
    lines.retain(|line| line.contains("> f"));
    let parents = "
        omp implicit task [team] > fibonacci = 1
        omp task [tied] > fibonacci = 232
        omp task [untied] > fibonacci = 232
        omp task [undeferred] > fail = 1";
    assert_outline(&lines, parents);
}

#[test]
fn task_constructs_past_the_limit_still_run_and_are_told_of() {
    let program = Program::new("gcc -O0 -g -fopenmp", "many_tasks.c");
    let run = program.run(Way::Launched, &[]);
    assert_eq!(run.stderr.matches("has run over 1024 different ones").count(), 1, "{run}");
    assert_outline(&program.counts(), "omp task [many_tasks.c:10] = 2048");
}

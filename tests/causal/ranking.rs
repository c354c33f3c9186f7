//! The statistics, on experiments whose gains are known.

use rocprof_sys_harness::{Scratch, read_with_coz};
use rocprof_sys_recording::causal::{PointKind, Progress};

use crate::generated::{Generated, MS, ranking};

/// Exports the runs, and gives their ranking.
fn ranked(runs: &[Generated], shares: &[(&str, u64)]) -> (Scratch, Vec<String>) {
    let scratch = Scratch::new();
    runs.iter().for_each(|run| _ = run.save(&scratch, "out", shares));
    scratch.ours("report").arg("out").succeed();
    let lines = ranking(&scratch, "out");
    (scratch, lines)
}

#[test]
fn gains_and_margins_are_those_of_the_textbook_and_of_cozs_viewer() {
    let mut run = Generated::new(0);
    run.add_all("off\tpath", 0, &[1000; 3]).add_all("off\tpath", 50, &[1000; 3]);
    run.add_all("lock", 0, &[1000; 3]).add_all("lock", 50, &[1100; 3]);
    run.add_all("solve", 0, &[1000; 3]).add_all("solve", 50, &[740, 750, 760]);
    // A curve that levels off: (0.2 * 0.2 + 0.4 * 0.2) / (0.2² + 0.4²) is 0.6.
    run.add_all("level", 0, &[1000; 20]).add_all("level", 20, &[800; 20]);
    run.add_all("level", 40, &[800; 20]);
    let (scratch, lines) = ranked(&[run], &[]);
    // For solve, the deviation is 10 ms, and 4.303 * 10 / √3 is 24.8 ms.
    assert_eq!(
        lines,
        [
            "Results in out/causal/experiments.json",
            "app: 78 experiments in 1 run",
            "Gain in the time between visits of 'round', in percent, with 95% confidence:",
            "per 10% speed-up verdict experiments of",
            "6.0 ± 0.5 gain 60 level",
            "at 20%: 20.0 ± 0.0, at 40%: 20.0 ± 0.0",
            "5.0 ± 0.5 gain 6 solve",
            "at 50%: 25.0 ± 2.5",
            "0.0 ± 0.0 no gain 6 off\\tpath",
            "-2.0 ± 0.0 slows down 6 lock",
            "at 50%: -10.0 ± 0.0",
        ]
    );
    let mut curves = read_with_coz(&scratch.path("out/causal/experiments.coz"));
    curves.retain(|line| !line.contains("|0|"));
    assert_eq!(
        curves,
        [
            "off\\tpath|round|0.5|0.000",
            "lock|round|0.5|-0.100",
            "solve|round|0.5|0.250",
            "level|round|0.2|0.200",
            "level|round|0.4|0.200"
        ]
    );
}

#[test]
fn a_gain_within_a_phase_shrinks_by_the_share_of_that_phase() {
    let mut run = Generated::new(0);
    for phase in ["first", "second"] {
        run.add_all(phase, 0, &[1000; 10]).add_all(phase, 50, &[500; 10]);
    }
    let (_, lines) = ranked(&[run], &[("first", 25), ("second", 75)]);
    // 10,000 samples are known to within 2%, and 30,000 to within 1.1%.
    assert_eq!(
        lines[4..],
        [
            "7.5 ± 0.1 gain 20 second",
            "at 50%: 37.5 ± 0.4, active in 75% of the run",
            "2.5 ± 0.0 gain 20 first",
            "at 50%: 12.5 ± 0.2, active in 25% of the run",
        ]
    );
}

#[test]
fn an_experiment_without_a_visit_counts_with_its_time() {
    let mut run = Generated::new(0);
    run.add_all("solve", 0, &[1000; 4]).add_all("solve", 50, &[500; 4]);
    run.add("solve", 50, 500).points[0].visits = 0;
    run.add("solve", 50, 500).points.clear();
    let (scratch, _) = ranked(&[run], &[]);
    // 3,000 ms for 40 visits, against 4,000 ms.
    assert!(ranking(&scratch, "out")[4].starts_with("5.0 ± "));
}

#[test]
fn latency_follows_littles_law() {
    let mut run = Generated::new(0);
    for (speedup, in_flight) in [(0, 4), (50, 3)].repeat(3) {
        let (name, kind) = ("timed".into(), PointKind::Latency);
        let timed = Progress {
            name,
            kind,
            visits: 20,
            arrivals: 20,
            in_flight: 1,
            in_flight_ns: in_flight * 1000 * MS,
        };
        let counted =
            Progress { name: "counted".into(), in_flight, in_flight_ns: 0, ..timed.clone() };
        run.add("serve", speedup, 1000).points = vec![timed, counted];
    }
    let (scratch, lines) = ranked(&[run], &[]);
    for (chart, point) in lines[2..].chunks(4).zip(["counted", "timed"]) {
        assert!(chart[0].starts_with(&format!("Gain in the latency of '{point}'")), "{lines:#?}");
        assert_eq!(chart[2..], ["5.0 ± 0.0 gain 6 serve", "at 50%: 25.0 ± 0.0"]);
    }
    assert_eq!(lines.len(), 10);
    // The viewer draws a shorter latency downwards.
    let curves = read_with_coz(&scratch.path("out/causal/experiments.coz"));
    assert!(curves.contains(&"serve|counted|0.5|-0.250".to_owned()), "{curves:?}");
}

#[test]
fn whole_runs_share_their_baselines_and_those_of_an_earlier_build_are_left_out() {
    let plan = [[("f", 0, 5000)], [("f", 0, 1000)], [("f", 0, 1000)], [("g", 0, 1000)]];
    let plan = plan.into_iter().flatten().chain([("f", 20, 800), ("g", 20, 950)].repeat(3));
    let runs = Vec::from_iter(plan.zip(0..).map(|((function, speedup, duration), hour)| {
        let mut run = Generated::new(hour);
        run.build_id = if hour == 0 { "old" } else { "new" };
        run.add(function, speedup, duration).is_end_to_end = true;
        run
    }));
    assert_eq!(
        ranked(&runs, &[("f", 10)]).1[1..],
        [
            "Left out, for the program has been built again: 1 run.",
            "app: 9 experiments in 9 runs",
            "Gain in the time of the whole run, in percent, with 95% confidence:",
            "per 10% speed-up verdict experiments of",
            "10.0 ± 0.0 gain 6 f",
            "at 20%: 20.0 ± 0.0",
            "2.5 ± 0.0 gain 6 g",
            "at 20%: 5.0 ± 0.0",
        ]
    );
}

#[test]
fn too_few_data_are_called_so_with_a_remedy() {
    for (baselines, sped_up, expected) in [
        (&[][..], &[][..], "no sample fell into the scope. Widen it"),
        (&[], &[500; 9], "for f: each needs 3 experiments with a speed-up and 3 without. Add 0 to"),
        (&[1000; 9], &[], "Add others than 0"),
        (&[1000; 9], &[500; 2], "Add runs (-n)"),
        // 4.303 * 100 / √3 / 500 is 0.497, which is 4.97 times the margin that is good enough.
        (&[1000; 3], &[800, 900, 1000], "to be sure of f: ± 1.0 takes about 25 times as many"),
    ] {
        let mut run = Generated::new(0);
        run.add_all("f", 0, baselines).add_all("f", 50, sped_up);
        let (_, lines) = ranked(&[run], &[]);
        let last = lines.last().unwrap();
        assert!(last.starts_with("Too few data") && last.contains(expected), "{lines:#?}");
        assert!(!lines.iter().any(|line| line.contains(" gain ")), "{lines:#?}");
    }
}

#[test]
fn a_target_that_was_sped_up_under_two_scopes_is_named() {
    let runs = [("", ["f", "g"]), ("f|h", ["f", "h"])].into_iter().zip(0..);
    let runs = Vec::from_iter(runs.map(|((scope, targets), hour)| {
        let mut run = Generated::new(hour);
        if !scope.is_empty() {
            run.process.set("CAUSAL_FUNCTION_SCOPE", scope);
        }
        targets.into_iter().for_each(|target| _ = run.add(target, 50, 900));
        run
    }));
    let (_, lines) = ranked(&runs, &[]);
    assert!(
        lines[2].contains("different scopes are ranked together for f, although"),
        "{lines:#?}"
    );
}

//! The flame graph and the table of functions.

use rocprof_sys_harness::Scratch;

use crate::{MS, alone, browse, export};

#[test]
fn values_zoom_search_and_sorting() {
    let (scratch, mut process) = (Scratch::new(), alone());
    process.enter("main").pass(50 * MS).enter("solve").pass(100 * MS);
    (0..4).for_each(|_| _ = process.call("kernel", 100 * MS));
    process.enter("solve").call("kernel", 100 * MS).leave().leave();
    process.call("read_input", 350 * MS).leave();
    export(&process, &scratch);
    let kernel = ["kernel", "total 400 ms, 40.0% of all", "self 400 ms, 4 calls", "app.c:16"];
    browse(
        scratch.path("out/report.html"),
        &[
            ("read h2", &["Flame graph", "Functions"]),
            ("read h1, header code, dd", &["app", "./app", "1.00 s", "1", "9"]),
            ("hover 0.3,73 #flame canvas", &kernel),
            ("hover 0.65,73 #flame canvas", &[]),
            (
                "hover 0.65,52 #flame canvas",
                &["read_input", "total 350 ms, 35.0% of all", "self 350 ms, 1 call", "app.c:20"],
            ),
            // Of the whole width of `solve`, its kernels have two thirds.
            ("click 0.3,52 #flame canvas", &[]),
            ("hover 0.65,73 #flame canvas", &kernel),
            ("hover 0.9,73 #flame canvas", &[]),
            ("press text=Reset zoom", &[]),
            ("hover 0.65,73 #flame canvas", &[]),
            // The inner call is in the time of the outer.
            ("type SOLVE #flame input", &[]),
            ("read #flame .status", &["2 paths, 600 ms, 60.0% of all"]),
            ("color 0.5,52 #flame canvas", &["181,35,156"]),
            ("color 0.9,52 #flame canvas", &["225,228,234"]),
            ("dark", &[]),
            ("color 0.5,52 #flame canvas", &["245,138,226"]),
            (
                "read #functions tr",
                &[
                    "Function | Self | Share | Total | Calls | Source",
                    "kernel | 500 ms | 50.0% | 500 ms | 5 | app.c:16",
                    "read_input | 350 ms | 35.0% | 350 ms | 1 | app.c:20",
                    "solve | 100 ms | 10.0% | 600 ms | 2 | app.c:15",
                    "main | 50.0 ms | 5.0% | 1.00 s | 1 | app.c:14",
                ],
            ),
            ("press th >> text=Total", &[]),
            ("read td.name", &["main", "solve", "kernel", "read_input"]),
            ("press th >> text=Total", &[]),
            ("read td.name", &["read_input", "kernel", "solve", "main"]),
            ("press th >> text=Function", &[]),
            ("read td.name", &["kernel", "main", "read_input", "solve"]),
        ],
    );
}

#[test]
fn names_stay_text_and_notes_are_shown() {
    const NAMES: [&str; 5] = [
        "</script><b class=made>bold</b>",
        "<!--<script>",
        "vector<int>::operator&amp;",
        "=SUM(A1:A9)",
        "`${1}` \"\\u003c\" \u{2028} é",
    ];
    let (scratch, mut process) = (Scratch::new(), alone());
    process.process.command_line.push(NAMES[0].into());
    NAMES.iter().zip((1..=5).rev()).for_each(|(name, ms)| _ = process.call(name, ms * MS));
    process.set("INSTRUMENTATION_INTERVAL", "10");
    let said = export(&process, &scratch);
    let note = said.lines().next().unwrap().strip_prefix("[rocprof-sys] ").unwrap();
    assert!(note.contains("INSTRUMENTATION_INTERVAL"), "{said}");
    browse(
        scratch.path("out/report.html"),
        &[
            ("read td.name", &NAMES),
            ("read header code", &[&format!("./app {}", NAMES[0])]),
            (
                "hover 0.1,31 #flame canvas",
                &[NAMES[0], "total 5.00 ms, 33.3% of all", "self 5.00 ms, 1 call", "app.c:41"],
            ),
            ("count .made", &["0"]),
            ("read .notes li", &[note]),
        ],
    );
}

#[test]
fn past_the_limit_the_shortest_paths_go_and_the_table_stays_exact() {
    let (scratch, mut process) = (Scratch::new(), alone());
    let names = Vec::from_iter((0..320).map(|number| format!("f{number}")));
    for outer in &names {
        process.enter(outer);
        names.iter().zip(1..).for_each(|(inner, ns)| _ = process.call(inner, 1000 * ns));
        process.leave();
    }
    (0..2000).for_each(|_| _ = process.enter("deep"));
    process.pass(20_000 * MS);
    (0..2000).for_each(|_| _ = process.leave());
    process.set("TRACE", "off").set("MAX_CALL_PATHS", "10");
    export(&process, &scratch);
    browse(
        scratch.path("out/report.html"),
        &[
            (
                "read .notes li",
                &[
                    "The flame graph of the calls has the longest 100,000 of 104,720 paths. The others are in the time of their callers, and in the table.",
                ],
            ),
            ("type f319 #flame input", &[]),
            ("read #flame .status", &["321 paths, 153 ms, 0.4% of all"]),
            ("scroll 50000 .flame", &[]),
            (
                "hover 0.1,535 #flame canvas",
                &["deep", "total 20.0 s, 54.9% of all", "self 20.0 s, 1 call", "app.c:14"],
            ),
            ("count tbody tr", &["15"]),
            ("press text=Next", &[]),
            ("read #functions .status", &["16 to 30 of 321"]),
            ("type F0 #functions input", &[]),
            ("read tbody tr", &["f0 | 320 µs | 0.0% | 51.7 ms | 321 | app.c:12"]),
        ],
    );
}

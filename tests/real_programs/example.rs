//! The README's example, with its outputs read by Perfetto and by Hatchet.

use rocprof_sys_harness::{Scratch, read_with_hatchet, repository};

#[test]
fn the_example_loads_in_perfetto_and_hatchet() {
    let scratch = Scratch::new();
    scratch.compile("cc -O2 -g -pthread", repository().join("examples/heat.c"), "heat");
    // Muting depends on timing, so the hot function is left out by name.
    scratch.instrument("-i 0 -E ^conductivity$", "heat", "heat.inst");
    scratch
        .command("./heat.inst")
        .run()
        .assert_same_behaviour(&scratch.command("./heat").succeed());

    let per_thread = scratch.trace().query(
        "select count(*) from slice child join slice parent on child.parent_id = parent.id
         where child.name = 'relax_rows' and parent.name = 'simulate' group by child.track_id",
    );
    assert_eq!(per_thread.iter().map(|row| row[0].integer()).collect::<Vec<_>>(), [400, 400]);

    let rows = read_with_hatchet(&scratch.profile().file);
    let calls = |end: &[&str]| -> f64 {
        let matching = rows
            .iter()
            .filter(|row| row.path.iter().map(String::as_str).collect::<Vec<_>>().ends_with(end));
        matching.filter_map(|row| row.columns["count"].as_f64()).sum()
    };
    assert_eq!(calls(&["main", "heat_top_edge"]), 1.0);
    assert_eq!(calls(&["simulate", "relax_rows"]), 800.0);
}

//! The calls of libnuma.

use rocprof_sys_harness::{Scratch, Trace};

/// Those that libnuma makes of itself, such as `mbind`, are not among them.
const CALLS: [(&str, u64); 10] = [
    ("mbind", 1),
    ("numa_alloc", 1),
    ("numa_alloc_interleaved", 1),
    ("numa_alloc_interleaved_subset", 1),
    ("numa_alloc_local", 1),
    ("numa_alloc_onnode", 1),
    ("numa_free", 5),
    ("numa_move_pages", 1),
    ("numa_realloc", 1),
    ("numa_tonode_memory", 1),
];

/// Those of the first call of `function`, by name.
fn arguments(trace: &Trace, function: &str) -> Vec<String> {
    trace.texts(&format!(
        "select substr(key, 7) || '=' || int_value from args where key glob 'debug.*' and arg_set_id =
         (select arg_set_id from slice where name = '{function}' order by ts limit 1) order by key"
    ))
}

#[test]
fn each_call_is_there_once_with_its_arguments_and_keeps_its_errno() {
    let scratch = Scratch::new();
    scratch.compile("gcc -O1 -lnuma", "threads/numa.c", "app");
    scratch.instrument("-i 0", "app", "app.inst");
    let original = scratch.command("./app").succeed();
    for command in [scratch.command("./app.inst"), scratch.ours("run").words("-- ./app")] {
        assert_eq!(command.succeed().stdout, original.stdout);
        let trace = scratch.trace();
        let rows = trace.query(
            "select name, count(*) from slice where category = 'numa' group by name order by name",
        );
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| (row[0].text(), row[1].integer() as u64))),
            CALLS
        );
        assert_eq!(
            arguments(&trace, "mbind"),
            ["flags=6", "len=2", "maxnode=5", "mode=-3", "nmask=0", "return=-1", "start=1"]
        );
        let moved = arguments(&trace, "numa_realloc");
        assert_eq!(moved[0], "new_size=8192");
        let address = moved[3].replace("return", "address");
        assert_eq!(arguments(&trace, "numa_free"), [&address, "size=8192"]);
        // The thread is stopped for the last two calls, whose values must not go to their caller.
        assert_eq!(
            trace.integer("select count(*) from args where key = 'debug.size' and int_value = 500"),
            0
        );
        scratch.remove_outputs();
    }
    scratch.command("./app.inst").env("ROCPROFSYS_DISABLE_CATEGORIES", "numa").succeed();
    assert_eq!(["allocate", "numa_free"].map(|name| scratch.profile().calls(name)), [1, 0]);
}

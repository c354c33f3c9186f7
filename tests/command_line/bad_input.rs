//! Wrong flags and files: one message, a failure status, and nothing written.

use crate::sample::{built, instrumenter};

#[test]
fn each_mistake_gets_one_line_that_names_it() {
    let scratch = built();
    scratch.write("bad.txt", "good\n\nbad(\n");
    scratch.write("wide.txt", b"\xff\xfem\0a\0i\0n\0");
    scratch.write("script", "#!/bin/sh\n");
    scratch.write("deep.xml", "<a>".repeat(100_000));
    scratch.write("deep.json", "[".repeat(100_000));
    let before = scratch.find(".*");
    assert_eq!(before.len(), 6);
    let original = std::fs::read(scratch.path("app")).unwrap();
    for (words, cause) in [
        ("-o out -I ok ( -- app", "-I '(' is not a valid regular expression: unclosed group"),
        ("-o out -MR *.c -- app", "-MR '*.c' is not a valid regular expression"),
        ("-o out -E (a{999}){9999} -- app", "-E '(a{999}){9999}' is not a valid"),
        ("-o out --exclude-file bad.txt -- app", "'bad(' (bad.txt, line 3) is not a valid"),
        ("-o out --include-file wide.txt -- app", "'wide.txt' is not UTF-8 text"),
        ("-o out --include-file absent.txt -- app", "'absent.txt' cannot be read"),
        ("-o out --load-instr deep.xml -- app", "'deep.xml' nests more than 64 deep"),
        ("-o out --load-instr deep.json -- app", "'deep.json' is not JSON"),
        ("-o out -i many -- app", "invalid value 'many' for '--min-instructions"),
        ("-o out --label lines -- app", "a similar value exists: 'line'"),
        ("-o out --simulat -- app", "a similar argument exists: '--simulate'"),
        ("-o out app", "unexpected argument 'app'; name the program after '--'"),
        ("-o out", "name the program after '--'"),
        ("-o out --env TRACE -- app", "expected NAME=VALUE"),
        ("-o out --env ROCPROFSYS_TRACE=perhaps -- app", "perhaps"),
        ("-o out --env ROCPROFSYS_TRAC=1 -- app", "did you mean ROCPROFSYS_TRACE?"),
        ("-o out -C absent.cfg -- app", "absent.cfg"),
        ("-o out -M coverage --coverage none -- app", "would record nothing"),
        ("-p 1 -- app", "-p/--pid is not supported: a running process cannot be rewritten; start"),
        ("-o out --load libhooks -- app", "--load is not supported: put the library in LD_PRELOAD"),
        ("-o out -- absent", "'absent' is not found here or in PATH"),
        ("-o out -- ./absent", "'./absent' cannot be read"),
        ("-o out -- bad.txt", "'bad.txt' is not an ELF file"),
        ("-- ./script", "'./script' is a script"),
        ("-o ./app -- app", "'./app' is the input file itself"),
        ("-o app/out -- app", "'app/out' cannot be written"),
        ("-o librocprof-sys.so.1 -- app", "is the name of the profiler's runtime"),
        ("--cache-dir app/cache -- ./app", "the cache 'app/cache' cannot be used"),
    ] {
        let finished = instrumenter(&scratch, words).run();
        assert!(!finished.succeeded() && finished.stdout.is_empty(), "{finished}");
        let [line] = finished.stderr.lines().collect::<Vec<_>>()[..] else { panic!("{finished}") };
        assert!(line.starts_with("[rocprof-sys] error: ") && line.contains(cause), "{finished}");
        assert_eq!(scratch.find(".*"), before, "{words}");
    }
    assert!(std::fs::read(scratch.path("app")).unwrap() == original);
}

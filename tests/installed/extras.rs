//! What `--install-extras` writes, read by the tools that it is for, after the tree has moved.

use rocprof_sys_harness::{Scratch, binary, testdata};

use crate::{RENAMED, bash, install};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each command, with the start of a flag and the whole of it.
const FLAGS: [(&str, &str, &str); 7] = [
    ("rocprof-sys-avail", "--install-e", "--install-extras"),
    ("rocprof-sys-causal", "--iter", "--iterations"),
    ("rocprof-sys-critical-trace", "--out", "--output"),
    ("rocprof-sys-instrument", "--with-l", "--with-libraries"),
    ("rocprof-sys-report", "--budg", "--budget"),
    ("rocprof-sys-run", "--launc", "--launcher"),
    ("rocprof-sys-sample", "--launc", "--launcher"),
];

/// An installation in `moved`, which was made in another place.
fn moved_installation() -> Scratch {
    let scratch = Scratch::new();
    install(&scratch, "first/bin", &["rocprof-sys-avail", "rocprof-sys-user"]);
    // The second time is an upgrade.
    for _ in 0..2 {
        scratch.command("first/bin/rocprof-sys-avail").words("--install-extras first").succeed();
    }
    std::fs::rename(scratch.path("first"), scratch.path("moved")).unwrap();
    scratch.write("app.c", std::fs::read(testdata("settings/regions.c")).unwrap());
    scratch
}

fn with_module(prefix: &str, script: &str) -> String {
    format!(
        ". /usr/share/modules/init/bash; module use $PWD/{prefix}/share/modulefiles
         module load rocprof-sys/{VERSION}; {script}"
    )
}

fn assert_records_regions(scratch: &Scratch, program: &str) {
    assert_eq!(scratch.ours("run").args(["--", program]).succeed().stdout, "0\n");
    assert_eq!(scratch.profile().calls("outer > step"), 3);
}

#[test]
fn a_program_builds_through_pkg_config() {
    let scratch = moved_installation();
    let build = "cc app.c $(pkg-config --cflags --libs rocprof-sys-user) -o app
                 pkg-config --modversion rocprof-sys-user";
    assert_eq!(bash(&scratch, &with_module("moved", build)).succeed().stdout.trim(), VERSION);
    assert_records_regions(&scratch, "./app");
}

#[test]
fn a_program_builds_through_cmake() {
    let scratch = moved_installation();
    let build = |wanted: &str| {
        let project = format!(
            "cmake_minimum_required(VERSION 3.11)
             project(app C)
             find_package(rocprofiler-systems {wanted})
             add_executable(app app.c)
             target_link_libraries(app rocprofiler-systems::rocprofiler-systems-user-library)
             add_executable(other app.c)
             target_link_libraries(other rocprofiler-systems::rocprofiler-systems)"
        );
        scratch.write("CMakeLists.txt", project);
        bash(&scratch, &with_module("moved", "cmake -S . -B build; cmake --build build"))
    };
    build("0.1 REQUIRED COMPONENTS user").succeed();
    assert_records_regions(&scratch, "build/app");
    for (wanted, reason) in
        [("REQUIRED COMPONENTS dl", "no component 'dl'"), ("99 REQUIRED", VERSION)]
    {
        let refused = build(wanted).run();
        assert!(!refused.succeeded() && refused.stderr.contains(reason), "{refused}");
    }
}

#[test]
fn the_module_adds_the_commands_and_their_pages_and_takes_them_away() {
    let scratch = moved_installation();
    let script =
        "command -v rocprof-sys-avail; man -w rocprof-sys-run; manpath -q | grep -o /usr/share/man
                  module unload rocprof-sys; echo $PATH";
    let moved = scratch.path("moved").display().to_string();
    assert_eq!(
        bash(&scratch, &with_module("moved", script)).succeed().stdout.replace(&moved, ""),
        "/bin/rocprof-sys-avail\n/share/man/man1/rocprof-sys-run.1\n/usr/share/man\n/usr/bin:/bin\n"
    );
}

#[test]
fn the_module_finds_commands_that_lie_outside_its_prefix() {
    let scratch = Scratch::new();
    let folder = "cargo [bin]";
    install(&scratch, folder, &["rocprof-sys-avail", "rocprof-sys-user"]);
    let avail = scratch.path(folder).join("rocprof-sys-avail");
    scratch.command(&avail).words("--install-extras local").succeed();
    let found = bash(&scratch, &with_module("local", "command -v rocprof-sys-avail")).succeed();
    assert_eq!(found.stdout.trim_end(), avail.to_str().unwrap());
}

#[test]
fn man_shows_every_flag_of_each_command() {
    let scratch = moved_installation();
    let listed = regex::Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)").unwrap();
    for (name, _, flag) in FLAGS {
        let man = scratch.tool("man").words("--warnings -M moved/share/man").arg(name);
        let page = man.env("MANWIDTH", "200").succeed();
        assert_eq!(page.stderr, "");
        assert!(page.stdout.contains(&format!("{name} - ")), "{page}");
        let help = scratch.command(binary(name)).arg("--help").succeed().stdout;
        let flags: Vec<_> = listed.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(flags.iter().any(|listed| listed == flag), "{help}");
        assert_eq!(flags.iter().find(|flag| !page.stdout.contains(*flag)), None, "{page}");
        let has_hidden_text = page.stdout.contains("Write the reports, and no binary");
        assert_eq!(has_hidden_text, name == "rocprof-sys-instrument", "{page}");
    }
}

fn completed_by_bash(scratch: &Scratch, words: &[&str]) -> String {
    let script = r#". moved/share/bash-completion/completions/$1
        function=$(complete -p $1 | sed 's/.*-F //; s/ .*//')
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        $function $1 "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo ${COMPREPLY[*]}"#;
    bash(scratch, script).arg("bash").args(words).succeed().stdout.trim().to_owned()
}

#[test]
fn a_subcommand_has_its_own_page_and_completions() {
    let scratch = moved_installation();
    assert_eq!(completed_by_bash(&scratch, &["rocprof-sys-report", "di"]), "diff");
    assert_eq!(
        completed_by_bash(&scratch, &["rocprof-sys-report", "diff", "--thres"]),
        "--threshold"
    );
    let page = scratch.tool("man").words("-M moved/share/man rocprof-sys-report-diff").succeed();
    assert!(page.stdout.contains("--threshold"), "{page}");
}

#[test]
fn a_former_name_has_the_page_and_the_completions_of_its_command() {
    let scratch = moved_installation();
    let page = |name: &str| scratch.tool("man").words("-M moved/share/man").arg(name).succeed();
    for (name, start, flag) in FLAGS {
        let former = name.replace("rocprof-sys", "omnitrace");
        if RENAMED.contains(&name.trim_start_matches("rocprof-sys-")) {
            assert_eq!(page(&former).stdout, page(name).stdout);
            assert_eq!(completed_by_bash(&scratch, &[&former, start]), flag);
        } else {
            assert!(scratch.find(&format!("_?{former}.*")).is_empty());
        }
    }
}

#[test]
fn shells_complete_the_flags_of_each_command() {
    let scratch = moved_installation();
    for (name, start, flag) in FLAGS.into_iter().chain([("omnitrace-run", "--launc", "--launcher")])
    {
        assert_eq!(completed_by_bash(&scratch, &[name, start]), flag);

        let script = format!(
            "source moved/share/fish/vendor_completions.d/{name}.fish; complete -C '{name} {start}'"
        );
        let fish = scratch.tool("fish").args(["--no-config", "-c", &script]);
        let offered = fish.env("HOME", scratch.root()).succeed().stdout;
        assert!(offered.starts_with(&format!("{flag}\t")), "{offered}");

        // zsh completes only at a terminal, so this shows what the script hands to its completer.
        let script = format!(
            "fpath=(moved/share/zsh/site-functions $fpath); autoload _{name}
             _arguments() {{ print -rl -- $@ }}; _{name}"
        );
        let handed = scratch.tool("zsh").args(["-fc", &script]).succeed().stdout;
        assert!(
            handed.lines().any(|line| line.trim_start_matches('*').starts_with(flag)),
            "{handed}"
        );
    }
}

//! `scripts/package`, and what it makes.

use rocprof_sys_harness::{Command, Scratch, binary, repository, test_tool};

use crate::{RENAMED, assert_main_job_runs, bash};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn package(scratch: &Scratch, glibc: &str) -> Command {
    let script = scratch.tool("bash").arg(repository().join("scripts/package"));
    let built = binary("rocprof-sys-run").with_file_name("");
    script.args(["--output", "packages", "--glibc", glibc, "--from"]).arg(built)
}

fn this_glibc(scratch: &Scratch) -> String {
    let answer = scratch.tool("getconf").arg("GNU_LIBC_VERSION").succeed().stdout;
    answer.trim().trim_start_matches("glibc ").to_owned()
}

/// One test, because packing is the slow part.
#[test]
fn the_tarball_and_the_wheel_work_wherever_they_are_put() {
    let scratch = Scratch::new();
    let glibc = this_glibc(&scratch);
    let made = package(&scratch, &glibc).succeed().stdout;
    let tarball = format!("packages/rocprof-sys-{VERSION}-x86_64-linux.tar.gz");
    let platform = format!("manylinux_{}_x86_64", glibc.replace('.', "_"));
    let wheel = format!("packages/rocprof_sys-{VERSION}-py3-none-{platform}.whl");
    assert_eq!(made, format!("{tarball}\n{wheel}\n"));

    bash(&scratch, &format!("tar xf {tarball}; mv rocprof-sys-{VERSION} 'from tar'")).succeed();
    // Unlike pip, this checks the hashes.
    scratch.command("/usr/bin/python3").words("-m wheel unpack").arg(&wheel).succeed();
    let pip = "-m pip install --no-index --no-cache-dir --disable-pip-version-check --prefix pip";
    scratch.tool(test_tool("python/bin/python")).words(pip).arg(&wheel).succeed();

    for part in ["bin", "include", "lib/cmake", "lib/pkgconfig", "share"] {
        scratch
            .tool("diff")
            .args(["-r", &format!("from tar/{part}"), &format!("pip/{part}")])
            .succeed();
    }
    let licences = scratch.read("pip/share/doc/rocprof-sys/THIRD-PARTY-LICENSES");
    assert!(licences.contains("======== gimli v") && licences.contains("Permission is hereby"));
    assert!(scratch.path("pip/share/doc/rocprof-sys/examples/heat.c").is_file());
    let module_file = scratch.read(format!("pip/share/modulefiles/rocprof-sys/{VERSION}"));
    assert!(module_file.contains("prepend-path PATH $root/bin\n"), "{module_file}");

    for (prefix, family) in [("from tar", "rocprof-sys"), ("pip", "omnitrace")] {
        let bin = scratch.path(prefix).join("bin");
        assert!(bin.join("librocprof-sys.so.1").is_file());
        assert_main_job_runs(&bin, family);
        for name in RENAMED {
            let command = scratch.command(bin.join(format!("{family}-{name}")));
            let version = command.arg("--version").succeed().stdout;
            assert_eq!(version, format!("rocprof-sys-{name} {VERSION}\n"));
        }
    }
}

#[test]
fn binaries_that_need_a_newer_glibc_are_not_packed() {
    let scratch = Scratch::new();
    let refused = package(&scratch, "2.12").run();
    let reason = "rocprof-sys-run would not load on glibc 2.12: it needs GLIBC_2.14, for memcpy";
    assert!(!refused.succeeded() && refused.stderr.contains(reason), "{refused}");
    assert_eq!(scratch.path("packages").read_dir().unwrap().count(), 0);
}

#[test]
fn the_check_of_symbols_names_each_kind_of_obstacle() {
    let scratch = Scratch::new();
    let check = |call: &str, flags: &str, glibc: &str| {
        let source = scratch.write("f.c", format!("int {call}(); int f() {{ return {call}(); }}"));
        scratch.compile(&format!("gcc -shared -fPIC {flags}"), source, "f.so");
        let script = repository().join("packaging/check-symbols");
        let checked = scratch.tool("bash").arg(script).args([glibc, "f.so"]).run();
        assert_eq!(checked.succeeded(), checked.stderr.is_empty(), "{checked}");
        checked.stderr.replace(&format!("f.so would not load on glibc {glibc}: it needs "), "")
    };
    assert_eq!(check("statx", "", "2.28"), "");
    assert_eq!(check("statx", "", "2.27"), "GLIBC_2.28, for statx\n");
    assert_eq!(check("statx", "", "2.9"), "GLIBC_2.28, for statx\n");
    assert_eq!(check("absent", "", "2.28"), "the symbol absent, which no library defines\n");
    assert_eq!(check("getpid", "-Wl,-rpath,/build", "2.28"), "the search path [/build]\n");
    let needs_numa = "-Wl,--no-as-needed -lnuma";
    assert_eq!(check("getpid", needs_numa, "2.28"), "the library [libnuma.so.1]\n");
}

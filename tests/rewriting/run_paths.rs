//! A rewritten file loads the libraries that the original did. Each library adds its own value to
//! the exit status, which tells which copies were loaded.

use std::os::unix::fs::symlink;

use rocprof_sys_harness::{Scratch, Status};

const RPATH: &str = "-Wl,--disable-new-dtags,-rpath";
const RUNPATH: &str = "-Wl,--enable-new-dtags,-rpath";

fn library(scratch: &Scratch, folder: &str, name: &str, value: u8, flags: &str) {
    let build = format!("gcc -shared -fPIC -DNAME={name} -DVALUE={value} {flags}");
    scratch.compile(&build, "files/layer.c", &format!("{folder}/lib{name}.so"));
}

fn program(scratch: &Scratch, path: &str, flags: &str) {
    let build = format!("gcc -DNAME=main -DNEXT=a -DVALUE=0 -Wl,-rpath-link,lib {flags}");
    scratch.compile(&build, "files/layer.c", path);
}

#[track_caller]
fn assert_sum(scratch: &Scratch, program: &str, library_path: Option<&str>, sum: i32) {
    let folders = library_path.map(|folder| ("LD_LIBRARY_PATH", scratch.path(folder)));
    let finished = scratch.command(program).envs(folders).run();
    assert_eq!(finished.status, Status::Exited(sum), "{finished}");
}

#[test]
fn origin_still_means_the_inputs_folder() {
    let scratch = Scratch::new();
    library(&scratch, "lib", "a", 1, "");
    library(&scratch, "elsewhere/lib", "a", 2, "");
    for tag in [RPATH, RUNPATH] {
        program(&scratch, "bin/app", &format!("-Llib -la {tag},$ORIGIN/../lib"));
        scratch.instrument("-i 0", "bin/app", "elsewhere/bin/app");
        assert_sum(&scratch, "elsewhere/bin/app", None, 1);
    }
    symlink("../../bin/app", scratch.path("elsewhere/bin/link")).unwrap();
    scratch.instrument("-i 0", "elsewhere/bin/link", "elsewhere/bin/app");
    assert_sum(&scratch, "elsewhere/bin/app", None, 1);
}

#[test]
fn origin_in_a_librarys_name_still_means_the_inputs_folder() {
    let scratch = Scratch::new();
    library(&scratch, "lib", "a", 1, "-Wl,-soname,$ORIGIN/lib/liba.so");
    program(&scratch, "app", "-Llib -la");
    scratch.instrument("-i 0", "app", "elsewhere/app");
    assert_sum(&scratch, "elsewhere/app", None, 1);
}

#[test]
fn an_output_beside_its_input_can_be_moved_with_it() {
    let scratch = Scratch::new();
    library(&scratch, "old/lib", "a", 1, "");
    program(&scratch, "old/app", &format!("-Lold/lib -la {RUNPATH},$ORIGIN/lib"));
    scratch.instrument("-i 0", "old/app", "old/app.inst");
    std::fs::rename(scratch.path("old"), scratch.path("new")).unwrap();
    assert_sum(&scratch, "new/app.inst", None, 1);
}

#[test]
fn ld_library_path_keeps_its_rank() {
    let scratch = Scratch::new();
    library(&scratch, "lib", "a", 1, "");
    library(&scratch, "override", "a", 2, "");
    for (run_path, sum) in
        [(format!("{RPATH},$ORIGIN"), 1), (format!("{RUNPATH},$ORIGIN"), 2), (String::new(), 2)]
    {
        program(&scratch, "lib/app", &format!("-Llib -la {run_path}"));
        assert_sum(&scratch, "lib/app", Some("override"), sum);
        scratch.instrument("-i 0", "lib/app", "lib/app.inst");
        assert_sum(&scratch, "lib/app.inst", Some("override"), sum);
    }
}

#[test]
fn a_rewritten_library_still_inherits_the_programs_rpath() {
    let scratch = Scratch::new();
    library(&scratch, "lib", "b", 10, "");
    library(&scratch, "plain", "a", 1, "-DNEXT=b -Llib -lb");
    scratch.instrument("-i 0", "plain/liba.so", "rewritten/liba.so");
    program(&scratch, "app", &format!("-Lplain -la {RPATH},$ORIGIN/rewritten:$ORIGIN/lib"));
    assert_sum(&scratch, "./app", None, 11);
    assert_eq!(scratch.profile().calls("a"), 1);
}

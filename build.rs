//! Links the binary targets `rocprof-sys-runtime` and `rocprof-sys-user` as shared libraries.
//!
//! `cargo install` installs only binaries, so the libraries pose as such. The commands find them
//! beside their own executable and copy them under their library names.

use std::path::Path;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let runtime_arguments = [
        // Patched GOT slots and signal handlers point into the runtime, so it is never unloaded.
        "-Wl,-z,nodelete",
        // Lazy binding would enter the dynamic linker from inside a probe.
        "-Wl,-z,now",
    ];
    link_as_library("runtime", "librocprof-sys.so.1", "runtime/exports.map", &runtime_arguments);
    link_as_library("user", "librocprof-sys-user.so.1", "cli/user.map", &[]);
}

fn link_as_library(target: &str, soname: &str, exports: &str, more_arguments: &[&str]) {
    println!("cargo:rerun-if-changed={exports}");
    let exports = Path::new(env!("CARGO_MANIFEST_DIR")).join(exports);
    let soname = format!("-Wl,-soname,{soname}");
    let version_script = format!("--version-script={}", exports.display());
    // A private unwinder: the program gains no dependency on libgcc_s, and starts sooner.
    let unwinder = "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive";
    // Not `-Wl,` for the script, which would split its path at commas.
    let arguments = ["-shared", "-nostartfiles", &soname, "-Xlinker", &version_script, unwinder];
    for argument in arguments.iter().chain(more_arguments) {
        println!("cargo:rustc-link-arg-bin=rocprof-sys-{target}={argument}");
    }
}

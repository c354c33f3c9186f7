//! Links the binary target `rocprof-sys-runtime` as a shared library.
//!
//! `cargo install` installs only binaries, so the runtime poses as one. The commands find it beside
//! their own executable and copy it under its library name.

use std::path::Path;

fn main() {
    let exports = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/exports.map");
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-changed=runtime/exports.map");

    let version_script = format!("--version-script={}", exports.display());
    let arguments = [
        "-shared",
        "-nostartfiles",
        "-Wl,-soname,librocprof-sys.so.1",
        // Not `-Wl,`, which would split a path at its commas.
        "-Xlinker",
        &version_script,
        // Patched GOT slots and signal handlers point into the runtime, so it is never unloaded.
        "-Wl,-z,nodelete",
        // Lazy binding would enter the dynamic linker from inside a probe.
        "-Wl,-z,now",
        // A private unwinder: the program gains no dependency on libgcc_s, and starts sooner.
        "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive",
    ];
    for argument in arguments {
        println!("cargo:rustc-link-arg-bin=rocprof-sys-runtime={argument}");
    }
}

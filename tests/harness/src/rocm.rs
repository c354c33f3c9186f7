//! Builds the double of ROCm, which `testdata/gpu/rocm/double.h` describes.

use std::path::PathBuf;

use crate::{Command, Scratch, testdata};

/// The double's libraries, in the folder `rocm` of a scratch folder.
pub struct RocmDouble<'a> {
    scratch: &'a Scratch,
}

impl<'a> RocmDouble<'a> {
    /// The SDK's file.
    pub const SDK: &'static str = "rocm/librocprofiler-sdk.so.1";
    /// The flags for a program beside that folder.
    pub const LINK: &'static str = "-pthread -Lrocm -lamdhip64 -Wl,-rpath,$ORIGIN/rocm";

    /// With the SDK in version 1.0.
    pub fn new(scratch: &'a Scratch) -> Self {
        Self::with_flags(scratch, "-DSDK_VERSION=10000")
    }

    /// With the compiler's `flags` for the SDK and the run-time libraries.
    pub fn with_flags(scratch: &'a Scratch, flags: &str) -> Self {
        let double = Self { scratch };
        double.library(&["register.c"], "", "rocm/librocprofiler-register.so");
        double.library(&["spawn.c"], "", "rocm/libspawn.so");
        let register = format!("{flags} -lrocprofiler-register");
        double.library(&["libraries.c"], &register, "rocm/libamdhip64.so");
        let parts =
            ["sdk_tools.c", "sdk_callbacks.c", "sdk_buffer.c", "sdk_work.c", "sdk_agents.c"];
        double.library(&parts, &format!("{flags} -lspawn"), Self::SDK);
        double
    }

    /// Builds another library from files of the double, which may link to those in its own folder.
    pub fn library(&self, sources: &[&str], flags: &str, output: &str) {
        self.scratch.write(output, "");
        let name = output.rsplit('/').next().unwrap_or(output);
        (self.scratch.tool("gcc").args(sources.iter().map(Self::source)))
            .words(&format!("-O1 -shared -fPIC -pthread -Lrocm -Wl,-rpath,$ORIGIN,-soname,{name}"))
            .words(flags)
            .args(["-o", output])
            .succeed();
    }

    /// Builds `app.c` as `app`, and rewrites all its functions as `app.inst`.
    pub fn app(&self, flags: &str) {
        self.scratch.compile(
            &format!("gcc -O1 {flags} {}", Self::LINK),
            Self::source("app.c"),
            "app",
        );
        self.scratch.instrument("-i 0", "app", "app.inst");
    }

    /// The path of a file of the double.
    pub fn source(name: impl AsRef<str>) -> PathBuf {
        testdata("gpu/rocm").join(name.as_ref())
    }

    /// The same command on a machine that seems to have the driver, which the SDK needs for migrations
    /// of pages, and before version 1 for anything.
    pub fn with_driver(command: Command) -> Command {
        command.under(Self::source("with_driver.sh"), "").under("/usr/bin/unshare", "-Urm")
    }
}

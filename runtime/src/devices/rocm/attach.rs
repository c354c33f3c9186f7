//! How the runtime comes to be a tool of the SDK.
//!
//! The usual way is to export `rocprofiler_configure`. But where rocprofiler-register finds that symbol
//! and no SDK, it aborts the process. So the runtime waits for the first library to register, loads the
//! SDK itself, and passes on the tables that rocprofiler-register has found no tool for.

use std::ffi::{OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rocprof_sys_rocm::abi::{NO_TOOLS, REGISTERED};
use rocprof_sys_rocm::{Error, Sdk};
use rocprof_sys_settings::{Domain, Settings};

use super::{SDK, exit_handlers, give_up, tool, unseen};
use crate::hooks::before;
use crate::hooks::got::Hook;
use crate::image::Image;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::wrappers::forward::{Wrapper, wrappers};
use crate::{local, names};

const REGISTER: &str = "librocprofiler-register";
const HIP: &str = "libamdhip64";
/// The SDK sets it for a tool like us. A child that inherited it would load the SDK, or abort.
const FORCE_LOAD: &str = "ROCPROFILER_REGISTER_FORCE_LOAD";
const ENABLED: &str = "ROCPROFILER_REGISTER_ENABLED";
const WHAT: &str = "ROCm";

static IS_TOOL: AtomicBool = AtomicBool::new(false);
/// The name of the library of each registration so far.
static REGISTRATIONS: Roll<Vec<u8>> = Roll::new();

// The call itself is not recorded, so its category has no effect.
wrappers! { REGISTRATION in HOST:
    rocprofiler_register_library_api_table(name, import, version, tables, count, id) => register,
}

// Whatever runs a kernel calls one of these. A program may be linked to HIP and never use it.
before! { FIRST_USES:
    c"__hipRegisterFatBinary" => tell_of_old_hip,
    c"hipInit" => tell_of_old_hip,
    c"hipModuleLoad" => tell_of_old_hip,
    c"hipModuleLoadData" => tell_of_old_hip,
}

/// Without ROCm, there are none.
pub(crate) fn hooks(settings: &Settings, images: &[Image]) -> &'static [Hook] {
    let has = |library| images.iter().any(|image| image.is_library(library));
    // ROCTx alone does not need the SDK.
    let needs_sdk =
        |&domain: &Domain| domain != Domain::MarkerApi && tool::traces(settings, domain);
    match Domain::ALL.iter().any(needs_sdk) {
        true if has(REGISTER) => REGISTRATION,
        true if has(HIP) => FIRST_USES,
        _ => &[],
    }
}

fn path_of(image: &Image) -> &Path {
    Path::new(OsStr::from_bytes(image.name.to_bytes()))
}

/// Asked before each library's constructors, while the runtime has not started. One with device code
/// registers in its constructor, and only once, so the runtime must then start ahead of its turn.
#[cfg_attr(test, expect(dead_code))]
pub(crate) fn is_loaded_before_us() -> bool {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" {
        static environ: *const c_void;
    }
    // SAFETY: libc sets the variable in its own constructor, before which it cannot be used.
    !unsafe { environ }.is_null()
        && !HAS_LOOKED.swap(true, Relaxed)
        && Image::first(|image| image.is_library(REGISTER).then_some(())).is_some()
}

extern "C" fn tell_of_old_hip() {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    if !HAS_TOLD.swap(true, Relaxed) {
        let cause = "this HIP is too old for rocprofiler-sdk, or was built without \
                     rocprofiler-register; use AMD's build of ROCm 6.2 or later";
        give_up(WHAT, cause);
    }
}

/// # Safety
/// These are the original's arguments.
unsafe fn register(wrapper: &Wrapper, arguments: [usize; 6]) -> usize {
    // A thread that comes meanwhile must not wait: it may hold the lock of the dynamic linker.
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    if !local::current().is_inside.get() && !HAS_TRIED.swap(true, Relaxed) {
        unseen(attach);
    }
    // SAFETY: as the caller promises.
    let result = unsafe { wrapper.forward(arguments) };
    let Some(sdk) = SDK.get().filter(|_| IS_TOOL.load(Relaxed)) else { return result };
    let [name, _, version, tables, count, _] = arguments;
    let pass_on = || {
        // SAFETY: the first argument is a string.
        let library = unsafe { names::c_text(name as *const c_char) }?;
        let instance = REGISTRATIONS.iter().filter(|earlier| *earlier == library).count() as u64;
        REGISTRATIONS.push(library.to_vec(), &WIPED.registry.lock());
        let outcome = match result as c_int {
            REGISTERED => Ok(()),
            // SAFETY: these are the arguments of the registration.
            NO_TOOLS => unsafe {
                sdk.wrap(
                    name as *const c_char,
                    version as u32,
                    instance,
                    tables as *mut c_void,
                    count as u64,
                )
            },
            code => {
                let status = format!("status {code}");
                Err(Error::Failed(c"rocprofiler_register_library_api_table", status))
            }
        };
        let what = format!("The library {} of ROCm", String::from_utf8_lossy(library));
        outcome.map_err(|error| give_up(&what, error)).ok()?;
        if library == b"hsa" {
            tool::meet_gpus(sdk);
        }
        Some(REGISTERED as usize)
    };
    unseen(pass_on).flatten().unwrap_or(result)
}

fn attach() {
    let is_off =
        |value: &String| ["0", "off", "false", "no", "n", "f"].contains(&&*value.to_lowercase());
    if let Some(value) = std::env::var(ENABLED).ok().filter(is_off) {
        return give_up(WHAT, format_args!("{ENABLED}={value} keeps every tool out"));
    }
    let folder: Option<PathBuf> = Image::first(|image| {
        path_of(image).parent().filter(|_| image.is_library(REGISTER)).map(Into::into)
    });
    let was_forced = std::env::var_os(FORCE_LOAD).is_some();
    let started = Sdk::open(folder.as_deref()).and_then(|sdk| {
        exit_handlers::guard();
        let result = SDK.get_or_init(|| sdk).start(tool::configure);
        if !was_forced && result.is_ok() {
            // SAFETY: the SDK has just set it, with the same risk.
            unsafe { std::env::remove_var(FORCE_LOAD) };
        }
        result
    });
    match started {
        Ok(()) => IS_TOOL.store(true, Relaxed),
        Err(error) => give_up(WHAT, error),
    }
}

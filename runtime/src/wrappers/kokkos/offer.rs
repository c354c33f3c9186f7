//! Names the runtime as the tool when Kokkos asks the environment for one.
//!
//! Setting the variables would not do. Children would inherit them, and no choice suits all versions:
//! before 3.7 only the old one counts, and since then that gives a warning.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicBool;

use rocprof_sys_settings::Category;

use crate::hooks::got::Hook;
use crate::hooks::with_caller;
use crate::image::Image;
use crate::session::{self, Session};
use crate::wrappers::callbacks::{give_way, names_runtime};
use crate::{names, shelter};

const OLD_VARIABLE: &str = "KOKKOS_PROFILE_LIBRARY";
const VARIABLE: &str = "KOKKOS_TOOLS_LIBS";
/// How `--kokkos-tools-library` and `--kokkos-tools-libs` start.
const FLAG: &str = "--kokkos-tools-lib";
/// `dlopen` finds a loaded library by its soname. A path might lead to a second copy.
const RUNTIME: &CStr = c"librocprof-sys.so.1";

type GetEnv = extern "C" fn(*const c_char) -> *const c_char;

pub(crate) fn hooks(session: &Session) -> &'static [Hook] {
    static HOOKS: &[Hook] = with_caller! { getenv: c"getenv"; };
    let is_named = session.record.environment.iter().any(|(name, value)| {
        [VARIABLE, OLD_VARIABLE].contains(&&**name) && names_runtime(value, ';')
    });
    let is_wanted = session.settings.use_kokkosp && session.settings.records(Category::KOKKOS);
    if is_named || is_wanted { HOOKS } else { &[] }
}

extern "C" fn getenv(name: *const c_char, caller: usize, original: GetEnv) -> *const c_char {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    let value = original(name);
    // SAFETY: the function takes a string.
    let name = unsafe { names::c_text(name) }.unwrap_or_default();
    if ![OLD_VARIABLE, VARIABLE].map(str::as_bytes).contains(&name) {
        return value;
    }
    let is_offered = shelter::run(|| match other_tool() {
        Some(choice) => {
            give_way(&HAS_TOLD, "Kokkos", &format!("{choice} asks for another tool"));
            false
        }
        // If both are set, Kokkos wants them equal.
        None => !value.is_null() || name == VARIABLE.as_bytes() || !knows_new_variable(caller),
    });
    if is_offered == Some(true) { RUNTIME.as_ptr() } else { value }
}

/// The variable or argument by which the user has chosen one.
fn other_tool() -> Option<String> {
    let variables = [VARIABLE, OLD_VARIABLE].into_iter().filter_map(|name| {
        let value = std::env::var_os(name)?.to_string_lossy().into_owned();
        (!value.is_empty() && !names_runtime(&value, ';')).then(|| format!("{name}={value}"))
    });
    let arguments = session::current()?.record.command_line.iter();
    variables.chain(arguments.filter(|argument| argument.starts_with(FLAG)).cloned()).next()
}

/// Whether the file with this code holds that name. Kokkos may be linked into a stripped program.
fn knows_new_variable(code: usize) -> bool {
    let holds_name = |image: &Image| {
        let mut constants = image.segments(libc::PT_LOAD).filter(|it| !image.is_writable(it.start));
        constants.any(|segment| {
            // SAFETY: the segment is loaded.
            let bytes =
                unsafe { std::slice::from_raw_parts(segment.start as *const u8, segment.len()) };
            memchr::memmem::find(bytes, VARIABLE.as_bytes()).is_some()
        })
    };
    Image::first(|image| image.contains(code).then(|| holds_name(image))).unwrap_or(false)
}

//! How the runtime becomes the OMPT tool of a process, or leaves that to another. There is only one.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::{is_libomp, is_on, ompt, places};
use crate::hooks::dynamic::Dynamic;
use crate::image::Image;
use crate::wrappers::callbacks::{give_way, names_runtime};
use crate::{modules, session, shelter};

const ENTRY: &CStr = c"ompt_start_tool";

type Start = extern "C" fn(c_uint, *const c_char) -> *mut Tool;
type LookUp = extern "C" fn(*const c_char) -> Option<extern "C" fn(c_int, *const ()) -> c_int>;

/// `ompt_start_tool_result_t`.
#[repr(C)]
struct Tool {
    initialize: extern "C" fn(LookUp, c_int, *mut u64) -> c_int,
    finalize: extern "C" fn(*mut u64),
    _data: u64,
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(version: c_uint, run_time: *const c_char) -> *mut Tool {
    // libomp's own definition goes on to the next one, which can be this one again.
    static IS_ASKING: AtomicBool = AtomicBool::new(false);
    if IS_ASKING.swap(true, Relaxed) {
        return std::ptr::null_mut();
    }
    session::construct_early();
    let next = shelter::run(|| Dynamic::next_definition(ENTRY)).flatten();
    // SAFETY: the standard gives the function this type.
    let next = next.map(|it| unsafe { std::mem::transmute::<usize, Start>(it.address) });
    let other = next.map_or(std::ptr::null_mut(), |start| start(version, run_time));
    IS_ASKING.store(false, Relaxed);

    let libraries = || std::env::var_os("OMP_TOOL_LIBRARIES").unwrap_or_default();
    let is_named =
        shelter::run(|| names_runtime(&libraries().to_string_lossy(), ':')) == Some(true);
    if is_named {
        session::start_if_deferred();
    }
    let has_sanitizer = || Image::first(|it| Dynamic::of(it)?.definition(c"__tsan_init")).is_some();
    let choose = || {
        if !other.is_null() {
            step_aside("the program has loaded another OMPT tool");
        } else if !is_named && !libraries().is_empty() {
            step_aside(&format!(
                "OMP_TOOL_LIBRARIES={} asks for another tool",
                libraries().display()
            ));
        } else if !is_named && has_sanitizer() {
            step_aside("ThreadSanitizer needs an OMPT tool of its own");
        } else {
            return Some(Box::into_raw(Box::new(Tool { initialize, finalize, _data: 0 })));
        }
        None
    };
    // If it is named, it answers even while it is off: libomp would go on to load a second copy.
    (is_on() || is_named).then(|| shelter::run(choose)?).flatten().unwrap_or(other)
}

/// Tells the user if libomp will not call [`ompt_start_tool`].
pub(super) fn note_rivals(modules: &[(&Image, Dynamic)]) {
    let mut tools =
        modules.iter().filter(|(_, it)| it.definition(ENTRY).is_some() && !is_libomp(it));
    if let Some((image, _)) = tools.next().filter(|(image, _)| !image.is_runtime()) {
        step_aside(&format!("{} has an OMPT tool of its own", modules::path_of(image).display()));
    } else if std::env::var("OMP_TOOL").is_ok_and(|it| it.eq_ignore_ascii_case("disabled")) {
        step_aside("OMP_TOOL is disabled");
    }
}

fn step_aside(cause: &str) {
    static HAS_TOLD: AtomicBool = AtomicBool::new(false);
    if is_on() {
        give_way(&HAS_TOLD, "OpenMP", cause);
    }
}

extern "C" fn initialize(look_up: LookUp, _host_device: c_int, _data: *mut u64) -> c_int {
    places::IN_LIBOMP.store(look_up as usize, Relaxed);
    let Some(set_callback) = look_up(c"ompt_set_callback".as_ptr()).filter(|_| is_on()) else {
        return 0;
    };
    let dependences = crate::wrappers::waits::is_on().then_some(ompt::DEPENDENCES);
    for (event, callback) in ompt::CALLBACKS.into_iter().chain(dependences) {
        set_callback(event, callback);
    }
    1
}

extern "C" fn finalize(_data: *mut u64) {}

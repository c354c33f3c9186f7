//! The functions that Kokkos calls. Their types are those of `Kokkos_Profiling_C_Interface.h`.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rocprof_sys_recording::probe::{Kind, MAX_SITES, SiteId};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::{Category, Settings};

use super::{labels, memory};
use crate::hooks::dynamic::Dynamic;
use crate::wrappers::callbacks;
use crate::{clock, console, local, names, session, shelter, wrapped};

/// Whether Kokkos has taken the runtime for its tool.
static IS_TOOL: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn bytes(&self) -> &[u8] {
        // SAFETY: only Kokkos makes these, of strings that outlast the call.
        unsafe { names::c_text(self.0) }.unwrap_or_default()
    }
}

/// `Kokkos_Profiling_SpaceHandle`.
#[repr(C)]
struct Space([u8; 64]);

impl Space {
    fn name(&self) -> &[u8] {
        // The last byte may be left undefined.
        self.0[..63].split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

type Address = *const ();

#[unsafe(no_mangle)]
extern "C" fn kokkosp_init_library(_order: c_int, _version: u64, _count: u32, _devices: Address) {
    session::construct_early();
    session::start_if_deferred();
    IS_TOOL.store(true, Relaxed);
}

/// Another tool's definition, or 0. If that tool calls it, the dynamic linker leads it to ours.
fn displaced(name: &str, known: &AtomicUsize) -> usize {
    if known.load(Relaxed) == 0 {
        let find = || Dynamic::next_definition(CStr::from_bytes_with_nul(name.as_bytes()).ok()?);
        known.store(shelter::run(find).flatten().map_or(0, |it| it.address), Relaxed);
    }
    known.load(Relaxed)
}

macro_rules! events {
    ($settings:ident; $($name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_variables)]
        extern "C-unwind" fn $name($($argument: $type),*) {
            if IS_TOOL.load(Relaxed) {
                let settings = session::current().map(|session| &session.settings);
                if let Some($settings) = settings.filter(|it| it.records(Category::KOKKOS)) $body
                return;
            }
            static OTHER: AtomicUsize = AtomicUsize::new(0);
            type Function = extern "C-unwind" fn($($type),*);
            let address = displaced(concat!(stringify!($name), "\0"), &OTHER);
            // SAFETY: a function of this name has this type.
            if let Some(other) = unsafe { std::mem::transmute::<usize, Option<Function>>(address) } {
                other($($argument),*);
            }
        }
    )*};
}

events! {
    settings;

    // By default Kokkos would wait for the device at every event.
    kokkosp_request_tool_settings(count: u32, needs_fences: &mut bool) { *needs_fences = false }

    kokkosp_begin_parallel_for(name: Text, device: u32, id: &mut u64) { *id = launch(settings, name, " [for]") }
    kokkosp_begin_parallel_reduce(name: Text, device: u32, id: &mut u64) { *id = launch(settings, name, " [reduce]") }
    kokkosp_begin_parallel_scan(name: Text, device: u32, id: &mut u64) { *id = launch(settings, name, " [scan]") }
    kokkosp_begin_fence(name: Text, device: u32, id: &mut u64) { *id = launch(settings, name, " [fence]") }
    kokkosp_end_parallel_for(id: u64) { end(site_of(id)) }
    kokkosp_end_parallel_reduce(id: u64) { end(site_of(id)) }
    kokkosp_end_parallel_scan(id: u64) { end(site_of(id)) }
    kokkosp_end_fence(id: u64) { end(site_of(id)) }

    kokkosp_push_profile_region(name: Text) { push(begin(region(name))) }
    kokkosp_pop_profile_region() { pop() }

    kokkosp_create_profile_section(name: Text, id: &mut u32) { *id = id_of(region(name)) }
    kokkosp_start_profile_section(id: u32) { _ = begin(site_of(id.into())) }
    kokkosp_stop_profile_section(id: u32) { end(site_of(id.into())) }

    kokkosp_begin_deep_copy(
        to: Space, target: Text, target_address: Address,
        from: Space, source: Text, source_address: Address,
        bytes: i64
    ) {
        push(begin_copy(settings, (&to, target), (&from, source), bytes))
    }
    kokkosp_end_deep_copy() { pop() }

    kokkosp_allocate_data(space: Space, name: Text, address: Address, bytes: i64) {
        memory::record(settings, space.name(), name.bytes(), bytes, false)
    }
    kokkosp_deallocate_data(space: Space, name: Text, address: Address, bytes: i64) {
        memory::record(settings, space.name(), name.bytes(), bytes, true)
    }

    kokkosp_profile_event(name: Text) { _ = start(Kind::Mark, region(name)) }
}

/// Tells our ids from those of callbacks that the program has set itself.
const FIRST_ID: u32 = 21 * MAX_SITES;

/// What Kokkos keeps for the tool from a begin to its end.
fn id_of(site: Option<SiteId>) -> u32 {
    site.map_or(0, |site| FIRST_ID + site)
}

fn site_of(id: u64) -> Option<SiteId> {
    u32::try_from(id).ok()?.checked_sub(FIRST_ID).filter(|&site| site < MAX_SITES)
}

fn region(name: Text) -> Option<SiteId> {
    names::intern(SiteKind::Region, Category::KOKKOS.name(), name.bytes())
}

/// Gives the site back if the event is recorded.
fn start(kind: Kind, site: Option<SiteId>) -> Option<SiteId> {
    site.into_iter().for_each(crate::causal::points::visit);
    let site = site.filter(|_| wrapped::is_recording());
    site.inspect(|&site| callbacks::record(kind, site, clock::now()))
}

fn begin(site: Option<SiteId>) -> Option<SiteId> {
    start(Kind::RegionBegin, site)
}

fn end(site: Option<SiteId>) {
    site.into_iter().for_each(|site| callbacks::record(Kind::RegionEnd, site, clock::now()));
}

fn push(site: Option<SiteId>) {
    local::current().kokkos.push(site);
}

fn pop() {
    end(local::current().kokkos.pop().flatten());
}

fn launch(settings: &Settings, name: Text, what: &str) -> u64 {
    let name = name.bytes();
    if settings.kokkosp_kernel_logger {
        shelter::run(|| {
            console::say(format_args!("Kokkos: {}{what}", String::from_utf8_lossy(name)))
        });
    }
    id_of(begin(labels::operation(settings, &[name], &[name, what.as_bytes()]))).into()
}

fn begin_copy(
    settings: &Settings,
    (to, target): (&Space, Text),
    (from, source): (&Space, Text),
    bytes: i64,
) -> Option<SiteId> {
    let (target, source) = (target.bytes(), source.bytes());
    let pieces = [to.name(), b"=", target, b" <- ", from.name(), b"=", source, b" [deep_copy]"];
    let site =
        settings.kokkosp_deep_copy.then(|| labels::operation(settings, &[target, source], &pieces));
    begin(site?).inspect(|_| callbacks::annotate("bytes", bytes))
}

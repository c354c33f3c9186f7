//! The rewritten files of the process, and the numbers of their sites.
//!
//! A file that is loaded again gets its old numbers; any other file gets new ones, whatever its
//! address.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use rocprof_sys_recording::module::{
    Descriptor, EVENT_LOADED, EVENT_UNLOADED, NOTE_NAME, NOTE_TYPE,
};
use rocprof_sys_recording::probe::{Control, KIND_BITS, MAX_SITES, SiteId};
use rocprof_sys_recording::records;
use rocprof_sys_recording::site_table::SiteTable;

use crate::image::Image;
use crate::lock::Guard;
use crate::process::Process;
use crate::roll::Roll;
use crate::wiped::WIPED;
use crate::{console, coverage, gates, hooks, session, shelter};

/// Proof that the registry is locked, so that no module is being unloaded.
pub(crate) type Registry<'a> = Guard<'a, ()>;

/// In the order of their sites.
pub(crate) static MODULES: Roll<Module> = Roll::new();
static NEXT_SITE: AtomicU32 = AtomicU32::new(0);

pub(crate) struct Module {
    pub(crate) record: records::Module,
    pub(crate) asks_for_muting: bool,
    is_executable: bool,
    /// Null while it is unloaded.
    control: AtomicPtr<Control>,
    /// In the module; or, once that was unloaded, a copy.
    table: AtomicPtr<u8>,
    is_table_copied: AtomicBool,
}

impl Module {
    fn table_bytes<'a>(&self, _registry: &'a Registry) -> &'a [u8] {
        let length = self.record.table_length as usize;
        // SAFETY: the table is replaced by its copy, under this lock, before the module goes.
        unsafe { std::slice::from_raw_parts(self.table.load(Ordering::Relaxed), length) }
    }

    pub(crate) fn table<'a>(&self, registry: &'a Registry) -> Option<SiteTable<'a>> {
        SiteTable::parse(self.table_bytes(registry))
    }

    /// None while it is unloaded.
    pub(crate) fn control(&self, _registry: &Registry) -> Option<*mut Control> {
        Some(self.control.load(Ordering::Relaxed)).filter(|control| !control.is_null())
    }
}

/// The module that `site` belongs to, and the site's number in it.
pub(crate) fn of_site(site: SiteId) -> Option<(&'static Module, SiteId)> {
    let module = MODULES.iter().rfind(|module| module.record.first_site <= site)?;
    let row = site - module.record.first_site;
    (row < module.record.site_count).then_some((module, row))
}

/// Takes `count` site numbers; None if the process has used them up.
pub(crate) fn take_sites(count: u32, _registry: &Registry) -> Option<SiteId> {
    let first = NEXT_SITE.load(Ordering::Relaxed);
    NEXT_SITE.store(first.checked_add(count).filter(|&end| end <= MAX_SITES)?, Ordering::Relaxed);
    Some(first)
}

/// The parts of a loaded file that the rewriter added.
pub(crate) struct Rewritten<'a> {
    image: &'a Image,
    descriptor: usize,
    control: *mut Control,
    table_bytes: &'a [u8],
    pub(crate) table: SiteTable<'a>,
}

impl<'a> Rewritten<'a> {
    /// Whether this or another release has rewritten `image`.
    pub(crate) fn is_marked(image: &Image) -> bool {
        image.note(NOTE_NAME, NOTE_TYPE).is_some()
    }

    pub(crate) fn find(image: &'a Image) -> Option<Self> {
        let note = image.note(NOTE_NAME, NOTE_TYPE)?.as_ptr();
        // SAFETY: the note is empty, and the descriptor follows it in the same loaded segment.
        let note = unsafe { std::slice::from_raw_parts(note, Descriptor::LENGTH) };
        let found = Descriptor::parse(note).and_then(|descriptor| {
            let at = |offset: i32| note.as_ptr().wrapping_offset(offset as isize);
            let (start, length) = (at(descriptor.table_offset), descriptor.table_length as usize);
            let control = at(descriptor.control_offset).cast_mut().cast::<Control>();
            if !image.contains(start.addr()) || !image.is_writable(control.addr()) {
                return None;
            }
            // SAFETY: the rewriter put the table into a loaded segment.
            let table_bytes = unsafe { std::slice::from_raw_parts(start, length) };
            let descriptor = note.as_ptr().addr();
            Some(Self {
                image,
                descriptor,
                control,
                table_bytes,
                table: SiteTable::parse(table_bytes)?,
            })
        });
        if found.is_none() {
            let path = path_of(image);
            console::warn(format_args!(
                "{} was rewritten by another release and is not recorded; instrument it again",
                path.display()
            ));
        }
        found
    }

    /// Numbers its sites and opens its gates.
    pub(crate) fn register(&self) {
        // SAFETY: the module is loaded, and tells us before it is unloaded.
        unsafe { coverage::attach(self.descriptor) };
        let registry = WIPED.registry.lock();
        let (path, checksum) = (path_of(self.image), self.table.checksum());
        let earlier = MODULES.iter().find(|module| {
            let is_same = module.record.table_checksum == checksum && module.record.path == path;
            is_same && module.control(&registry).is_none()
        });
        let Some(module) = earlier.or_else(|| self.add(path, &registry)) else {
            return console::warn("the process has too many instrumented functions to record more");
        };
        // SAFETY: the control block is loaded, and no probe reads it while the gates are closed.
        unsafe { (*self.control).first_tag = module.record.first_site << KIND_BITS };
        module.control.store(self.control, Ordering::Relaxed);
        if let Some(process) = Process::existing() {
            process.announce(&registry);
        }
        gates::connect(module, &registry);
    }

    fn add(&self, path: PathBuf, registry: &Registry) -> Option<&'static Module> {
        let record = records::Module {
            path,
            first_site: take_sites(self.table.site_count(), registry)?,
            site_count: self.table.site_count(),
            table_offset: self.image.file_offset(self.table_bytes.as_ptr().addr())?,
            table_length: self.table_bytes.len() as u32,
            table_checksum: self.table.checksum(),
        };
        let module = Module {
            record,
            asks_for_muting: self.table.preamble().muting,
            is_executable: self.image.name.is_empty(),
            control: AtomicPtr::new(null_mut()),
            table: AtomicPtr::new(self.table_bytes.as_ptr().cast_mut()),
            is_table_copied: AtomicBool::new(false),
        };
        Some(MODULES.push(module, registry))
    }
}

pub(crate) fn path_of(image: &Image) -> PathBuf {
    if image.name.is_empty() {
        return std::fs::read_link("/proc/self/exe").unwrap_or_default();
    }
    let path = OsStr::from_bytes(image.name.to_bytes());
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

/// A rewritten file calls this before its initialisers and after its finalisers.
#[unsafe(no_mangle)]
extern "C" fn rocprofsys_module_event_v1(descriptor: &Descriptor, event: u32) {
    if session::start_if_deferred().is_none() {
        return;
    }
    let address = std::ptr::from_ref(descriptor).addr();
    let control = address.wrapping_add_signed(descriptor.control_offset as isize);
    let loaded =
        MODULES.iter().find(|module| module.control.load(Ordering::Relaxed).addr() == control);
    match (event, loaded) {
        (EVENT_LOADED, None) => _ = shelter::run(|| load(address)),
        (EVENT_UNLOADED, Some(module)) if !module.is_executable => {
            coverage::forget(address);
            _ = shelter::run(|| unload(module))
        }
        _ => {}
    }
}

fn load(descriptor: usize) {
    let (images, unloaded) = Image::all();
    hooks::patch_new(&images, unloaded);
    let image = images.iter().find(|image| image.contains(descriptor));
    if let Some(rewritten) = image.and_then(Rewritten::find) {
        rewritten.register();
    }
}

/// Buffers may still hold its sites, which need their names. Its gates stay open: if this is the
/// exit and not a `dlclose`, later destructors can still call it.
fn unload(module: &Module) {
    let registry = WIPED.registry.lock();
    if !module.is_table_copied.load(Ordering::Relaxed) {
        let copy = module.table_bytes(&registry).to_vec().leak();
        module.table.store(copy.as_mut_ptr(), Ordering::Release);
        module.is_table_copied.store(true, Ordering::Release);
    }
    module.control.store(null_mut(), Ordering::Release);
}

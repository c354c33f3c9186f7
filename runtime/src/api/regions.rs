//! Regions and instants that the program names.
//!
//! In each function, `name` is null or a string, and `list` is null or holds `count` annotations.

use std::ffi::{c_char, c_int, c_uint};
use std::ptr::null;

use rocprof_sys_recording::probe::{Kind, SiteId, Slot, frame_of};
use rocprof_sys_recording::records::SiteKind;
use rocprof_sys_settings::Category;

use super::annotations::{self, Annotation};
use super::{FAILURE, SUCCESS};
use crate::{causal, clock, components, names, probe, session, shelter, windows};

/// The site of a region; None if it is not to be recorded now.
#[inline]
pub(super) fn site_of(category: Category, name: &[u8]) -> Option<SiteId> {
    let session = session::start_if_deferred()?;
    let label = if category == Category::HOST { "" } else { category.name() };
    (session.settings.records(category) && windows::is_open())
        .then(|| names::intern(SiteKind::Region, label, name))?
}

#[inline]
unsafe fn record(
    kind: Kind,
    category: Category,
    name: *const c_char,
    list: *const Annotation,
    count: usize,
) -> c_int {
    // SAFETY: the C interface asks for a string.
    let Some(name) = (unsafe { names::c_text(name) }) else { return FAILURE };
    let Some(session) = session::start_if_deferred() else { return SUCCESS };
    if causal::is_on() && session.settings.records(category) {
        causal::points::on_region(kind, category, name);
        return SUCCESS;
    }
    let Some(site) = site_of(category, name) else { return SUCCESS };
    if list.is_null() || count == 0 {
        probe::record(kind, site);
    } else {
        // SAFETY: the C interface asks for such a list.
        unsafe { record_annotated(kind, site, std::slice::from_raw_parts(list, count)) };
    }
    SUCCESS
}

/// A value belongs to the innermost open region, so it goes after a begin and before an end.
#[inline(never)]
unsafe fn record_annotated(kind: Kind, site: SiteId, list: &[Annotation]) {
    let frame = frame_of((&raw const site).addr() as u64);
    shelter::run(|| {
        let event = |kind| Slot::new(kind, site, clock::now(), frame);
        // SAFETY: the caller vouches for the list.
        let values = unsafe { annotations::slots(list) };
        let slots = match kind {
            Kind::RegionEnd => [values, vec![event(kind)]].concat(),
            Kind::RegionBegin => [vec![event(kind)], values].concat(),
            // An instant cannot hold values, so it becomes a region of no length.
            _ => [
                vec![event(Kind::RegionBegin)],
                values,
                vec![Slot::new(Kind::RegionEnd, site, 0, frame)],
            ]
            .concat(),
        };
        components::record(&slots);
    });
}

macro_rules! plain {
    ($($function:ident => $kind:ident in $category:ident,)*) => {$(
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C" fn $function(name: *const c_char) -> c_int {
            // SAFETY: the C interface asks for a string.
            unsafe { record(Kind::$kind, Category::$category, name, null(), 0) }
        }
    )*};
}

macro_rules! annotated {
    ($($function:ident => $kind:ident,)*) => {$(
        #[unsafe(no_mangle)]
        pub(super) unsafe extern "C" fn $function(name: *const c_char, list: *const Annotation, count: usize) -> c_int {
            // SAFETY: the C interface asks for a string and a list.
            unsafe { record(Kind::$kind, Category::USER, name, list, count) }
        }
    )*};
}

macro_rules! in_any_category {
    ($($function:ident => $kind:ident,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(category: c_uint, name: *const c_char, list: *const Annotation, count: usize) -> c_int {
            let Some(category) = Category::from_number(category) else { return FAILURE };
            // SAFETY: the C interface asks for a string and a list.
            unsafe { record(Kind::$kind, category, name, list, count) }
        }
    )*};
}

plain! {
    rocprofsys_push_trace => RegionBegin in HOST,
    rocprofsys_pop_trace => RegionEnd in HOST,
    rocprofsys_push_region => RegionBegin in USER,
    rocprofsys_pop_region => RegionEnd in USER,
    rocprofsys_progress => Mark in USER,
}

annotated! {
    rocprofsys_push_annotated_region => RegionBegin,
    rocprofsys_pop_annotated_region => RegionEnd,
    rocprofsys_annotated_progress => Mark,
}

in_any_category! {
    rocprofsys_push_category_region => RegionBegin,
    rocprofsys_pop_category_region => RegionEnd,
}

super::old_names! {
    omnitrace_push_trace => rocprofsys_push_trace,
    omnitrace_pop_trace => rocprofsys_pop_trace,
    omnitrace_push_region => rocprofsys_push_region,
    omnitrace_pop_region => rocprofsys_pop_region,
    omnitrace_push_category_region => rocprofsys_push_category_region,
    omnitrace_pop_category_region => rocprofsys_pop_category_region,
    omnitrace_progress => rocprofsys_progress,
    omnitrace_annotated_progress => rocprofsys_annotated_progress,
}

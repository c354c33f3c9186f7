//! Reads the written file back, as the loader, the unwinder and the processor will, before it gets
//! its name. A fault of ours then costs the user a message, and not a crash in a long job.

mod new_code;

use std::ops::Range;
use std::path::Path;

use object::elf;
use rayon::prelude::*;
use rocprof_sys_recording::module::{
    Descriptor, EVENT_SYMBOL, NOTE_NAME, NOTE_TYPE, RUNTIME_SONAME,
};
use rocprof_sys_recording::probe::CONTROL_GATES;
use rocprof_sys_recording::site_table::SiteTable;

use super::Contents;
use super::layout::{Layout, PAGE, Part};
use crate::address::OldAddress;
use crate::input::{DynamicTable, Input, records};

type Verdict = Result<(), String>;

/// What the rewriter meant to write, in the addresses of the output read as an input.
pub(super) struct Claims {
    /// The old bytes that may differ, in order.
    patched: Vec<Range<OldAddress>>,
    pointers: Vec<u64>,
    text: Range<OldAddress>,
    import: OldAddress,
}

impl Claims {
    pub fn of(layout: &Layout, contents: &Contents) -> Self {
        let range = |(at, bytes): &(OldAddress, Vec<u8>)| *at..*at + bytes.len() as u64;
        let mut patched: Vec<_> = contents.patches.iter().map(range).collect();
        patched.sort_by_key(|range| range.start);
        let address = |part| OldAddress(layout.address(part).0);
        Self {
            patched,
            pointers: contents.pointers.clone(),
            text: address(Part::Text)..address(Part::Text) + contents.text.len() as u64,
            import: address(Part::Import),
        }
    }
}

pub(super) fn check(input: &Input, written: &Path, claims: &Claims) -> Verdict {
    let output =
        Input::inspect(written).map_err(|error| format!("the output {}", error.problem))?;
    // Each step reads other parts of two large files, which would add up to the peak of memory.
    let release_pages = || [input, &output].map(Input::release_pages);
    release_pages();
    check_segments(input, &output)?;
    check_linking(input, &output, claims)?;
    check_descriptor(&output)?;
    release_pages();
    check_old_code(input, &output, claims)?;
    release_pages();
    check_new_code(&output, claims)
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn permits(file: &Input, range: Range<OldAddress>, flag: u32) -> bool {
    file.headers().loads().any(|load| {
        load.flags & flag != 0 && load.address <= range.start && range.end <= load.addresses().end
    })
}

fn check_segments(input: &Input, output: &Input) -> Verdict {
    let old_count = input.headers().loads().count();
    let (old, new) = (input.headers().loads(), || output.headers().loads());
    require(old.eq(new().take(old_count)), "an old segment has changed")?;
    let mappable = new().skip(old_count).all(|load| load.address.0 % PAGE == load.offset.0 % PAGE);
    require(mappable, "a new segment cannot be mapped")?;
    // Whatever is not as it was must be where its header says, in memory as in the file.
    let placed = |address, offset| output.offset_of(address) == Some(offset);
    let mut segments = output.segments().iter().filter(|it| !input.segments().contains(it));
    let old_end = input.headers().loads().last().map(|load| load.addresses().end);
    let is_new = |address| Some(address) >= old_end;
    let in_place = segments.all(|it| !is_new(it.address) || placed(it.address, it.offset));
    require(in_place, "a segment is not where its header says")?;
    let mut sections = output.sections().iter().filter(|it| it.takes_addresses() && it.size > 0);
    let is_old = |address| input.sections().iter().any(|it| it.address == address);
    let in_place = sections.all(|it| placed(it.address, it.offset) || is_old(it.address));
    require(in_place, "a section is not where its header says")
}

fn check_linking(input: &Input, output: &Input, claims: &Claims) -> Verdict {
    require(output.interpreter() == input.interpreter(), "the interpreter has changed")?;
    let runtime = output.needed().last() == Some(RUNTIME_SONAME.as_bytes());
    require(runtime, "the runtime is not the last library")?;
    let [old, new] = [input, output].map(|file| file.dynamic_symbol_table().decode_in_parallel());
    let same = old.zip(new).all(|(old, new)| {
        let stays = old.address == new.address || !input.is_code(old.address);
        new.name.starts_with(old.name) && old.size == new.size && stays
    });
    require(same, "a dynamic symbol has changed")?;
    let plt = DynamicTable::PltRelocations;
    require(input.dynamic_table(plt) == output.dynamic_table(plt), "the PLT has changed")?;

    let mut old = input.plain_relocations().peekable();
    let mut imports_event = false;
    for relocation in output.plain_relocations() {
        if old.next_if_eq(&relocation).is_none() {
            let place = relocation.address..relocation.address + 8;
            require(permits(output, place, elf::PF_W), "a new relocation cannot be applied")?;
            let name = output.dynamic_symbol(relocation.symbol).map(|symbol| symbol.name);
            imports_event |=
                relocation.address == claims.import && name == Some(EVENT_SYMBOL.as_bytes());
        }
    }
    require(old.next().is_none(), "a relocation is lost")?;
    require(imports_event, "the runtime's function is not imported")?;
    let is_code = |address| permits(output, address..address + 1, elf::PF_X);
    let hooks = [elf::DT_INIT, elf::DT_FINI].map(|tag| output.dynamic().address(tag));
    require(hooks.iter().all(|hook| hook.is_some_and(is_code)), "an initialiser is not code")
}

fn check_descriptor(output: &Input) -> Verdict {
    let note = output.notes().find(|note| note.owner == NOTE_NAME && note.kind == NOTE_TYPE);
    let note = note.ok_or("the note is missing")?;
    let descriptor = output.bytes_from(note.address).and_then(Descriptor::parse);
    let descriptor = descriptor.ok_or("the descriptor cannot be read")?;
    let table = note.address.offset(descriptor.table_offset.into());
    let table = output.bytes_at(table, descriptor.table_length.into()).and_then(SiteTable::parse);
    let sites = table.ok_or("the site table cannot be read")?.site_count();
    let control = note.address.offset(descriptor.control_offset.into());
    let size = CONTROL_GATES + u64::from(sites);
    let zeroed = output.bytes_at(control, size).is_some_and(|it| it.iter().all(|&byte| byte == 0));
    require(zeroed && permits(output, control..control + size, elf::PF_W), "a site has no gate")
}

/// The starts that the unwind index lists. Unwinders search it by halves, and would miss frames in
/// silence if it were out of order.
fn unwound_functions(output: &Input) -> Result<impl Iterator<Item = u64>, String> {
    const HEADER: usize = 12;
    let (base, index) = output.eh_frame_hdr().ok_or("the unwind index is missing")?;
    let rows = records::<[u8; 8]>(index.get(HEADER..).ok_or("the unwind index is cut short")?);
    let starts = rows.iter().map(|&[a, b, c, d, ..]| i32::from_le_bytes([a, b, c, d]));
    require(starts.clone().is_sorted(), "the unwind index is out of order")?;
    Ok(starts.map(move |start| base.offset(start.into()).0))
}

fn check_new_code(output: &Input, claims: &Claims) -> Verdict {
    // A change that is long enough ends with the distance of a jump or call.
    let redirections = claims.patched.iter().filter_map(|patch| {
        let distance = output.bytes_at(patch.start, patch.end - patch.start)?.last_chunk()?;
        Some(patch.end.offset(i32::from_le_bytes(*distance).into()).0)
    });
    let entries: Vec<_> = redirections.chain(claims.pointers.iter().copied()).collect();
    let text = output.bytes_at(claims.text.start, claims.text.end - claims.text.start);
    let text = text.ok_or("the new code is not loaded")?;
    new_code::check(text, claims.text.start.0, unwound_functions(output)?, &entries)
}

fn check_old_code(input: &Input, output: &Input, claims: &Claims) -> Verdict {
    // In a file without sections, the ELF header may count as code.
    let headers_end = input.headers().segment_table.end;
    let ranges = input.code_ranges().iter();
    let mut ranges = ranges.filter(|code| input.offset_of(code.start) >= Some(headers_end));
    let unchanged = ranges.all(|code| {
        let first = claims.patched.partition_point(|patch| patch.end <= code.start);
        let patches = claims.patched[first..].iter().take_while(|patch| patch.start < code.end);
        let starts = [code.start].into_iter().chain(patches.clone().map(|patch| patch.end));
        let ends = patches.map(|patch| patch.start).chain([code.end]);
        let gaps: Vec<_> = starts.zip(ends).filter(|(start, end)| start < end).collect();
        gaps.par_iter()
            .all(|&(at, end)| input.bytes_at(at, end - at) == output.bytes_at(at, end - at))
    });
    require(unchanged, "old code has changed outside the planned places")
}

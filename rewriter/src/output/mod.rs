//! Lays out and writes the rewritten file.
//!
//! ```text
//! the input's segments   as they were, but for the headers and a jump at each cloned entry
//! read-only segment      our note, the loader's tables, sites, unwind and jump tables
//! code segment           clones, DT_INIT and DT_FINI routines
//! writable segment       pointers, control block and gates
//! unloaded sections      debug information, symbols, section headers
//! payload                whatever followed the input's section headers
//! ```
//!
//! A [`Plan`] needs only sizes and gives addresses; [`Plan::write`] takes the contents.

mod destination;
mod dynamic;
mod file_header;
mod hooks;
mod image;
mod layout;
mod run_path;
mod section_map;
mod section_table;
mod segment_table;
mod symbol_table;
mod verify;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rocprof_sys_recording::coverage::counters_length;

use crate::address::{FileOffset, NewAddress, OldAddress};
use crate::error::{Problem, Result};
use crate::input::Input;
use crate::unwind::{UnwindAddresses, UnwindTables};
use destination::Draft;
use dynamic::Linkage;
use image::Image;
use layout::{Layout, Part};
use run_path::RunPath;
use section_table::SectionTable;
pub(crate) use section_table::{AddedSection, SectionEdits};
use symbol_table::NewSymbol;

/// What the output says about itself, besides its code.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The encoded site table.
    pub site_table: Vec<u8>,
    /// The size of the control block and of the gates that follow it.
    pub zeroed_size: u64,
    /// The encoded table of the points that coverage counts, if there are any.
    pub point_table: Vec<u8>,
    /// The number of those points.
    pub point_count: u32,
    /// Folders to search for libraries before the input's own. They may start with `$ORIGIN`.
    pub search_first: Vec<PathBuf>,
    /// Folders to search for the runtime if it is not beside the output.
    pub runtime_folders: Vec<PathBuf>,
}

/// Checks that `path` can be written and is not the input, before any long work. Creates nothing.
pub fn check_destination(input: &Input, path: &Path) -> Result<()> {
    Draft::create(input, path).map(drop)
}

/// How much room the new code needs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub text: usize,
    pub jump_tables: usize,
    pub pointer_count: usize,
}

/// Where the new code and the data that it uses will lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub text: NewAddress,
    pub tables: NewAddress,
    pub pointers: NewAddress,
    pub control: NewAddress,
    pub counters: NewAddress,
}

/// The new code, made for a [`Placement`].
#[derive(Default)]
pub(crate) struct Contents<'a> {
    pub text: Vec<u8>,
    pub jump_tables: Vec<u8>,
    /// Link-time addresses, to which the loader adds the bias.
    pub pointers: Vec<u64>,
    /// Changes to old bytes.
    pub patches: Vec<(OldAddress, Vec<u8>)>,
    /// The name, offset and size of each function in `text`.
    pub symbols: Vec<(Cow<'a, [u8]>, u32, u32)>,
    pub sections: SectionEdits<'a>,
}

/// An output whose addresses are settled.
pub(crate) struct Plan<'a> {
    input: &'a Input,
    module: &'a Module,
    unwind: UnwindTables,
    draft: Draft,
    linkage: Linkage<'a>,
    layout: Layout,
}

impl<'a> Plan<'a> {
    pub fn new(
        input: &'a Input,
        module: &'a Module,
        code: Sizes,
        unwind: UnwindTables,
        path: &Path,
    ) -> Result<Self> {
        let refuse = |problem| input.error(problem);
        let draft = Draft::create(input, path)?;
        let run_path = RunPath::plan(input, module, draft.folder()).map_err(refuse)?;
        let linkage = Linkage::plan(input, &run_path, code.pointer_count).map_err(refuse)?;
        // The note is first because `llvm-strip` misplaces a segment that starts where a row before
        // it does, as `PT_INTERP` would.
        let mut sizes = hooks::MARKER.to_vec();
        sizes.extend(segment_table::make_room(input));
        sizes.extend(linkage.sizes());
        sizes.extend([
            (Part::Sites, module.site_table.len() as u64),
            (Part::JumpTables, code.jump_tables as u64),
            (Part::EhFrameHdr, unwind.eh_frame_hdr_size() as u64),
            (Part::EhFrame, unwind.eh_frame_size() as u64),
            (Part::ExceptTable, unwind.except_table_size() as u64),
            (Part::Text, code.text as u64),
            (Part::Hooks, hooks::FINI.end),
            (Part::Import, 8),
            (Part::Pointers, 8 * code.pointer_count as u64),
            (Part::Control, module.zeroed_size),
        ]);
        if module.point_count > 0 {
            sizes.push((Part::Points, module.point_table.len() as u64));
            sizes.push((Part::Counters, counters_length(module.point_count)));
        }
        let layout = Layout::plan(input, file_header::kept_end(input), &sizes).map_err(refuse)?;
        Ok(Self { input, module, unwind, draft, linkage, layout })
    }

    pub fn placement(&self) -> Placement {
        Placement {
            text: self.layout.address(Part::Text),
            tables: self.layout.address(Part::JumpTables),
            pointers: self.layout.address(Part::Pointers),
            control: self.layout.address(Part::Control),
            counters: self.layout.find(Part::Counters).map(|it| it.address).unwrap_or_default(),
        }
    }

    /// Writes the file, reads it back to check it, and gives it its name.
    pub fn write(self, contents: Contents<'a>) -> Result<()> {
        let Self { input, module, unwind, draft, linkage, layout } = self;
        let refuse = |problem| input.error(problem);
        let claims = verify::Claims::of(&layout, &contents);
        input.release_pages();
        let mut image = Image::new(layout.end());
        place_unwind_tables(&mut image, &layout, unwind).map_err(refuse)?;
        assemble(&mut image, input, module, &layout, linkage, contents).map_err(refuse)?;
        let written = draft.write(image)?;
        verify::check(input, &written, &claims).map_err(|why| refuse(Problem::Internal(why)))?;
        draft.publish()
    }
}

fn place_unwind_tables(
    image: &mut Image,
    layout: &Layout,
    unwind: UnwindTables,
) -> std::result::Result<(), Problem> {
    let addresses = UnwindAddresses {
        code: layout.address(Part::Text),
        eh_frame_hdr: layout.address(Part::EhFrameHdr),
        eh_frame: layout.address(Part::EhFrame),
        except_table: layout.address(Part::ExceptTable),
    };
    let mut index = vec![0; unwind.eh_frame_hdr_size()];
    let mut frames = vec![0; unwind.eh_frame_size()];
    let mut handlers = vec![0; unwind.except_table_size()];
    unwind.write(addresses, &mut index, &mut frames, &mut handlers)?;
    image.fill(layout, Part::EhFrameHdr, vec![index.into()])?;
    image.fill(layout, Part::EhFrame, vec![frames.into()])?;
    image.fill(layout, Part::ExceptTable, vec![handlers.into()])
}

fn assemble<'a>(
    image: &mut Image<'a>,
    input: &'a Input,
    module: &'a Module,
    layout: &Layout,
    linkage: Linkage<'a>,
    contents: Contents<'a>,
) -> std::result::Result<(), Problem> {
    let kept = file_header::kept_end(input);
    image.place(FileOffset(0), vec![input.bytes()[..kept.0 as usize].into()]);
    file_header::renew_build_id(image, input, layout, [&contents.text, &module.site_table]);
    for (address, bytes) in contents.patches {
        let stored = input.bytes_at(address, bytes.len() as u64).and(input.offset_of(address));
        let fault = || Problem::Internal(format!("the change at {address} is outside the file"));
        image.patch(stored.ok_or_else(fault)?, bytes);
    }

    let mut sections = SectionTable::plan(input, layout, kept, contents.sections);
    linkage.write(image, layout, &sections.map, &contents.pointers)?;
    let pointers: Vec<u8> = contents.pointers.iter().flat_map(|it| it.to_le_bytes()).collect();
    image.fill(layout, Part::Pointers, vec![pointers.into()])?;
    image.fill(layout, Part::Note, vec![hooks::note().into()])?;
    let descriptor = hooks::descriptor(layout, module);
    image.fill(layout, Part::Descriptor, vec![descriptor.into()])?;
    image.fill(layout, Part::Sites, vec![module.site_table.as_slice().into()])?;
    if module.point_count > 0 {
        image.fill(layout, Part::Points, vec![module.point_table.as_slice().into()])?;
    }
    image.fill(layout, Part::JumpTables, vec![contents.jump_tables.into()])?;
    image.fill(layout, Part::Text, vec![contents.text.into()])?;
    image.fill(layout, Part::Hooks, vec![hooks::code(input, layout).into()])?;
    let segment_table = segment_table::write(image, input, layout)?;

    // `strip` would reduce a file that had only our sections to those, so it gets none.
    let section_table = (!input.sections().is_empty()).then(|| {
        let symbol_in = |part| {
            let (section, start) = (sections.index_of(layout, part), layout.address(part));
            move |(name, offset, size): (Cow<'a, [u8]>, u32, u32)| NewSymbol {
                name,
                section,
                address: start + offset.into(),
                size: size.into(),
            }
        };
        let clones = contents.symbols.into_iter().map(symbol_in(Part::Text));
        let hooks = hooks::SYMBOLS.map(|(name, offset, size)| (name.into(), offset, size));
        let hooks = hooks.map(symbol_in(Part::Hooks));
        symbol_table::add(input, clones.chain(hooks), &mut sections);
        sections.finish(image)
    });
    file_header::finish(image, input, segment_table, section_table);
    image.seal()
}

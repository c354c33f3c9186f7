//! Compilation units, the references between them, and the `.dwo` files of split ones.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use gimli::{AttributeValue, DebugInfoOffset, DwAt, Unit, UnitHeader, UnitOffset};

use crate::mapping::{Elf, map};
use crate::sections::{Dwarf, Reader, Sections};

/// The units of one file. A unit is kept in memory only once another refers into it.
pub(crate) struct Units<'a> {
    pub(crate) dwarf: &'a Dwarf<'a>,
    program: &'a Path,
    headers: Vec<UnitHeader<Reader<'a>>>,
    referred_to: Vec<OnceLock<Option<Box<Unit<Reader<'a>>>>>>,
    supplement: Option<Box<Units<'a>>>,
}

impl<'a> Units<'a> {
    pub(crate) fn new(dwarf: &'a Dwarf<'a>, program: &'a Path) -> Self {
        let mut iterator = dwarf.units();
        let headers: Vec<_> = std::iter::from_fn(|| iterator.next().ok().flatten()).collect();
        Self {
            dwarf,
            program,
            referred_to: headers.iter().map(|_| OnceLock::new()).collect(),
            headers,
            supplement: dwarf.sup().map(|dwarf| Box::new(Self::new(dwarf, program))),
        }
    }

    pub(crate) fn headers(&self) -> &[UnitHeader<Reader<'a>>] {
        &self.headers
    }

    /// Calls `visit` with the unit that holds the entries of `unit`: itself, or its `.dwo` file's.
    pub(crate) fn with_entries<T>(
        &self,
        unit: &Unit<Reader<'a>>,
        visit: impl for<'b> FnOnce(&Units<'b>, &Unit<Reader<'b>>) -> Option<T>,
    ) -> Option<T> {
        let Some(id) = unit.dwo_id else { return visit(self, unit) };
        let name = self.dwarf.attr_string(unit, unit.dwo_name().ok()??).ok()?;
        let name = as_path(name);
        let as_built = unit.comp_dir.map_or(Path::new(""), as_path).join(name);
        let beside_program = self.program.with_file_name(name.file_name()?);
        let bytes = map(&as_built).or_else(|| map(&beside_program))?;

        let sections = Sections::read(&Elf::parse(&*bytes).ok()?, true);
        let mut dwarf = sections.dwarf();
        dwarf.make_dwo(self.dwarf);
        let units = Units::new(&dwarf, self.program);
        let mut all = units.headers.iter().filter_map(|header| dwarf.unit(*header).ok());
        let mut split = all.find(|split| split.dwo_id == Some(id))?;
        split.copy_relocated_attributes(unit);
        visit(&units, &split)
    }

    fn entry_at(&self, offset: DebugInfoOffset) -> Option<Entry<'_, 'a>> {
        let starts_before = |header: &UnitHeader<_>| {
            header.offset().as_debug_info_offset().is_some_and(|start| start <= offset)
        };
        let index = self.headers.partition_point(starts_before).checked_sub(1)?;
        let header = self.headers[index];
        let parse = || self.dwarf.unit(header).ok().map(Box::new);
        let unit = self.referred_to[index].get_or_init(parse).as_deref()?;
        Some(Entry { units: self, unit, offset: offset.to_unit_offset(&header)? })
    }
}

pub(crate) fn as_path(text: Reader<'_>) -> &Path {
    Path::new(OsStr::from_bytes(text.slice()))
}

/// One debugging information entry, with all that it takes to follow its references.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'u, 'a> {
    pub(crate) units: &'u Units<'a>,
    pub(crate) unit: &'u Unit<Reader<'a>>,
    pub(crate) offset: UnitOffset,
}

impl<'a> Entry<'_, 'a> {
    /// An optimised copy refers to its abstract function, which may refer to its declaration.
    const LONGEST_CHAIN: usize = 8;

    pub(crate) fn tag(self) -> Option<gimli::DwTag> {
        Some(self.unit.entry(self.offset).ok()?.tag())
    }

    pub(crate) fn attribute(self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.unit.entry(self.offset).ok()?.attr_value(name).ok()?
    }

    pub(crate) fn text(self, name: DwAt) -> Option<String> {
        let text = self.units.dwarf.attr_string(self.unit, self.attribute(name)?).ok()?;
        Some(text.to_string_lossy().into_owned())
    }

    pub(crate) fn follow(self, name: DwAt) -> Option<Self> {
        match self.attribute(name)? {
            AttributeValue::UnitRef(offset) => Some(Self { offset, ..self }),
            AttributeValue::DebugInfoRef(offset) => self.units.entry_at(offset),
            AttributeValue::DebugInfoRefSup(at) => self.units.supplement.as_ref()?.entry_at(at),
            _ => None,
        }
    }

    /// This entry, then those that it takes its other attributes from.
    pub(crate) fn with_origins(self) -> impl Iterator<Item = Self> {
        let origin = |entry: &Self| {
            (entry.follow(gimli::DW_AT_abstract_origin))
                .or_else(|| entry.follow(gimli::DW_AT_specification))
        };
        std::iter::successors(Some(self), origin).take(Self::LONGEST_CHAIN)
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut found = Vec::new();
        if let Ok(mut tree) = self.unit.entries_tree(Some(self.offset))
            && let Ok(root) = tree.root()
        {
            let mut children = root.children();
            while let Ok(Some(child)) = children.next() {
                found.push(Self { offset: child.entry().offset(), ..self });
            }
        }
        found
    }
}

//! The DWARF of one executable or library, wherever it is kept.

use std::path::{Path, PathBuf};

use gimli::{SectionId, UnitSectionOffset};
use object::Object;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::DebugFile;
use crate::declarations::{self, Declaration, Languages};
use crate::frames::{self, Frame};
use crate::mapping::Elf;
use crate::places::{self, Place};
use crate::sections::{Dwarf, Reader, Sections};
use crate::units::Units;

/// Answers questions about addresses from DWARF.
///
/// Each question takes all its addresses at once and makes one parallel pass, so no index is
/// built. Debug information that is missing or damaged gives `None`, never an error.
pub struct Sources<'a> {
    path: PathBuf,
    sections: Sections<'a>,
    supplement: Option<Sections<'static>>,
}

impl<'a> Sources<'a> {
    /// Reads the DWARF in `elf`, which came from `path`, or else that in its debug file.
    pub fn open(path: &Path, elf: &'a [u8], debug_file: Option<&'a DebugFile>) -> Self {
        let separate = debug_file.map(|file| (file.path(), file.bytes()));
        let holder = [(path, elf)].into_iter().chain(separate).find_map(|(path, bytes)| {
            let elf = Elf::parse(bytes).ok()?;
            elf.section_by_name(".debug_info").is_some().then_some((path, elf))
        });
        let Some((holder_path, elf)) = holder else {
            return Self { path: path.to_owned(), sections: Sections::default(), supplement: None };
        };
        let supplement = DebugFile::supplement(holder_path, &elf).and_then(|file| {
            Some(Sections::read(&Elf::parse(file.bytes()).ok()?, false).into_owned())
        });
        Self { path: path.to_owned(), sections: Sections::read(&elf, false), supplement }
    }

    /// Whether there is no DWARF to ask.
    pub fn is_empty(&self) -> bool {
        self.sections.get(SectionId::DebugInfo).is_empty()
    }

    /// The source place of each of `addresses`, which may come in any order.
    pub fn places(&self, addresses: &[u64]) -> Vec<Option<Place>> {
        self.ask(addresses, &FxHashSet::default(), places::in_unit)
    }

    /// The same for a few addresses, whose units are all that is parsed.
    pub(crate) fn few_places(&self, addresses: &[u64]) -> Vec<Option<Place>> {
        let table = self.sections.get(SectionId::DebugAranges).into();
        self.ask(addresses, &frames::units_without(table, addresses), places::in_unit)
    }

    /// The frames at each of `addresses`, outermost first. That one has no name.
    pub(crate) fn frames(&self, addresses: &[u64]) -> Vec<Option<Vec<Frame>>> {
        let table = self.sections.get(SectionId::DebugAranges).into();
        self.ask(addresses, &frames::units_without(table, addresses), frames::in_unit)
    }

    /// Each address at which the source line changes, or ends.
    pub(crate) fn line_starts(&self) -> Vec<u64> {
        let dwarf = self.dwarf();
        let of_unit = |header: &gimli::UnitHeader<_>| {
            let mut rows = dwarf.unit(*header).ok()?.line_program?.rows();
            let next = || Some(rows.next_row().ok()??.1.address());
            Some(Vec::from_iter(std::iter::from_fn(next)))
        };
        Units::new(&dwarf, &self.path).headers().par_iter().filter_map(of_unit).flatten().collect()
    }

    fn dwarf(&self) -> Dwarf<'_> {
        let mut dwarf = self.sections.dwarf();
        if let Some(supplement) = &self.supplement {
            dwarf.set_sup(supplement.dwarf());
        }
        dwarf
    }

    /// How the function that starts at each of `addresses` is declared.
    pub fn declarations(&self, addresses: &[u64], which: Languages) -> Vec<Option<Declaration>> {
        self.ask(addresses, &FxHashSet::default(), |units, unit, wanted| {
            declarations::in_unit(units, unit, wanted, which)
        })
    }

    /// Lets each unit that is not skipped answer for the sorted addresses that it covers. The first
    /// answer stands.
    fn ask<T: Clone + Send>(
        &self,
        addresses: &[u64],
        skipped: &FxHashSet<UnitSectionOffset>,
        answer: impl for<'d> Fn(&Units<'d>, &gimli::Unit<Reader<'d>>, &[u64]) -> Vec<(usize, T)> + Sync,
    ) -> Vec<Option<T>> {
        if self.is_empty() || addresses.is_empty() {
            return vec![None; addresses.len()];
        }
        let mut sorted = addresses.to_vec();
        sorted.sort_unstable();
        sorted.dedup();

        let dwarf = self.dwarf();
        let units = Units::new(&dwarf, &self.path);
        let found: Vec<_> = units
            .headers()
            .par_iter()
            .filter(|header| !skipped.contains(&header.offset()))
            .filter_map(|header| dwarf.unit(*header).ok())
            .map(|unit| answer(&units, &unit, &sorted))
            .collect();

        let mut answers = vec![None; sorted.len()];
        for (index, value) in found.into_iter().flatten() {
            answers[index].get_or_insert(value);
        }
        addresses.iter().map(|at| answers[sorted.partition_point(|a| a < at)].clone()).collect()
    }
}

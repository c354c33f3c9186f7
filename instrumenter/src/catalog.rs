//! The functions of one binary, with their names and source places.
//!
//! Demangling a large program takes about as long as rewriting it, so a name is demangled only
//! when a pattern, a label or a report asks for it.

use std::borrow::Cow;
use std::cell::OnceCell;

use object::elf;
use rayon::prelude::*;
use rocprof_sys_patterns::{Candidate, Linkage, Visibility};
use rocprof_sys_rewriter::address::OldAddress;
use rocprof_sys_rewriter::input::Input;
use rocprof_sys_rewriter::{Callee, Function, FunctionId, Shape, Survey};
use rocprof_sys_symbols::{Declaration, Languages, Place, Signature, Sources, demangle, signature};

use crate::label::LabelParts;
use crate::{disassembly, sanitizers};

pub struct Catalog<'a> {
    pub input: &'a Input,
    pub survey: &'a Survey<'a>,
    pub sources: &'a Sources<'a>,
    /// The binary's name, without its folder.
    pub file_name: &'a str,
    label_parts: LabelParts,
    places: Vec<Option<Place>>,
    /// Those that were needed, in order of function.
    declarations: Vec<(usize, Declaration)>,
    links_fortran: bool,
    /// Sorted.
    in_sanitizer: Vec<OldAddress>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        input: &'a Input,
        survey: &'a Survey<'a>,
        sources: &'a Sources<'a>,
        file_name: &'a str,
        label_parts: LabelParts,
    ) -> Self {
        let addresses: Vec<_> = survey.functions().iter().map(|it| it.address.0).collect();
        let (places, (declarations, in_sanitizer)) = rayon::join(
            || sources.places(&addresses),
            || {
                (
                    needed_declarations(survey.functions(), sources, label_parts),
                    sanitizers::static_functions(input),
                )
            },
        );
        let links_fortran = input.needed().any(|library| library.starts_with(b"libgfortran"));
        Self {
            input,
            survey,
            sources,
            file_name,
            label_parts,
            places,
            declarations,
            links_fortran,
            in_sanitizer,
        }
    }

    pub fn entry(&self, id: FunctionId) -> Entry<'_> {
        let function = self.survey.function(id);
        Entry { catalog: self, id, function, name: OnceCell::new(), shape: OnceCell::new() }
    }

    /// In order of address.
    pub fn entries(&self) -> impl IndexedParallelIterator<Item = Entry<'_>> {
        (0..self.places.len() as u32).into_par_iter().map(|index| self.entry(FunctionId(index)))
    }
}

fn needed_declarations(
    functions: &[Function],
    sources: &Sources,
    label_parts: LabelParts,
) -> Vec<(usize, Declaration)> {
    let languages = if label_parts.needs_types() { Languages::All } else { Languages::Fortran };
    let is_needed = |function: &Function| {
        languages == Languages::All || function.names.iter().any(|name| may_be_fortran(name.text))
    };
    let all = functions.iter().enumerate();
    let (indices, addresses): (Vec<_>, Vec<_>) =
        all.filter(|(_, it)| is_needed(it)).map(|(index, it)| (index, it.address.0)).unzip();
    let found = indices.into_iter().zip(sources.declarations(&addresses, languages));
    found.filter_map(|(index, declaration)| Some((index, declaration?))).collect()
}

/// Whether the symbol could be a Fortran main program's or external procedure's.
fn may_be_fortran(symbol: &str) -> bool {
    // The first letters settle it for C++, whose symbols are too long to search.
    match symbol.strip_prefix("_QQmain") {
        Some(rest) => rest.is_empty() || rest.starts_with('.'),
        None if symbol.starts_with('_') => false,
        None => symbol.split('.').next().is_some_and(|stem| stem.ends_with('_')),
    }
}

/// One function. It remembers what was slow to work out.
pub struct Entry<'c> {
    catalog: &'c Catalog<'c>,
    pub id: FunctionId,
    pub function: &'c Function<'c>,
    name: OnceCell<Cow<'c, str>>,
    shape: OnceCell<Shape>,
}

impl<'c> Entry<'c> {
    pub fn place(&self) -> Option<&'c Place> {
        self.catalog.places[self.id.index()].as_ref()
    }

    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| self.catalog.survey.shape(self.id))
    }

    /// The name in the source.
    pub fn name(&self) -> &str {
        self.name.get_or_init(|| match (self.fortran_name(), self.symbol()) {
            (Some(name), _) => name.into(),
            (None, Some(symbol)) => demangle(symbol),
            (None, None) => self.catalog.input.name_without_symbol(self.function.address).into(),
        })
    }

    /// The name of its region in the outputs.
    pub fn label(&self) -> String {
        let parts = self.catalog.label_parts;
        let signature = if parts.needs_types() { self.signature() } else { Signature::default() };
        parts.label(self.name(), &signature, self.place())
    }

    /// The symbol, if the label is just that symbol demangled, which the report can do later.
    pub fn symbol_for_label(&self) -> Option<&'c str> {
        self.symbol()
            .filter(|_| self.catalog.label_parts.is_plain() && self.fortran_name().is_none())
    }

    /// C++ symbols spell types with their namespaces, and DWARF knows the rest.
    pub fn signature(&self) -> Signature {
        let declared = self.declaration().map(|it| it.signature.clone()).unwrap_or_default();
        match self.symbol().and_then(signature) {
            Some(mangled) if mangled.return_type.is_empty() => {
                Signature { return_type: declared.return_type, ..mangled }
            }
            mangled => mangled.unwrap_or(declared),
        }
    }

    fn symbol(&self) -> Option<&'c str> {
        self.function.names.first().map(|name| name.text)
    }

    fn declaration(&self) -> Option<&'c Declaration> {
        let all = &self.catalog.declarations;
        let found = all.binary_search_by_key(&(self.id.index()), |(index, _)| *index);
        Some(&all[found.ok()?].1)
    }

    fn fortran_name(&self) -> Option<&'c str> {
        let symbol = self.symbol().filter(|symbol| may_be_fortran(symbol))?;
        if self.place().is_some() {
            return self.declaration().filter(|it| it.is_fortran).map(|it| it.name.as_str());
        }
        // Without DWARF nothing holds the main program's name, and only the library hints at Fortran.
        let stem = symbol.split('.').next()?.strip_suffix('_')?;
        (self.catalog.links_fortran && stem != "MAIN_").then_some(stem)
    }
}

impl Candidate for Entry<'_> {
    fn symbols(&self) -> impl Iterator<Item = &str> {
        self.function.names.iter().map(|name| name.text)
    }

    fn names(&self) -> impl Iterator<Item: AsRef<str>> {
        // A Fortran procedure also answers to the name that other tools show.
        let covered_by_name = usize::from(self.fortran_name().is_none());
        let aliases = self.symbols().skip(covered_by_name).map(demangle);
        let label = (!self.catalog.label_parts.is_plain()).then(|| self.label().into());
        [Cow::from(self.name())].into_iter().chain(aliases).chain(label)
    }

    fn is_static_in_sanitizer(&self) -> bool {
        self.catalog.in_sanitizer.binary_search(&self.function.address).is_ok()
    }

    fn module(&self) -> &str {
        self.place().map_or(self.catalog.file_name, |place| &place.unit)
    }

    fn linkage(&self) -> Linkage {
        match self.function.names.first().map(|name| name.binding) {
            Some(elf::STB_GLOBAL) => Linkage::Global,
            Some(elf::STB_LOCAL) => Linkage::Local,
            Some(elf::STB_WEAK) => Linkage::Weak,
            Some(elf::STB_GNU_UNIQUE) => Linkage::Unique,
            _ => Linkage::Unknown,
        }
    }

    fn visibility(&self) -> Visibility {
        match self.function.names.first().map(|name| name.visibility) {
            Some(elf::STV_DEFAULT) => Visibility::Default,
            Some(elf::STV_HIDDEN) => Visibility::Hidden,
            Some(elf::STV_INTERNAL) => Visibility::Internal,
            Some(elf::STV_PROTECTED) => Visibility::Protected,
            _ => Visibility::Unknown,
        }
    }

    fn size(&self) -> u64 {
        self.function.size
    }

    fn instruction_count(&self) -> u64 {
        self.function.instruction_count.into()
    }

    fn has_loop(&self) -> bool {
        !self.shape().loops.is_empty()
    }

    fn has_indirect_call(&self) -> bool {
        self.function.has_indirect_call
    }

    fn callees(&self) -> Vec<String> {
        let names = |callee| match callee {
            Callee::Function(id) => {
                self.catalog.entry(id).names().map(|name| name.as_ref().to_owned()).collect()
            }
            Callee::Import(symbol) => vec![demangle(symbol).into_owned()],
        };
        self.catalog.survey.callees(self.id).into_iter().flat_map(names).collect()
    }

    fn disassembly(&self) -> Vec<String> {
        disassembly::text(self.catalog.input, self.function)
    }
}

//! What the rules may ask about a function.

/// A function to decide on. The rules ask only what the user's flags make them need, so an
/// answer may be slow to work out.
pub trait Candidate {
    /// Its symbols, as the linker has them.
    fn symbols(&self) -> impl Iterator<Item = &str>;
    /// What patterns are tried on: its demangled name, those of its aliases, and its label.
    fn names(&self) -> impl Iterator<Item: AsRef<str>>;
    /// Whether it is a static function of a sanitizer's run-time, which its name does not show.
    fn is_static_in_sanitizer(&self) -> bool;
    /// The source file that it was compiled in or, without debug information, its binary.
    fn module(&self) -> &str;
    /// The linkage of its symbol.
    fn linkage(&self) -> Linkage;
    /// The visibility of its symbol.
    fn visibility(&self) -> Visibility;
    /// Its size in bytes.
    fn size(&self) -> u64;
    /// Its number of instructions.
    fn instruction_count(&self) -> u64;
    /// Whether it holds a loop.
    fn has_loop(&self) -> bool;
    /// Whether it calls through a pointer.
    fn has_indirect_call(&self) -> bool;
    /// The demangled names of the functions that it calls directly.
    fn callees(&self) -> Vec<String>;
    /// Its instructions, as text.
    fn disassembly(&self) -> Vec<String>;
}

/// Who can link to a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Every object file.
    Global,
    /// Only its own.
    Local,
    /// Every object file, which may also replace it. Inline functions and templates are weak.
    Weak,
    /// Every object file, and there is one in the whole process.
    Unique,
    /// The function has no symbol.
    Unknown,
}

impl Linkage {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Global, Self::Local, Self::Weak, Self::Unique, Self::Unknown];

    /// The word for it in flags and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Local => "local",
            Self::Weak => "weak",
            Self::Unique => "unique",
            Self::Unknown => "unknown",
        }
    }
}

/// Which other binaries see a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// All, and they may replace it.
    Default,
    /// None.
    Hidden,
    /// None, not even through a pointer.
    Internal,
    /// All, but they cannot replace it.
    Protected,
    /// The function has no symbol.
    Unknown,
}

impl Visibility {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::Default, Self::Hidden, Self::Internal, Self::Protected, Self::Unknown];

    /// The word for it in flags and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Hidden => "hidden",
            Self::Internal => "internal",
            Self::Protected => "protected",
            Self::Unknown => "unknown",
        }
    }
}

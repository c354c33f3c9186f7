//! How the runtime recognises a rewritten file.

/// The soname of the runtime, and its file name beside a rewritten program.
pub const RUNTIME_SONAME: &str = "librocprof-sys.so.1";

/// The one symbol that a rewritten file imports: `void f(const Descriptor *, uint32_t event)`.
pub const EVENT_SYMBOL: &str = "rocprofsys_module_event_v1";
/// The event that a module sends before its own initialisers.
pub const EVENT_LOADED: u32 = 1;
/// The event that a module sends after its own finalisers.
pub const EVENT_UNLOADED: u32 = 2;

/// The name of the ELF note that marks the [`Descriptor`], without its zero byte. The note is
/// empty and the descriptor comes right after it: `eu-elflint` rejects other notes of unknown owners.
pub const NOTE_NAME: &[u8] = b"rocprofsys";
/// The type of that note, `NT_VERSION`.
pub const NOTE_TYPE: u32 = 1;

/// Where the parts of a rewritten file lie. Offsets count from the descriptor's own address, so it
/// needs no relocation.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// [`Descriptor::VERSION`], which covers the probes' calling convention too.
    pub version: u32,
    /// The number of gates, and of rows in the site table.
    pub site_count: u32,
    /// The offset of the [`crate::probe::Control`].
    pub control_offset: i32,
    /// The offset of the site table.
    pub table_offset: i32,
    /// The length of the site table.
    pub table_length: u32,
    /// All zero in a file without counters.
    pub coverage: Coverage,
}

/// Where the parts that [`crate::coverage`] describes lie. Offsets count from the [`Descriptor`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The number of counters.
    pub point_count: u32,
    /// The offset of the table of points.
    pub table_offset: i32,
    /// The length of that table.
    pub table_length: u32,
    /// The offset of the counters.
    pub counters_offset: i32,
    /// The offset of the new code, which starts on a page.
    pub code_offset: i32,
    /// The length of that code.
    pub code_length: u32,
}

impl Descriptor {
    /// The version that this release writes.
    pub const VERSION: u32 = 1;
    /// The length in a file.
    pub const LENGTH: usize = size_of::<Self>();

    /// The bytes in a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let fields = [
            self.version,
            self.site_count,
            self.control_offset as u32,
            self.table_offset as u32,
            self.table_length,
            self.coverage.point_count,
            self.coverage.table_offset as u32,
            self.coverage.table_length,
            self.coverage.counters_offset as u32,
            self.coverage.code_offset as u32,
            self.coverage.code_length,
        ];
        fields.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// Reads the bytes after the note; `None` if they are of another version.
    pub fn parse(note: &[u8]) -> Option<Self> {
        let mut fields = note.as_chunks().0.iter().map(|field| u32::from_le_bytes(*field));
        Some(Self {
            version: fields.next().filter(|&version| version == Self::VERSION)?,
            site_count: fields.next()?,
            control_offset: fields.next()? as i32,
            table_offset: fields.next()? as i32,
            table_length: fields.next()?,
            coverage: Coverage {
                point_count: fields.next()?,
                table_offset: fields.next()? as i32,
                table_length: fields.next()?,
                counters_offset: fields.next()? as i32,
                code_offset: fields.next()? as i32,
                code_length: fields.next()?,
            },
        })
    }
}

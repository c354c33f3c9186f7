//! Which files are refused, in the order that gives each its most telling cause.

use object::elf;
use rocprof_sys_recording::module::{NOTE_NAME, RUNTIME_SONAME};

use super::{Headers, Input, Kind, notes};
use crate::error::Problem;

/// Judges the first bytes, before anything is parsed.
pub(super) fn check_format(file: &[u8]) -> Result<(), Problem> {
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    if let Some(line) = text.strip_prefix(b"#!") {
        let line = line.iter().take(120).take_while(|byte| !matches!(byte, b'\n' | b'\r'));
        let line: Vec<u8> = line.copied().collect();
        return Err(Problem::Script(line.trim_ascii().escape_ascii().to_string()));
    }
    if file.starts_with(b"!<arch>\n") || file.starts_with(b"!<thin>\n") {
        return Err(Problem::NotLinked("an archive of object files"));
    }
    if !file.starts_with(&elf::ELFMAG) {
        return Err(Problem::NotElf);
    }
    // These fields lie at the same place for every class and byte order.
    let start: &[u8; 20] = file.first_chunk().ok_or(Problem::Truncated("its ELF header"))?;
    let (class, byte_order) = (start[4], start[5]);
    let half = |at: usize| match byte_order {
        elf::ELFDATA2MSB => u16::from_be_bytes([start[at], start[at + 1]]),
        _ => u16::from_le_bytes([start[at], start[at + 1]]),
    };
    let (file_type, machine) = (half(16), half(18));
    if (class, byte_order, machine) != (elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EM_X86_64) {
        return Err(Problem::OtherCpu(cpu_name(machine)));
    }
    match file_type {
        elf::ET_EXEC | elf::ET_DYN => Ok(()),
        elf::ET_REL => Err(Problem::NotLinked("an object file")),
        elf::ET_CORE => Err(Problem::CoreDump),
        other => Err(Problem::damaged(format!("its ELF type is {other}"))),
    }
}

fn cpu_name(machine: u16) -> String {
    let name = match machine {
        elf::EM_386 => "32-bit x86",
        elf::EM_X86_64 => "x86-64 with 32-bit pointers",
        elf::EM_AARCH64 => "AArch64",
        elf::EM_ARM => "32-bit ARM",
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
        elf::EM_RISCV => "RISC-V",
        elf::EM_S390 => "IBM Z",
        elf::EM_MIPS => "MIPS",
        elf::EM_LOONGARCH => "LoongArch",
        elf::EM_AMDGPU => "an AMD GPU",
        elf::EM_CUDA => "an NVIDIA GPU",
        other => return format!("ELF machine {other}"),
    };
    name.to_owned()
}

/// Judges the header tables, before the dynamic section is parsed.
pub(super) fn check_headers(headers: &Headers, file: &[u8]) -> Result<(), Problem> {
    let has = |name: &str| headers.sections.iter().find(|section| section.name == name);
    if has(".text").is_some_and(|text| text.kind == elf::SHT_NOBITS) {
        return Err(Problem::DebugInfoOnly);
    }
    if [".go.buildinfo", ".gopclntab", ".note.go.buildid"].iter().any(|name| has(name).is_some())
        || notes::all(headers, file).any(|note| note.owner == b"Go")
    {
        return Err(Problem::Go);
    }
    if headers.loads().next().is_none() {
        return Err(Problem::damaged("it has nothing to load"));
    }
    let mut neighbours = headers.loads().zip(headers.loads().skip(1));
    if neighbours.any(|(earlier, later)| later.address < earlier.addresses().end) {
        return Err(Problem::damaged("its segments overlap or are out of order"));
    }
    Ok(())
}

/// Judges a file that has been parsed whole.
pub(super) fn check_linking(input: &Input) -> Result<(), Problem> {
    if input.notes().any(|note| note.owner == NOTE_NAME) {
        return Err(Problem::AlreadyInstrumented);
    }
    let foundations = ["ld-linux-x86-64.so.2", "libc.so.6", RUNTIME_SONAME];
    if foundations.iter().any(|name| input.soname() == Some(name.as_bytes())) {
        return Err(Problem::NeededByRuntime);
    }
    // Only programs have `DT_DEBUG`, which gives away a static PIE whose linker did not flag it.
    let is_program = input.kind() != Kind::Library
        || (input.dynamic().value(elf::DT_DEBUG).is_some() && input.needed().next().is_none());
    match input.interpreter() {
        None if is_program => Err(Problem::Static),
        Some(loader) if memchr::memmem::find(loader, b"ld-musl").is_some() => Err(Problem::Musl),
        _ => Ok(()),
    }
}

//! Works out what each indirect jump of a function is: a jump through a table, a tail call, or
//! something that only run time can tell.
//!
//! The clone reads its own table by adding a constant to the displacement of the instruction that
//! loads the entry. Registers keep the old table's address, so nothing need be proved about their
//! other uses: only which table the load reads, and that the entry goes nowhere but to the jump.
//!
//! An interpreter keeps its table's address in any register or stack slot, and may have several. So
//! for a table of pointers the address is only guessed, and the clone checks the guess as it runs.
//!
//! ```text
//! lea    table(%rip),%rdx         anywhere earlier        jmp *table(,%rax,8)
//! movslq (%rdx,%rax,4),%rax       the load
//! add    %rdx,%rax                                        mov (%rdx,%rax,8),%rax
//! jmp    *%rax                                            jmp *%rax
//! ```

use iced_x86::{Code, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use super::body::{Body, Flags};
use super::graph::Graph;
use super::instruction::{Flow, Instruction};
use super::tables::{Format, JumpTable};
use crate::address::OldAddress;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Jump {
    /// It stays in the function, by way of cloned tables.
    Table,
    TailCall,
    /// It may do either, so its target is looked up when it runs.
    Translated,
}

/// An instruction that reads an entry of a table for a jump. It may be the jump itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    pub at: usize,
    pub jump: usize,
    /// An index into [`Dispatches::tables`].
    pub table: usize,
    /// A register, and the value that it must hold for the load to read that table.
    pub guard: Option<(Register, OldAddress)>,
}

/// The indirect jumps of one function.
#[derive(Default)]
pub(crate) struct Dispatches {
    /// By the index of the instruction, in order.
    jumps: Vec<(usize, Jump)>,
    /// In the order of the instructions.
    pub loads: Vec<Load>,
    pub tables: Vec<JumpTable>,
}

impl Dispatches {
    /// Also marks the instructions that tables lead to as targets.
    pub fn of(body: &mut Body) -> Self {
        if !body.function().has_indirect_jump {
            return Self::default();
        }
        let dispatches = Resolver::resolve(body);
        for target in dispatches.tables.iter().flat_map(JumpTable::targets) {
            body.instructions[target as usize].is_target = true;
        }
        dispatches
    }

    pub fn kind_of(&self, jump: usize) -> Jump {
        let found = self.jumps.binary_search_by_key(&jump, |&(at, _)| at);
        found.map_or(Jump::TailCall, |index| self.jumps[index].1)
    }

    pub fn count(&self, kind: Jump) -> usize {
        self.jumps.iter().filter(|jump| jump.1 == kind).count()
    }

    /// Whether any jump may have to look its target up.
    pub fn need_translation(&self) -> bool {
        self.count(Jump::Translated) > 0 || self.loads.iter().any(|load| load.guard.is_some())
    }

    /// Every edge that a table makes, as (to, from).
    pub(super) fn edges(&self) -> impl Iterator<Item = (u32, u32)> {
        self.edges_of(&self.loads)
    }

    fn edges_of<'a>(&'a self, loads: &'a [Load]) -> impl Iterator<Item = (u32, u32)> {
        (loads.iter())
            .flat_map(|load| self.tables[load.table].targets().map(|to| (to, load.jump as u32)))
    }
}

struct Resolver<'a> {
    body: &'a Body<'a>,
    graph: Graph<'a>,
    found: Dispatches,
    /// For a table and a register, whether the code that it leads to reads the register.
    is_kept: FxHashMap<(usize, Register), bool>,
}

impl<'a> Resolver<'a> {
    fn resolve(body: &'a Body<'a>) -> Dispatches {
        let mut open: Vec<usize> = (body.instructions.iter().enumerate())
            .filter(|(_, jump)| jump.flow == Flow::IndirectJump)
            .filter(|(_, jump)| body.survey.import_of(jump).is_none())
            .map(|(index, _)| index)
            .collect();
        if open.is_empty() {
            return Dispatches::default();
        }
        let mut this = Self {
            body,
            graph: Graph::of(body),
            found: Dispatches::default(),
            is_kept: FxHashMap::default(),
        };
        // The address of an inner switch's table may reach it only through an outer switch.
        loop {
            let known = this.found.loads.len();
            open.retain(|&jump| {
                this.loads_for(jump).map(|loads| this.found.loads.extend(loads)).is_none()
            });
            if this.found.loads.len() == known {
                break;
            }
            this.graph.add_jumps(this.found.edges_of(&this.found.loads[known..]));
        }

        let may_stay_inside =
            !open.is_empty() && (this.has_unexplained_labels() || body.has_frame_at_any(&open));
        let kind_of = |jump| match may_stay_inside || reads_own_label(body, jump) {
            true => Jump::Translated,
            false => Jump::TailCall,
        };
        let mut found = this.found;
        found.jumps.extend(open.iter().map(|&jump| (jump, kind_of(jump))));
        found.jumps.extend(found.loads.iter().map(|load| (load.jump, Jump::Table)));
        found.jumps.sort_unstable_by_key(|&(at, _)| at);
        found.jumps.dedup();
        found.loads.sort_unstable_by_key(|load| load.at);
        trim_at_neighbours(&mut found.tables);
        found
    }

    /// Every load that the jump's target can come from, if all are loads from tables.
    fn loads_for(&mut self, jump: usize) -> Option<Vec<Load>> {
        let details = self.body.details_of(jump);
        if details.op0_kind() == OpKind::Memory {
            return Some(vec![self.pointer_load(jump, jump)?]);
        }
        let writers = self.private_writers(jump, details.op0_register())?;
        let loads = writers.into_iter().map(|writer| {
            let details = self.body.details_of(writer);
            match (details.code(), details.op1_kind()) {
                (Code::Mov_r64_rm64, OpKind::Memory) => self
                    .pointer_load(writer, jump)
                    .filter(|load| !self.outlives_jump(load.table, details.op0_register())),
                (Code::Add_r64_rm64 | Code::Add_rm64_r64, OpKind::Register) => {
                    self.relative_load(writer, details.op0_register(), details.op1_register(), jump)
                }
                (Code::Lea_r64_m, _)
                    if details.memory_index_scale() == 1
                        && details.memory_displacement64() == 0 =>
                {
                    self.relative_load(writer, details.memory_base(), details.memory_index(), jump)
                }
                _ => None,
            }
        });
        loads.collect()
    }

    /// Whether the program still uses a label after it jumped there. Then it must get the old one.
    fn outlives_jump(&mut self, table: usize, register: Register) -> bool {
        let targets = self.found.tables[table].likely_targets(self.body);
        *(self.is_kept.entry((table, register)))
            .or_insert_with(|| self.graph.is_read_from(targets, register))
    }

    /// The instructions that write a register for the instruction `user` and for nothing else.
    fn private_writers(&mut self, user: usize, register: Register) -> Option<Vec<usize>> {
        let sources = self.graph.sources(user, register);
        let is_known = sources.is_private && !sources.writers.is_empty();
        is_known.then_some(sources.writers)
    }

    fn pointer_load(&mut self, at: usize, jump: usize) -> Option<Load> {
        let details = self.body.details_of(at);
        if details.memory_index_scale() != 8 || !is_plain_indexed(&details) {
            return None;
        }
        let (base, displacement) = (details.memory_base(), details.memory_displacement64());
        if base != Register::None {
            return self.guarded_load(at, jump, base, displacement as i64);
        }
        if self.body.survey.input.is_position_independent() {
            return None;
        }
        let table =
            self.table(Format::Pointer, OldAddress(displacement), self.checked_count(at))?;
        Some(Load { at, jump, table, guard: None })
    }

    /// A wrong guess runs a copy of the code from the load to the jump, and its check sets the flags.
    fn guarded_load(
        &mut self,
        at: usize,
        jump: usize,
        base: Register,
        offset: i64,
    ) -> Option<Load> {
        let body = self.body;
        let is_straight = body.part_of(at) == body.part_of(jump)
            && body.instructions.get(at..jump)?.iter().all(|next| next.flow.goes_straight_on());
        if !is_straight || body.flags_at(at) == Flags::Live {
            return None;
        }
        let writers = self.graph.sources(at, base).writers;
        let seen = writers.iter().filter_map(|&at| Some(self.constant_of(at)?.offset(offset)));
        let guesses: Vec<_> = seen.chain(body.table_starts()).collect();
        let table =
            guesses.into_iter().find_map(|guess| self.table(Format::Pointer, guess, None))?;
        let found = &self.found.tables[table];
        let is_checked = self.found.loads.iter().any(|load| load.table == table);
        if !is_checked && found.targets().any(|to| body.flags_at(to as usize) == Flags::Live) {
            return None;
        }
        Some(Load { at, jump, table, guard: Some((base, found.base.offset(-offset))) })
    }

    /// The load behind `sum`, which adds two registers: an entry and its table's address.
    fn relative_load(
        &mut self,
        sum: usize,
        first: Register,
        second: Register,
        jump: usize,
    ) -> Option<Load> {
        [(first, second), (second, first)].into_iter().find_map(|(entry, base)| {
            let &[mut at] = &self.private_writers(sum, entry)?[..] else { return None };
            let mut details = self.body.details_of(at);
            // Without optimisation, gcc loads and extends the entry in two steps.
            let mut expected = Code::Movsxd_r64_rm32;
            if details.code() == Code::Cdqe {
                let &[load] = &self.private_writers(at, Register::RAX)?[..] else { return None };
                (at, details, expected) = (load, self.body.details_of(load), Code::Mov_r32_rm32);
            }
            let is_load = details.code() == expected && is_plain_indexed(&details);
            if !is_load || details.memory_displacement64() != 0 {
                return None;
            }
            let address = self.only_table_address_in(sum, base)?;
            let unscaled = (details.memory_index_scale() == 1).then_some(details.memory_index());
            let mut operands = unscaled.into_iter().chain([details.memory_base()]);
            operands.find(|&operand| self.only_table_address_in(at, operand) == Some(address))?;
            let table = self.table(Format::Relative, address, self.checked_count(at))?;
            Some(Load { at, jump, table, guard: None })
        })
    }

    /// The one table of this function whose address reaches the register. A compiled switch has a
    /// single table, so other writers are reloads of it, or lie behind calls that do not return.
    fn only_table_address_in(&mut self, user: usize, register: Register) -> Option<OldAddress> {
        let writers = self.graph.sources(user, register).writers;
        let mut addresses: Vec<_> = writers.iter().filter_map(|&at| self.constant_of(at)).collect();
        addresses.sort_unstable();
        addresses.dedup();
        if addresses.len() > 1 {
            let is_table =
                |&at: &_| JumpTable::read(self.body, Format::Relative, at, None).is_some();
            addresses.retain(is_table);
        }
        (addresses.len() == 1).then(|| addresses[0])
    }

    /// The address that an instruction puts in a register.
    fn constant_of(&self, at: usize) -> Option<OldAddress> {
        let instruction = &self.body.instructions[at];
        let is_lea =
            instruction.relative_at != 0 && self.body.details_of(at).code() == Code::Lea_r64_m;
        is_lea.then_some(instruction.target)
    }

    /// One more than the constant in a `cmp; ja` shortly before the instruction.
    fn checked_count(&self, at: usize) -> Option<u64> {
        const ABOVE: u8 = 7;
        let is_check = |it: &Instruction| it.flow == Flow::Branch && it.condition == ABOVE;
        let branch =
            (at.saturating_sub(8)..at).rfind(|&at| is_check(&self.body.instructions[at]))?;
        let comparison = (branch.saturating_sub(4)..branch)
            .map(|at| self.body.details_of(at))
            .rfind(|details| details.mnemonic() == Mnemonic::Cmp)?;
        Some(u64::from(comparison.try_immediate(1).ok()? as u16) + 1)
    }

    fn table(&mut self, format: Format, base: OldAddress, count: Option<u64>) -> Option<usize> {
        let tables = &mut self.found.tables;
        tables.iter().position(|table| (table.format, table.base) == (format, base)).or_else(|| {
            tables.push(JumpTable::read(self.body, format, base, count)?);
            Some(tables.len() - 1)
        })
    }

    /// Whether anything suggests that a jump which is not understood stays in the function.
    fn has_unexplained_labels(&self) -> bool {
        let is_read =
            |start| self.found.loads.iter().any(|load| self.found.tables[load.table].base == start);
        self.body.function().has_labels
            || self.body.table_starts().any(|start| !is_read(start))
            || self.graph.has_unreached_code()
    }
}

/// Whether the jump reads one fixed slot that leads into the function. gcc makes such a jump when
/// it learns the index into a table late.
fn reads_own_label(body: &Body, jump: usize) -> bool {
    let details = body.details_of(jump);
    let is_fixed = details.op0_kind() == OpKind::Memory
        && matches!(details.memory_base(), Register::None | Register::RIP);
    let slot = is_fixed.then(|| OldAddress(details.memory_displacement64()));
    let target = slot.and_then(|slot| body.index_of(body.survey.input.pointer_at(slot)?));
    target.is_some_and(|index| index != 0)
}

/// Whether the instruction has a 64-bit memory operand with an index and no segment.
fn is_plain_indexed(details: &iced_x86::Instruction) -> bool {
    details.memory_index().is_gpr64()
        && !matches!(details.segment_prefix(), Register::FS | Register::GS)
}

/// A table of distances ends where another one starts.
fn trim_at_neighbours(tables: &mut [JumpTable]) {
    let mut bases: Vec<_> = tables.iter().map(|table| table.base).collect();
    bases.sort_unstable();
    for table in tables.iter_mut().filter(|table| table.format == Format::Relative) {
        if let Some(&next) = bases.get(bases.partition_point(|&base| base <= table.base)) {
            table.entries.truncate((next - table.base).div_ceil(4) as usize);
        }
    }
}

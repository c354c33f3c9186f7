//! Runs a call frame program to its table of rows, as libgcc does.

use super::encoding::Reader;
use super::frames::Cie;
use super::instruction::{Instruction, Rule};

/// DWARF's number for `rsp`.
pub(super) const STACK_POINTER: u16 = 7;
/// DWARF's number for `rip`.
pub(super) const RETURN_ADDRESS: u16 = 16;

/// How deeply `DW_CFA_remember_state` may nest.
const MAX_REMEMBERED: usize = 1024;
/// How many register rules the rows of one FDE may hold together.
const MAX_RULES: usize = 1 << 22;

/// How to find the CFA. Register and offset outlast an expression: hand-written code goes back to
/// them with `DW_CFA_def_cfa_register` alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CfaRule<'a> {
    pub register: u16,
    pub offset: i64,
    pub expression: Option<&'a [u8]>,
}

/// A range of [`Rows::rules`], sorted by register. Rows share it until a rule changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RuleSet {
    start: u32,
    end: u32,
}

/// The state from an address up to the next row's.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Row<'a> {
    pub address: u64,
    pub cfa: CfaRule<'a>,
    pub rules: RuleSet,
    /// Bytes of outgoing arguments on the stack, which are dropped on the way to a landing pad.
    pub arguments_size: u64,
}

/// The table of one FDE. It can be filled again, to save allocations.
#[derive(Debug, Default)]
pub(super) struct Rows<'a> {
    /// The state that the CIE sets up.
    pub initial: Row<'a>,
    /// In ascending order; never empty once filled.
    pub rows: Vec<Row<'a>>,
    rules: Vec<(u16, Rule<'a>)>,
    /// Rules before this index belong to a stored row, and must not change.
    frozen: u32,
    remembered: Vec<Row<'a>>,
    /// Whether any row may hold an expression.
    pub has_expressions: bool,
}

impl<'a> Rows<'a> {
    /// Fills the table for the addresses from `start` to `end`; `None` if the program is malformed.
    pub fn fill(&mut self, cie: &Cie<'a>, program: Reader<'a>, start: u64, end: u64) -> Option<()> {
        self.rows.clear();
        self.rules.clear();
        self.remembered.clear();
        (self.frozen, self.has_expressions) = (0, false);
        self.initial = Row { address: start, ..Row::default() };
        self.initial = self.run(cie, Reader { bytes: cie.program, address: 0 }, end)?;
        if !self.rows.is_empty() {
            return None;
        }
        self.frozen = self.rules.len() as u32;
        let last = self.run(cie, program, end)?;
        self.rows.push(last);
        Some(())
    }

    /// Stores each finished row, and returns the last one.
    fn run(&mut self, cie: &Cie<'a>, mut program: Reader<'a>, end: u64) -> Option<Row<'a>> {
        let mut row = self.initial;
        while !program.is_empty() {
            let mut next = row.address;
            match cie.dialect.decode(&mut program)? {
                Instruction::Nop => {}
                Instruction::Advance(delta) => next = next.checked_add(delta)?,
                Instruction::SetLocation(address) if address >= next => next = address,
                Instruction::SetLocation(_) => return None,
                Instruction::Cfa { register, offset } => {
                    if let Some(register) = register {
                        (row.cfa.register, row.cfa.expression) = (register, None);
                    }
                    row.cfa.offset = offset.unwrap_or(row.cfa.offset);
                }
                Instruction::CfaExpression(expression) => {
                    self.has_expressions = true;
                    row.cfa.expression = Some(expression);
                }
                Instruction::Set(register, rule) => self.set(&mut row, register, Some(rule))?,
                Instruction::Restore(register) => {
                    let rule = self.rule(&self.initial, register);
                    self.set(&mut row, register, rule)?;
                }
                Instruction::RememberState if self.remembered.len() < MAX_REMEMBERED => {
                    self.frozen = self.rules.len() as u32;
                    self.remembered.push(row);
                }
                Instruction::RememberState => return None,
                Instruction::RestoreState => {
                    Row { cfa: row.cfa, rules: row.rules, .. } = self.remembered.pop()?;
                }
                Instruction::ArgumentsSize(size) => row.arguments_size = size,
            }
            if next != row.address {
                if next >= end {
                    break;
                }
                self.frozen = self.rules.len() as u32;
                self.rows.push(row);
                row.address = next;
            }
        }
        Some(row)
    }

    fn set(&mut self, row: &mut Row<'a>, register: u16, rule: Option<Rule<'a>>) -> Option<()> {
        self.has_expressions |=
            matches!(rule, Some(Rule::Expression(_) | Rule::ValueExpression(_)));
        let RuleSet { mut start, end } = row.rules;
        if start < self.frozen || end as usize != self.rules.len() {
            let copy = self.rules.len() as u32;
            self.rules.extend_from_within(start as usize..end as usize);
            start = copy;
        }
        let first = start as usize;
        match (self.rules[first..].binary_search_by_key(&register, |entry| entry.0), rule) {
            (Ok(index), Some(rule)) => self.rules[first + index].1 = rule,
            (Ok(index), None) => _ = self.rules.remove(first + index),
            (Err(index), Some(rule)) => self.rules.insert(first + index, (register, rule)),
            (Err(_), None) => {}
        }
        row.rules = RuleSet { start, end: self.rules.len() as u32 };
        (self.rules.len() <= MAX_RULES).then_some(())
    }

    /// The row's register rules, sorted by register.
    pub fn rules(&self, row: &Row) -> &[(u16, Rule<'a>)] {
        &self.rules[row.rules.start as usize..row.rules.end as usize]
    }

    pub fn rule(&self, row: &Row, register: u16) -> Option<Rule<'a>> {
        self.rules(row).iter().find(|entry| entry.0 == register).map(|entry| entry.1)
    }

    /// The index of the row that holds at the address.
    pub fn index_at(&self, address: u64) -> usize {
        self.rows.partition_point(|row| row.address <= address).saturating_sub(1)
    }

    /// Whether the row is that of a function which has just been called: the return address is on
    /// top of the stack.
    pub fn is_at_entry(&self, row: &Row) -> bool {
        let CfaRule { register, offset, expression } = row.cfa;
        (register, offset, expression) == (STACK_POINTER, 8, None)
            && matches!(self.rule(row, RETURN_ADDRESS), Some(Rule::Offset(_)))
    }

    /// Every expression of every row.
    pub fn expressions(&self) -> impl Iterator<Item = &'a [u8]> + '_ {
        let of_registers = self.rules.iter().filter_map(|entry| match entry.1 {
            Rule::Expression(expression) | Rule::ValueExpression(expression) => Some(expression),
            _ => None,
        });
        self.rows.iter().filter_map(|row| row.cfa.expression).chain(of_registers)
    }
}

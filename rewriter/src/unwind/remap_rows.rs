//! Writes the call frame program of a piece: the differences between the rows of its spans.

use super::encoding::{put_sleb, put_uleb};
use super::expression::put_shifted;
use super::instruction::{Rule, code};
use super::piece::Piece;
use super::rows::{Row, Rows, STACK_POINTER};

/// A probe that pushes less than this has not stepped over the red zone.
const RED_ZONE: u16 = 128;

/// Appends the program. It starts from the state that the rows' CIE sets up.
///
/// With `has_landing_pads`, what a probe has pushed also counts as outgoing arguments. An exception
/// that a signal handler throws into the probe then reaches its pad with the right stack pointer.
pub(super) fn put_program(
    out: &mut Vec<u8>,
    rows: &Rows,
    piece: &Piece,
    data_alignment: i64,
    has_landing_pads: bool,
) {
    let overwriting = piece.extents().filter(|extent| (1..RED_ZONE).contains(&extent.pushed));
    let mut overwritten: Vec<u64> = overwriting.map(|extent| extent.old_start).collect();
    overwritten.sort_unstable();

    let state = State { row: &rows.initial, pushed: 0, is_red_zone_lost: false };
    let mut writer = Writer { out, rows, data_alignment, has_landing_pads, position: 0, state };
    for extent in piece.extents() {
        let (first, later) = rows.rows[rows.index_at(extent.old_start)..].split_at(1);
        let state = State { row: &first[0], pushed: extent.pushed, is_red_zone_lost: false };
        let is_red_zone_lost = overwritten.binary_search(&extent.old_start).is_ok();
        writer.change(extent.at, State { is_red_zone_lost, ..state });
        let second = extent.old_start + 1;
        if second < extent.old_end && later.first().is_none_or(|row| row.address > second) {
            writer.change(extent.at + 1, state);
        }
        for row in later.iter().take_while(|row| row.address < extent.old_end) {
            writer.change(extent.position_of(row.address), State { row, ..state });
        }
    }
}

/// An old row, as it holds in a span.
#[derive(Clone, Copy)]
struct State<'w, 'a> {
    row: &'w Row<'a>,
    pushed: u16,
    /// Whether a probe of this instruction overwrites what lies below the stack pointer. Compilers
    /// do not describe a `pop`, and leave the rule pointing there; the register itself is right.
    is_red_zone_lost: bool,
}

struct Writer<'w, 'a> {
    out: &'w mut Vec<u8>,
    rows: &'w Rows<'a>,
    data_alignment: i64,
    has_landing_pads: bool,
    /// What the program has reached.
    position: u32,
    state: State<'w, 'a>,
}

impl<'w, 'a> Writer<'w, 'a> {
    fn change(&mut self, position: u32, new: State<'w, 'a>) {
        let old = self.state;
        let is_same_row = std::ptr::eq(new.row, old.row);
        if is_same_row && (new.pushed, new.is_red_zone_lost) == (old.pushed, old.is_red_zone_lost) {
            return;
        }
        let before = self.out.len();
        self.put_advance(position - self.position);
        let advanced = self.out.len();
        self.put_cfa(new.row, new.pushed);
        if new.row.rules != old.row.rules
            || new.is_red_zone_lost != old.is_red_zone_lost
            || (new.is_red_zone_lost && !is_same_row)
            || (self.rows.has_expressions && new.pushed != old.pushed)
        {
            self.put_rules(new);
        }
        let size = self.arguments_size(new.row, new.pushed);
        if size != self.arguments_size(old.row, old.pushed) {
            self.out.push(code::GNU_ARGS_SIZE);
            put_uleb(self.out, size);
        }
        if self.out.len() == advanced {
            self.out.truncate(before);
        } else {
            self.position = position;
        }
        self.state = new;
    }

    fn rules_of(
        &self,
        state: State<'w, 'a>,
    ) -> impl Iterator<Item = (u16, Rule<'a>)> + use<'w, 'a> {
        let (rows, data_alignment, cfa) = (self.rows, self.data_alignment, state.row.cfa);
        let may_lose =
            state.is_red_zone_lost && (cfa.register, cfa.expression) == (STACK_POINTER, None);
        rows.rules(state.row).iter().copied().filter(move |&(register, rule)| match rule {
            Rule::Offset(offset) if may_lose => {
                offset.saturating_mul(data_alignment).saturating_add(cfa.offset) >= 0
                    || rows.rule(&rows.initial, register).is_some()
            }
            _ => true,
        })
    }

    fn arguments_size(&self, row: &Row, pushed: u16) -> u64 {
        row.arguments_size.wrapping_add(if self.has_landing_pads { pushed.into() } else { 0 })
    }

    fn put_advance(&mut self, delta: u32) {
        let [a, b, c, d] = delta.to_le_bytes();
        match delta {
            0 => {}
            1..0x40 => self.out.push(code::ADVANCE_LOC | a),
            0x40..0x100 => self.out.extend([code::ADVANCE_LOC1, a]),
            0x100..0x1_0000 => self.out.extend([code::ADVANCE_LOC2, a, b]),
            _ => self.out.extend([code::ADVANCE_LOC4, a, b, c, d]),
        }
    }

    fn put_cfa(&mut self, row: &Row, pushed: u16) {
        let (old, new) = (self.state.row.cfa, row.cfa);
        if let Some(expression) = new.expression {
            if old.expression != new.expression || pushed != self.state.pushed {
                self.out.push(code::DEF_CFA_EXPRESSION);
                put_shifted(self.out, expression, pushed);
            }
            return;
        }
        let offset_of = |register, offset: i64, pushed: u16| {
            if register == STACK_POINTER { offset.wrapping_add(pushed.into()) } else { offset }
        };
        let offset = offset_of(new.register, new.offset, pushed);
        let same_register = old.expression.is_none() && old.register == new.register;
        if same_register && offset == offset_of(old.register, old.offset, self.state.pushed) {
            return;
        }
        // A negative offset that has no factored form relies on wrapping, as it did in the input.
        let is_factored = offset < 0 && offset.checked_rem(self.data_alignment) == Some(0);
        self.out.push(match (same_register, is_factored) {
            (true, false) => code::DEF_CFA_OFFSET,
            (true, true) => code::DEF_CFA_OFFSET_SF,
            (false, false) => code::DEF_CFA,
            (false, true) => code::DEF_CFA_SF,
        });
        if !same_register {
            put_uleb(self.out, new.register.into());
        }
        if is_factored {
            put_sleb(self.out, offset / self.data_alignment);
        } else {
            put_uleb(self.out, offset as u64);
        }
    }

    fn put_rules(&mut self, new: State<'w, 'a>) {
        let pushed = new.pushed;
        let mut old_rules = self.rules_of(self.state).peekable();
        for (register, rule) in self.rules_of(new) {
            while let Some(dropped) = old_rules.next_if(|old| old.0 < register) {
                self.put_restore(dropped.0);
            }
            let old = old_rules.next_if(|old| old.0 == register);
            let is_expression = matches!(rule, Rule::Expression(_) | Rule::ValueExpression(_));
            if old.is_none_or(|old| old.1 != rule) || (is_expression && pushed != self.state.pushed)
            {
                self.put_rule(register, rule, pushed);
            }
        }
        old_rules.for_each(|dropped| self.put_restore(dropped.0));
    }

    /// Only for a register that the CIE has no rule for: libgcc would not go back to that rule.
    fn put_restore(&mut self, register: u16) {
        if register < 0x40 {
            self.out.push(code::RESTORE | register as u8);
        } else {
            self.out.push(code::RESTORE_EXTENDED);
            put_uleb(self.out, register.into());
        }
    }

    fn put_rule(&mut self, register: u16, rule: Rule, pushed: u16) {
        if let (0..0x40, Rule::Offset(offset @ 0..)) = (register, rule) {
            self.out.push(code::OFFSET | register as u8);
            return put_uleb(self.out, offset as u64);
        }
        self.out.push(match rule {
            Rule::Undefined => code::UNDEFINED,
            Rule::SameValue => code::SAME_VALUE,
            Rule::Offset(_) => code::OFFSET_EXTENDED_SF,
            Rule::ValueOffset(_) => code::VAL_OFFSET_SF,
            Rule::Register(_) => code::REGISTER,
            Rule::Expression(_) => code::EXPRESSION,
            Rule::ValueExpression(_) => code::VAL_EXPRESSION,
        });
        put_uleb(self.out, register.into());
        match rule {
            Rule::Undefined | Rule::SameValue => {}
            Rule::Offset(offset) | Rule::ValueOffset(offset) => put_sleb(self.out, offset),
            Rule::Register(other) => put_uleb(self.out, other.into()),
            Rule::Expression(expression) | Rule::ValueExpression(expression) => {
                put_shifted(self.out, expression, pushed);
            }
        }
    }
}

//! The line table of a companion unit: the old header, and one new sequence for each piece.

use gimli::{Format, LineEncoding, LineRow, Section};

use super::moves::Moves;
use super::old_dwarf::{Dwarf, Unit};
use crate::unwind::{put_sleb, put_uleb};

/// Returns the table, and the indices of the pieces that it covers.
pub(super) fn table(dwarf: &Dwarf, unit: &Unit, moves: &Moves) -> Option<(Vec<u8>, Vec<usize>)> {
    let program = unit.line_program.clone()?;
    let header = program.header();
    let (encoding, opcode_base, format) =
        (header.line_encoding(), header.opcode_base(), header.format());
    if encoding.minimum_instruction_length != 1 || opcode_base <= gimli::DW_LNS_negate_stmt.0 {
        return None;
    }
    let length_size = usize::from(format.initial_length_size());
    let header_size = length_size + header.unit_length() - header.raw_program_buf().len();
    let old = dwarf.debug_line.reader().slice().get(header.offset().0..)?;
    let mut writer = Writer { out: old.get(..header_size)?.to_vec(), encoding, opcode_base };

    let (mut rows, mut sequence, mut covered) = (program.rows(), Vec::<LineRow>::new(), Vec::new());
    while let Ok(Some((_, row))) = rows.next_row() {
        if !row.end_sequence() {
            sequence.push(*row);
        } else if let Some(first) = sequence.first() {
            for index in moves.starting_in(first.address()..row.address()) {
                writer.put_sequence(&sequence, moves, index);
                covered.push(index);
            }
            sequence.clear();
        }
    }

    let mut table = writer.out;
    let length = ((table.len() - length_size) as u64).to_le_bytes();
    match format {
        Format::Dwarf32 => table[..4].copy_from_slice(&length[..4]),
        Format::Dwarf64 => table[4..12].copy_from_slice(&length),
    }
    Some((table, covered))
}

struct Writer {
    out: Vec<u8>,
    encoding: LineEncoding,
    opcode_base: u8,
}

/// The registers of the line machine that last from row to row.
struct State {
    offset: u32,
    file: u64,
    line: u64,
    column: u64,
    is_statement: bool,
}

impl Writer {
    /// Each old row is written once, at the first new byte that stands for its address, so that a
    /// breakpoint on a line comes before that line's probe. A stub only repeats the row of its site
    /// as no statement: it then takes no breakpoint, and a step does not stop in it.
    fn put_sequence(&mut self, rows: &[LineRow], moves: &Moves, index: usize) {
        let piece = moves.piece(index);
        self.out.extend([0, 9, gimli::DW_LNE_set_address.0]);
        self.out.extend(moves.range(index).start.to_le_bytes());
        let is_statement = self.encoding.default_is_stmt;
        let mut state = State { offset: 0, file: 1, line: 1, column: 0, is_statement };

        let origin = piece.origin.map_or(0, |origin| origin.0);
        let mut unwritten = rows.partition_point(|row| row.address() < origin);
        let mut current = None;
        for extent in piece.extents() {
            if rows.get(unwritten).is_none_or(|row| row.address() > extent.old_start) {
                let after =
                    rows[..unwritten].partition_point(|row| row.address() <= extent.old_start);
                if let Some(repeated) = after.checked_sub(1).filter(|&row| Some(row) != current) {
                    self.put_row(&mut state, extent.at, &rows[repeated], current.is_none());
                    current = Some(repeated);
                }
            }
            while let Some(row) = rows.get(unwritten).filter(|row| row.address() < extent.old_end) {
                self.put_marks(row);
                let offset = extent.position_of(row.address()).max(state.offset);
                self.put_row(&mut state, offset, row, row.is_stmt());
                (current, unwritten) = (Some(unwritten), unwritten + 1);
            }
        }
        self.put_with_operand(gimli::DW_LNS_advance_pc, (piece.len - state.offset).into());
        self.out.extend([0, 1, gimli::DW_LNE_end_sequence.0]);
    }

    fn put_with_operand(&mut self, opcode: gimli::DwLns, operand: u64) {
        self.out.push(opcode.0);
        put_uleb(&mut self.out, operand);
    }

    fn put_marks(&mut self, row: &LineRow) {
        if row.prologue_end() && self.opcode_base > gimli::DW_LNS_set_prologue_end.0 {
            self.out.push(gimli::DW_LNS_set_prologue_end.0);
        }
        if row.discriminator() != 0 {
            let digits = row.discriminator().ilog2() as u8 / 7 + 1;
            self.out.extend([0, 1 + digits, gimli::DW_LNE_set_discriminator.0]);
            put_uleb(&mut self.out, row.discriminator());
        }
    }

    fn put_row(&mut self, state: &mut State, offset: u32, row: &LineRow, is_statement: bool) {
        let (file, line) = (row.file_index(), row.line().map_or(0, u64::from));
        let column = match row.column() {
            gimli::ColumnType::LeftEdge => 0,
            gimli::ColumnType::Column(column) => column.get(),
        };
        if file != state.file {
            self.put_with_operand(gimli::DW_LNS_set_file, file);
        }
        if column != state.column {
            self.put_with_operand(gimli::DW_LNS_set_column, column);
        }
        if is_statement != state.is_statement {
            self.out.push(gimli::DW_LNS_negate_stmt.0);
        }
        let (mut bytes, mut lines) = (offset - state.offset, line.wrapping_sub(state.line) as i64);
        if self.special_opcode(0, lines).is_none() {
            self.out.push(gimli::DW_LNS_advance_line.0);
            put_sleb(&mut self.out, std::mem::take(&mut lines));
        }
        if self.special_opcode(bytes, lines).is_none() {
            self.put_with_operand(gimli::DW_LNS_advance_pc, std::mem::take(&mut bytes).into());
        }
        self.out.push(self.special_opcode(bytes, lines).unwrap_or(gimli::DW_LNS_copy.0));
        *state = State { offset, file, line, column, is_statement };
    }

    /// The one byte that advances both address and line and adds a row, if there is one.
    fn special_opcode(&self, bytes: u32, lines: i64) -> Option<u8> {
        let range = i64::from(self.encoding.line_range);
        let lines = lines.checked_sub(self.encoding.line_base.into())?;
        let opcode = Some(lines).filter(|lines| (0..range).contains(lines))?;
        u8::try_from(opcode + range * i64::from(bytes) + i64::from(self.opcode_base)).ok()
    }
}

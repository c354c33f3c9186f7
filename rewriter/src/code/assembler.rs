//! Collects the bytes of a clone, and gives each branch the shortest form that reaches.
//!
//! Branches and alignment are *gaps*: they take no room until [`Assembler::finish_piece`] knows all
//! their sizes. Everything else is final as it is written, apart from the fields that fixups name.

use super::fixup::{Base, Fixup};
use crate::unwind::{Span, SpanKind};

const SHORT_BRANCH: u8 = 2;
/// What compilers align the heads of loops to, and the most padding that they spend on it.
const LOOP_ALIGNMENT: u32 = 16;
const MAX_LOOP_PADDING: u32 = 10;

/// The recommended no-operation of each length.
const NOPS: [&[u8]; MAX_LOOP_PADDING as usize + 1] = [
    b"",
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\0",
    b"\x0f\x1f\x40\0",
    b"\x0f\x1f\x44\0\0",
    b"\x66\x0f\x1f\x44\0\0",
    b"\x0f\x1f\x80\0\0\0\0",
    b"\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x2e\x0f\x1f\x84\0\0\0\0\0",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(pub u32);

/// When a branch is taken: the low four bits of its opcode, or always.
pub(super) type Condition = Option<u8>;
pub(super) const ALWAYS: Condition = None;
pub(super) const ABOVE_OR_EQUAL: Condition = Some(3);
pub(super) const NOT_ZERO: Condition = Some(5);

/// The machine code of one piece, before it has an address.
pub(super) struct Blob {
    pub bytes: Box<[u8]>,
    pub fixups: Box<[Fixup]>,
    pub spans: Vec<Span>,
}

/// A position: so many fixed bytes and so many gaps come before it.
#[derive(Clone, Copy, Default)]
struct Mark {
    bytes: u32,
    gaps: u32,
}

struct Gap {
    bytes_before: u32,
    size: u8,
    /// `None` for alignment.
    branch: Option<(Condition, Label)>,
}

struct SpanStart {
    mark: Mark,
    old: u32,
    kind: SpanKind,
    /// If the span is one branch: the size at which it counts as copied.
    old_branch_size: Option<u8>,
}

#[derive(Default)]
pub(super) struct Assembler {
    bytes: Vec<u8>,
    gaps: Vec<Gap>,
    /// For each gap, the total size of those before it; and then that of all.
    gap_bytes: Vec<u32>,
    fixups: Vec<(Mark, Base)>,
    spans: Vec<SpanStart>,
    /// Once its piece is finished, a label's mark has no gaps: it is the offset.
    labels: Vec<Mark>,
    bound: Vec<Label>,
}

impl Assembler {
    /// Starts a function, whose first `labels` labels exist already.
    pub fn start_function(&mut self, labels: usize) {
        self.labels.clear();
        self.labels.resize(labels, Mark::default());
        self.start_piece();
    }

    fn start_piece(&mut self) {
        self.bytes.clear();
        self.gaps.clear();
        self.fixups.clear();
        self.spans.clear();
        self.bound.clear();
    }

    fn here(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(Mark::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.here();
        self.bound.push(label);
    }

    /// Where a label of a finished piece lies in it.
    pub fn offset_of(&self, label: Label) -> u32 {
        self.labels[label.0 as usize].bytes
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Puts `head`, and a 32-bit field that gets its value from `base` and `addend`.
    pub fn put_field(&mut self, head: &[u8], base: Base, addend: u32) {
        self.put(head);
        self.fixups.push((self.here(), base));
        self.put(&addend.to_le_bytes());
    }

    /// A branch to a label of the same piece.
    pub fn branch(&mut self, condition: Condition, label: Label) {
        let branch = Some((condition, label));
        self.gaps.push(Gap { bytes_before: self.here().bytes, size: SHORT_BRANCH, branch });
    }

    /// A branch to anywhere.
    pub fn long_branch(&mut self, condition: Condition, base: Base, addend: u32) {
        match condition {
            None => self.put_field(&[0xe9], base, addend),
            Some(code) => self.put_field(&[0x0f, 0x80 | code], base, addend),
        }
    }

    pub fn align_loop(&mut self) {
        self.gaps.push(Gap { bytes_before: self.here().bytes, size: 0, branch: None });
    }

    /// Says which old instruction the following bytes stand for.
    pub fn span(&mut self, old: u32, kind: SpanKind) {
        self.spans.push(SpanStart { mark: self.here(), old, kind, old_branch_size: None });
    }

    /// A branch in a span of its own, which stands for an old branch of `size` bytes.
    pub fn copy_branch(&mut self, old: u32, size: u8, condition: Condition, label: Label) {
        let kind = SpanKind::Inserted { pushed: 0 };
        self.spans.push(SpanStart { mark: self.here(), old, kind, old_branch_size: Some(size) });
        self.branch(condition, label);
    }

    pub fn finish_piece(&mut self) -> Blob {
        self.relax();
        let fixups = self.fixups.iter().map(|&(mark, base)| Fixup { at: self.offset(mark), base });
        let blob = Blob { bytes: self.encode(), fixups: fixups.collect(), spans: self.spans() };
        for index in 0..self.bound.len() {
            let label = self.bound[index].0 as usize;
            self.labels[label] = Mark { bytes: self.offset(self.labels[label]), gaps: 0 };
        }
        self.start_piece();
        blob
    }

    fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.gap_bytes[mark.gaps as usize]
    }

    /// From the end of the branch in gap `index` to its label.
    fn distance(&self, index: usize, label: Label) -> i32 {
        let end = self.gaps[index].bytes_before + self.gap_bytes[index + 1];
        self.offset(self.labels[label.0 as usize]).wrapping_sub(end) as i32
    }

    /// Lengthens branches until all reach. None ever shrinks, so this ends.
    fn relax(&mut self) {
        loop {
            self.gap_bytes.clear();
            let mut total = 0;
            for gap in &mut self.gaps {
                self.gap_bytes.push(total);
                if gap.branch.is_none() {
                    let padding = (gap.bytes_before + total).wrapping_neg() % LOOP_ALIGNMENT;
                    gap.size = if padding <= MAX_LOOP_PADDING { padding as u8 } else { 0 };
                }
                total += u32::from(gap.size);
            }
            self.gap_bytes.push(total);

            let mut is_stable = true;
            for index in 0..self.gaps.len() {
                if let Gap { size: SHORT_BRANCH, branch: Some((condition, label)), .. } =
                    self.gaps[index]
                    && i8::try_from(self.distance(index, label)).is_err()
                {
                    self.gaps[index].size = if condition == ALWAYS { 5 } else { 6 };
                    is_stable = false;
                }
            }
            if is_stable {
                return;
            }
        }
    }

    fn encode(&self) -> Box<[u8]> {
        let mut code = Vec::with_capacity(self.offset(self.here()) as usize);
        let mut copied = 0;
        for (index, gap) in self.gaps.iter().enumerate() {
            code.extend_from_slice(&self.bytes[copied..gap.bytes_before as usize]);
            copied = gap.bytes_before as usize;
            let Some((condition, label)) = gap.branch else {
                code.extend_from_slice(NOPS[usize::from(gap.size)]);
                continue;
            };
            let [a, b, c, d] = self.distance(index, label).to_le_bytes();
            match (gap.size, condition) {
                (SHORT_BRANCH, None) => code.extend_from_slice(&[0xeb, a]),
                (SHORT_BRANCH, Some(when)) => code.extend_from_slice(&[0x70 | when, a]),
                (_, None) => code.extend_from_slice(&[0xe9, a, b, c, d]),
                (_, Some(when)) => code.extend_from_slice(&[0x0f, 0x80 | when, a, b, c, d]),
            }
        }
        code.extend_from_slice(&self.bytes[copied..]);
        code.into_boxed_slice()
    }

    /// The spans without the empty ones, and without those that merely continue the one before.
    fn spans(&self) -> Vec<Span> {
        let mut spans: Vec<Span> = Vec::with_capacity(self.spans.len());
        for &SpanStart { mark, old, mut kind, old_branch_size } in &self.spans {
            if old_branch_size.is_some_and(|size| size == self.gaps[mark.gaps as usize].size) {
                kind = SpanKind::Copied;
            }
            let span = Span { at: self.offset(mark), old, kind };
            spans.pop_if(|last| last.at == span.at);
            let continues = spans.last().is_some_and(|last| {
                let advance = if kind == SpanKind::Copied { span.at - last.at } else { 0 };
                last.kind == kind && last.old + advance == old
            });
            if !continues {
                spans.push(span);
            }
        }
        spans.shrink_to_fit();
        spans
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::OldAddress;
    use crate::survey::decoder;

    #[test]
    fn every_branch_reaches_its_label_whatever_lies_between() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut assembler = Assembler::default();
        let mut sizes = std::collections::BTreeSet::new();
        for _ in 0..200 {
            let count = random.u32(1..80);
            assembler.start_function(count as usize);
            let mut targets = Vec::new();
            for label in 0..count {
                if random.u8(..4) == 0 {
                    assembler.align_loop();
                }
                assembler.bind(Label(label));
                assembler.put(&b"\x50".repeat(random.usize(..20)));
                targets.push(Label(random.u32(..count)));
                assembler.branch(random.bool().then(|| random.u8(..16)), targets[label as usize]);
            }
            let blob = assembler.finish_piece();
            let branches: Vec<_> = (decoder(&blob.bytes, OldAddress(0)).into_iter())
                .filter(|found| found.is_jcc_short_or_near() || found.is_jmp_short_or_near())
                .collect();
            sizes.extend(branches.iter().map(|branch| branch.len()));
            let reached: Vec<_> = branches.iter().map(|to| to.near_branch64() as u32).collect();
            let wanted: Vec<_> = targets.iter().map(|&to| assembler.offset_of(to)).collect();
            assert_eq!(reached, wanted);
        }
        assert_eq!(Vec::from_iter(sizes), [2, 5, 6]);
    }
}

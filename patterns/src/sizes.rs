//! The four size flags, and the minimums that follow from those that were given.

const DEFAULT_INSTRUCTIONS: u64 = 1024;
const BYTES_PER_INSTRUCTION: u64 = 4;

/// What the user gave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SizeFlags {
    /// `-i`
    pub instructions: Option<u64>,
    /// `-r`
    pub bytes: Option<u64>,
    /// `--min-instructions-loop`
    pub loop_instructions: Option<u64>,
    /// `--min-address-range-loop`
    pub loop_bytes: Option<u64>,
    /// `ROCPROFSYS_DEFAULT_MIN_INSTRUCTIONS`
    pub default_instructions: Option<u64>,
}

/// A function must reach both of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minimum {
    /// Its number of instructions.
    pub instructions: u64,
    /// Its size.
    pub bytes: u64,
}

/// The static size rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Minimums {
    /// For functions without a loop.
    pub plain: Minimum,
    /// For functions with one.
    pub with_loop: Minimum,
}

impl SizeFlags {
    /// `None` if no flag was given: size then plays no part, and the runtime mutes instead.
    pub fn minimums(self) -> Option<Minimums> {
        if self == Self::default() {
            return None;
        }
        let instructions = self.default_instructions.unwrap_or(DEFAULT_INSTRUCTIONS);
        let bytes = instructions.saturating_mul(BYTES_PER_INSTRUCTION);
        let given = Minimum::given(self.instructions, self.bytes);
        let plain = given.unwrap_or(Minimum { instructions, bytes });
        let with_loop = Minimum::given(
            self.loop_instructions.or(self.instructions),
            self.loop_bytes.or(self.bytes),
        );
        Some(Minimums { plain, with_loop: with_loop.unwrap_or(plain) })
    }
}

impl Minimum {
    /// One measure given alone switches the other off.
    fn given(instructions: Option<u64>, bytes: Option<u64>) -> Option<Self> {
        instructions.or(bytes)?;
        Some(Self { instructions: instructions.unwrap_or(0), bytes: bytes.unwrap_or(0) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_that_were_not_given_follow_those_that_were() {
        const NO: Option<u64> = None;
        for (given, expected) in [
            ([NO, NO, NO, NO, NO], None),
            ([Some(5), NO, NO, NO, NO], Some([5, 0, 5, 0])),
            ([NO, Some(9), NO, NO, NO], Some([0, 9, 0, 9])),
            ([Some(5), Some(9), NO, NO, NO], Some([5, 9, 5, 9])),
            ([NO, NO, Some(5), NO, NO], Some([1024, 4096, 5, 0])),
            ([NO, NO, NO, Some(9), NO], Some([1024, 4096, 0, 9])),
            ([Some(50), NO, Some(5), NO, NO], Some([50, 0, 5, 0])),
            ([NO, NO, NO, NO, Some(10)], Some([10, 40, 10, 40])),
        ] {
            let [instructions, bytes, loop_instructions, loop_bytes, default_instructions] = given;
            let flags = SizeFlags {
                instructions,
                bytes,
                loop_instructions,
                loop_bytes,
                default_instructions,
            };
            let found = flags.minimums().map(|Minimums { plain, with_loop }| {
                [plain.instructions, plain.bytes, with_loop.instructions, with_loop.bytes]
            });
            assert_eq!(found, expected, "{given:?}");
        }
    }
}

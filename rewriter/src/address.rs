//! The three kinds of position that the rewriter handles, as types that cannot be mixed up.
//!
//! Addresses are link-time ones: the loader adds the same bias to old and new alike.

use std::fmt;
use std::ops::{Add, AddAssign, Sub};

macro_rules! position {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl $name {
            /// The position `displacement` bytes away, wrapping as the processor does.
            pub fn offset(self, displacement: i64) -> Self {
                Self(self.0.wrapping_add_signed(displacement))
            }

            /// The next multiple of `alignment`, where 0 means 1 as it does in ELF.
            pub fn align_up(self, alignment: u64) -> Self {
                Self(self.0.next_multiple_of(alignment.max(1)))
            }
        }

        // Positions come from untrusted files, so arithmetic wraps and look-ups check the result.
        impl Add<u64> for $name {
            type Output = Self;
            fn add(self, bytes: u64) -> Self {
                Self(self.0.wrapping_add(bytes))
            }
        }

        impl AddAssign<u64> for $name {
            fn add_assign(&mut self, bytes: u64) {
                *self = *self + bytes;
            }
        }

        impl Sub for $name {
            type Output = u64;
            fn sub(self, earlier: Self) -> u64 {
                self.0.wrapping_sub(earlier.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }
    };
}

position! {
    /// An address in the input. It means the same in the output, where nothing old has shifted.
    OldAddress
}

position! {
    /// An address in one of the segments that the rewriter adds.
    NewAddress
}

position! {
    /// A distance from the start of a file.
    FileOffset
}

//! The types that settings have, and how each is read from text.

use std::time::Duration;

/// What a setting holds, as far as a config file or a flag needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// On or off.
    Boolean,
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// Words, separated by commas or blanks.
    List,
    /// Anything else.
    Text,
}

impl Kind {
    /// The name in `rocprof-sys-avail` and in the metadata.
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "bool",
            Self::Integer => "integer",
            Self::Number => "double",
            Self::List | Self::Text => "string",
        }
    }
}

/// A type that a setting can have.
pub(crate) trait Value: Sized + PartialEq {
    const KIND: Kind;

    /// Reads `text`, or says what was expected. Parts of it that are understood but cannot be
    /// honoured are named in `remarks`.
    fn parse(text: &str, remarks: &mut Vec<String>) -> Result<Self, String>;
}

/// Reads a boolean in any of upstream's spellings.
pub fn parse_boolean(text: &str) -> Result<bool, String> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "y" | "t" => Ok(true),
        "off" | "false" | "no" | "n" | "f" => Ok(false),
        digits if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            Ok(digits.bytes().any(|byte| byte != b'0'))
        }
        _ => Err("expected on or off".to_owned()),
    }
}

/// The words of a list.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c == ',' || c == ';').filter(|word| !word.is_empty())
}

impl Value for bool {
    const KIND: Kind = Kind::Boolean;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        parse_boolean(text)
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::Integer;

            fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
                text.parse().map_err(|_| {
                    format!("expected a whole number from {} to {}", Self::MIN, Self::MAX)
                })
            }
        }
    )*};
}
integers!(i32, i64, u32, u64, std::num::NonZeroU32);

impl Value for f64 {
    const KIND: Kind = Kind::Number;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.ok_or_else(|| "expected a number, such as 2 or 0.5".to_owned())
    }
}

impl Value for Duration {
    const KIND: Kind = Kind::Number;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        // Thirty years: sums of such times fit 64 bits of nanoseconds.
        const LONGEST: f64 = 1e9;
        let seconds = text.parse().ok().filter(|seconds| (0.0..=LONGEST).contains(seconds));
        seconds
            .map(|seconds| Duration::from_secs_f64(seconds.abs()))
            .ok_or_else(|| "expected a number of seconds, such as 2 or 0.5".to_owned())
    }
}

impl Value for String {
    const KIND: Kind = Kind::Text;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            return Err("expected text in UTF-8".to_owned());
        }
        Ok(text.to_owned())
    }
}

/// A list whose words mean nothing to us.
impl Value for Vec<String> {
    const KIND: Kind = Kind::List;

    fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
        Ok(words(text).map(str::to_owned).collect())
    }
}

/// An enum that is set by name. The first spelling of a variant is the one that is shown.
macro_rules! choice {
    ($(#[$doc:meta])* $type:ident {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $type {
            /// The name that selects it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl $crate::value::Value for $type {
            const KIND: $crate::value::Kind = $crate::value::Kind::Text;

            fn parse(text: &str, _: &mut Vec<String>) -> Result<Self, String> {
                $(if [$name $(, $alias)*].iter().any(|name| name.eq_ignore_ascii_case(text)) {
                    return Ok(Self::$variant);
                })+
                Err(format!("expected one of {}", [$($name),+].join(", ")))
            }
        }
    };
}
pub(crate) use choice;

choice! {
    /// Whether hot and tiny functions are muted.
    Throttle {
        /// As the rewritten file asks: on, unless it was written with a size flag.
        Auto = "auto",
        /// Always.
        On = "on" | "true" | "yes" | "y" | "t" | "1",
        /// Never.
        Off = "off" | "false" | "no" | "n" | "f" | "0",
    }
}

choice! {
    /// Where time stamps come from.
    ClockChoice {
        /// The time stamp counter if it can be trusted, else the kernel's clock.
        Auto = "auto",
        /// The time stamp counter.
        Tsc = "tsc",
        /// The kernel's monotonic clock.
        Kernel = "kernel" | "monotonic",
    }
}

choice! {
    /// What happens when the recording reaches its limit.
    FillPolicy {
        /// The newest events are dropped.
        Discard = "discard",
        /// The oldest events are dropped.
        RingBuffer = "ring_buffer",
    }
}

choice! {
    /// The unit of times in the profile.
    TimeUnit {
        /// Nanoseconds.
        Nanoseconds = "nsec" | "ns" | "nanosecond" | "nanoseconds",
        /// Microseconds.
        Microseconds = "usec" | "us" | "microsecond" | "microseconds",
        /// Milliseconds.
        Milliseconds = "msec" | "ms" | "millisecond" | "milliseconds",
        /// Seconds.
        Seconds = "sec" | "s" | "second" | "seconds",
        /// Minutes.
        Minutes = "min" | "minute" | "minutes",
        /// Hours.
        Hours = "hr" | "hour" | "hours",
    }
}

impl TimeUnit {
    /// How many nanoseconds it is.
    pub fn nanoseconds(self) -> u64 {
        match self {
            Self::Nanoseconds => 1,
            Self::Microseconds => 1_000,
            Self::Milliseconds => 1_000_000,
            Self::Seconds => 1_000_000_000,
            Self::Minutes => 60_000_000_000,
            Self::Hours => 3_600_000_000_000,
        }
    }
}

choice! {
    /// The unit of sizes in the profile.
    MemoryUnit {
        /// Bytes.
        Bytes = "B" | "byte" | "bytes",
        /// 1000 bytes.
        Kilobytes = "KB" | "kilobyte" | "kilobytes",
        /// 1000 kilobytes.
        Megabytes = "MB" | "megabyte" | "megabytes",
        /// 1000 megabytes.
        Gigabytes = "GB" | "gigabyte" | "gigabytes",
        /// 1024 bytes.
        Kibibytes = "KiB",
        /// 1024 kibibytes.
        Mebibytes = "MiB",
        /// 1024 mebibytes.
        Gibibytes = "GiB",
    }
}

impl MemoryUnit {
    /// How many bytes it is.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bytes => 1,
            Self::Kilobytes => 1_000,
            Self::Megabytes => 1_000_000,
            Self::Gigabytes => 1_000_000_000,
            Self::Kibibytes => 1 << 10,
            Self::Mebibytes => 1 << 20,
            Self::Gibibytes => 1 << 30,
        }
    }
}

choice! {
    /// What a run is for.
    Mode {
        /// A trace and a profile.
        Trace = "trace",
        /// Code coverage alone.
        Coverage = "coverage",
        /// A trace and a profile, with sampling on unless it is turned off.
        Sampling = "sampling",
        /// Causal experiments alone.
        Causal = "causal",
    }
}

//! Numbers for the text table. A large table has millions, and `format!` is slow for floats.

use std::fmt::Write;

/// A double holds no more digits than these.
const MOST_DECIMALS: u32 = 17;

#[derive(Clone, Copy)]
pub struct Notation {
    decimals: u32,
    scientific: bool,
}

impl Notation {
    pub const fn new(decimals: u32, scientific: bool) -> Self {
        Self {
            decimals: if decimals < MOST_DECIMALS { decimals } else { MOST_DECIMALS },
            scientific,
        }
    }

    pub fn append(self, value: f64, out: &mut String) {
        let decimals = self.decimals as usize;
        let scaled = value.abs() * 10u64.pow(self.decimals) as f64;
        if self.scientific {
            let text = format!("{value:.decimals$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            write!(out, "{digits}e{:+03}", exponent.parse().unwrap_or(0)).ok();
        } else if scaled < 1e15 {
            let units = (scaled + 0.5) as u64;
            if value < 0.0 && units > 0 {
                out.push('-');
            }
            append_units(units, decimals, out);
        } else {
            write!(out, "{value:.decimals$}").ok();
        }
    }
}

/// Appends `units`, with a point before its last `decimals` digits.
pub fn append_units(mut units: u64, decimals: usize, out: &mut String) {
    let mut digits = [b'0'; 20];
    let mut start = digits.len();
    while units > 0 {
        start -= 1;
        digits[start] += (units % 10) as u8;
        units /= 10;
    }
    let point = digits.len() - decimals;
    let text = |digits| std::str::from_utf8(digits).unwrap_or_default();
    out.push_str(text(&digits[start.min(point - 1)..point]));
    if decimals > 0 {
        out.push('.');
        out.push_str(text(&digits[point..]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(value: f64, decimals: u32, scientific: bool) -> String {
        let mut text = String::new();
        Notation::new(decimals, scientific).append(value, &mut text);
        text
    }

    #[test]
    fn agrees_with_the_standard_library() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..10_000 {
            let (value, decimals) = (random.f64() * 10f64.powi(random.i32(-9..4)), random.u32(..7));
            assert_eq!(shown(value, decimals, false), format!("{value:.*}", decimals as usize));
        }
    }

    #[test]
    fn signs_extremes_and_exponents() {
        assert_eq!(shown(-1.256, 2, false), "-1.26");
        assert_eq!(shown(-0.001, 2, false), "0.00");
        assert_eq!(shown(1e18, 1, false), "1000000000000000000.0");
        assert_eq!(shown(0.0, 1000, false), "0.00000000000000000");
        assert_eq!(shown(0.00125, 3, true), "1.250e-03");
    }
}

//! Numbers for the text table. A large table has millions, and `format!` is slow for floats.

/// A double holds no more digits than these.
const MOST_DECIMALS: u32 = 17;
/// Room for the largest double, with its sign and decimals.
const LONGEST_NUMBER: usize = 330;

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

    /// The characters that `value` takes.
    pub fn width(self, value: f64) -> usize {
        self.put(value, &mut [0; LONGEST_NUMBER])
    }

    pub fn text(self, value: f64) -> String {
        let mut cell = [0; LONGEST_NUMBER];
        let width = self.put(value, &mut cell);
        String::from_utf8_lossy(&cell[LONGEST_NUMBER - width..]).into()
    }

    /// Writes `value` at the end of `cell`, and returns its width.
    pub fn put(self, value: f64, cell: &mut [u8]) -> usize {
        let decimals = self.decimals as usize;
        let scaled = value.abs() * 10u64.pow(self.decimals) as f64;
        let text = if self.scientific {
            let text = format!("{value:.decimals$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            format!("{digits}e{:+03}", exponent.parse().unwrap_or(0))
        } else if scaled < 1e15 {
            let units = (scaled + 0.5) as u64;
            let (width, is_negative) = (put_units(units, decimals, cell), value < 0.0 && units > 0);
            if is_negative {
                cell[cell.len() - width - 1] = b'-';
            }
            return width + usize::from(is_negative);
        } else {
            format!("{value:.decimals$}")
        };
        let start = cell.len() - text.len();
        cell[start..].copy_from_slice(text.as_bytes());
        text.len()
    }
}

/// Writes `units` at the end of `cell`, with a point before its last `decimals` digits, and
/// returns its width.
#[inline]
pub fn put_units(mut units: u64, decimals: usize, cell: &mut [u8]) -> usize {
    let mut width = 0;
    for place in cell.iter_mut().rev() {
        if width == decimals && decimals > 0 {
            *place = b'.';
        } else {
            (*place, units) = (b'0' + (units % 10) as u8, units / 10);
            if width >= decimals && units == 0 {
                break;
            }
        }
        width += 1;
    }
    width + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(value: f64, decimals: u32, scientific: bool) -> String {
        let notation = Notation::new(decimals, scientific);
        let mut cell = vec![b'?'; notation.width(value)];
        notation.put(value, &mut cell);
        String::from_utf8(cell).unwrap()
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
        assert_eq!(shown(f64::MIN, 17, false), format!("{:.17}", f64::MIN));
        assert_eq!(shown(0.00125, 3, true), "1.250e-03");
    }
}

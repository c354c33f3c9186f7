//! Numbers and names as they stand in messages, and the way that messages reach the user.

use std::io::{self, Write};

pub use rocprof_sys_symbols::printable;

/// Prints lines on stderr in one write, so that those of several ranks do not mix.
pub fn say<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) {
    let line = |line: T| format!("[rocprof-sys] {}\n", printable(line.as_ref()));
    let text: String = lines.into_iter().map(line).collect();
    // The program may have closed its stderr, which is no reason to stop.
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Such as "12,000".
pub fn grouped(count: u64) -> String {
    let mut digits = count.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// Such as "1 call" or "12,000 calls".
pub fn counted(count: u64, noun: &str) -> String {
    let digits = grouped(count);
    match noun.strip_suffix("ity") {
        _ if count == 1 => format!("{digits} {noun}"),
        Some(stem) => format!("{digits} {stem}ities"),
        None => format!("{digits} {noun}s"),
    }
}

/// Such as "1.50 ms".
pub fn duration(ns: u64) -> String {
    scaled(ns, ["ns", "us", "ms", "s"])
}

/// Such as "12.3 MB".
pub fn size(bytes: u64) -> String {
    scaled(bytes, ["B", "KB", "MB", "GB"])
}

fn scaled(amount: u64, units: [&str; 4]) -> String {
    let step = (amount.max(1).ilog10() / 3).min(3);
    let value = amount as f64 / 1000f64.powi(step as i32);
    let decimals = if step == 0 { 0 } else { 2u32.saturating_sub(amount.ilog10() - 3 * step) };
    format!("{value:.*} {}", decimals as usize, units[step as usize])
}

/// The first few of `items`, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Such as "0-3, 7 and 2 more", for numbers in order.
pub fn ranges(numbers: impl IntoIterator<Item = u32>) -> String {
    let mut runs: Vec<(u32, u32)> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == number => *last = number,
            _ => runs.push((number, number)),
        }
    }
    const SHOWN: usize = 12;
    let text = |&(first, last): &(u32, u32)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let shown = runs.iter().take(SHOWN).map(text).collect::<Vec<_>>().join(", ");
    match runs.iter().skip(SHOWN).map(|(first, last)| last - first + 1).sum::<u32>() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        let counts = [1, 999, 1000, 123_456, 1_234_567].map(|count| counted(count, "call"));
        assert_eq!(
            counts,
            ["1 call", "999 calls", "1,000 calls", "123,456 calls", "1,234,567 calls"]
        );
        let times = [0, 999, 1500, 12_340_000, 7_200_000_000_000].map(duration);
        assert_eq!(times, ["0 ns", "999 ns", "1.50 us", "12.3 ms", "7200 s"]);
    }
}

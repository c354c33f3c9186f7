//! The kernel's files that the metrics of the process come from.

use std::collections::BTreeMap;

use rustix::fs::{Mode, OFlags};

use crate::own_io;

pub(super) const STATUS: &str = "/proc/thread-self/status";

/// A whole file; empty if it cannot be read.
pub(super) fn read(path: &str) -> String {
    let mut bytes = Vec::new();
    if let Ok(file) = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) {
        let mut piece = [0; 4096];
        while let Ok(length @ 1..) = rustix::io::read(&file, &mut piece) {
            bytes.extend_from_slice(&piece[..length]);
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The number on the line `name: number`.
pub(super) fn number(text: &str, name: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    rest.split_whitespace().next()?.parse().ok()
}

pub(super) fn peak_bytes() -> Option<u64> {
    let status = read(STATUS);
    own_io::note_read(status.len());
    Some(number(&status, "VmHWM")? * 1024)
}

/// Each interface of `/proc/net/dev`, with the bytes and packets received, and those sent.
pub(super) fn interfaces(text: &str) -> impl Iterator<Item = (&str, [u64; 4])> {
    text.lines().filter_map(|line| {
        let (name, columns) = line.rsplit_once(':')?;
        let column = |index| columns.split_whitespace().nth(index)?.parse().ok();
        Some((name.trim(), [column(0)?, column(1)?, column(8)?, column(9)?]))
    })
}

/// The network traffic since the first reading, however interfaces come and go.
#[derive(Default)]
pub(super) struct Traffic {
    latest: BTreeMap<String, [u64; 4]>,
    totals: Vec<Option<[u64; 4]>>,
}

impl Traffic {
    /// Takes in `/proc/net/dev`, and gives a total for each of `wanted` that has been seen. An empty
    /// name stands for all interfaces but the loopback.
    pub(super) fn update(&mut self, text: &str, wanted: &[String]) -> &[Option<[u64; 4]>] {
        let earlier = std::mem::take(&mut self.latest);
        self.totals.resize(wanted.len(), None);
        for (name, counts) in interfaces(text) {
            let before = earlier.get(name).unwrap_or(&counts);
            for (wanted, total) in wanted.iter().zip(&mut self.totals) {
                if wanted == name || wanted.is_empty() && name != "lo" {
                    let sum = total.unwrap_or_default();
                    let grown = |at: usize| sum[at] + counts[at].saturating_sub(before[at]);
                    *total = Some(std::array::from_fn(grown));
                }
            }
            self.latest.insert(name.to_owned(), counts);
        }
        &self.totals
    }
}

/// Each CPU of `/proc/cpuinfo`, with its frequency in kilohertz.
pub(super) fn frequencies(text: &str) -> impl Iterator<Item = (u32, u64)> {
    text.split("\n\n").filter_map(|cpu| {
        let field = |name| {
            let rest = cpu.lines().find_map(|line| line.strip_prefix(name))?;
            Some(rest.split_once(':')?.1.trim())
        };
        let megahertz: f64 = field("cpu MHz")?.parse().ok()?;
        Some((field("processor")?.parse().ok()?, (megahertz * 1e3).round() as u64))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interface_that_comes_or_goes_is_no_traffic() {
        let (mut traffic, wanted) = (Traffic::default(), [String::new(), "b".to_owned()]);
        let mut received = |rows: &[(&str, u64)]| -> Vec<_> {
            let row = |(name, bytes): &(&str, u64)| format!("{name}: {bytes} 0 0 0 0 0 0 0 0 0\n");
            let text: String = rows.iter().map(row).collect();
            traffic.update(&text, &wanted).iter().map(|total| Some((*total)?[0])).collect()
        };
        assert_eq!(received(&[("lo", 1), ("a", 100)]), [Some(0), None]);
        assert_eq!(received(&[("lo", 9), ("a", 110), ("b", 5000)]), [Some(10), Some(0)]);
        assert_eq!(received(&[("b", 5003)]), [Some(13), Some(3)]);
    }

    #[test]
    fn the_kernels_tables_are_read_by_column_and_name() {
        let network = "Inter-|   Receive  |  Transmit\n face |bytes    packets|bytes    packets\n    \
                       lo: 1 2 0 0 0 0 0 0 3 4 0 0 0 0 0 0\n  eth0:50 6 0 0 0 0 0 9 70 8 0 0 0 0 0 0\n";
        let expected = [("lo", [1, 2, 3, 4]), ("eth0", [50, 6, 70, 8])];
        assert_eq!(interfaces(network).collect::<Vec<_>>(), expected);

        let cpus = "processor\t: 0\ncpu MHz\t\t: 2100.004\n\nprocessor\t: 1\n\n\
                    processor\t: 3\ncpu MHz\t\t: 800.000\n\n";
        assert_eq!(frequencies(cpus).collect::<Vec<_>>(), [(0, 2_100_004), (3, 800_000)]);

        let io = "cancelled_write_bytes: 1\nwrite_bytes: 2\nVmRSS:\t  30 kB\n";
        let numbers = ["write_bytes", "VmRSS", "Vm"].map(|name| number(io, name));
        assert_eq!(numbers, [Some(2), Some(30), None]);
    }
}

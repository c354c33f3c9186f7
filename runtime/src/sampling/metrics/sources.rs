//! The kernel's files that the metrics of the process come from.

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

//! Gives the functions of a stripped program their names back, so that one header serves every build.

use std::collections::HashMap;

use regex::Regex;
use rocprof_sys_harness::{Profile, Scratch};

/// The names that `nm` saw in each file before it was stripped.
#[derive(Default)]
pub struct Names(HashMap<(String, u64), String>);

impl Names {
    /// Remembers the functions of `original/<file>`, then strips it.
    pub fn strip(&mut self, scratch: &Scratch, file: &str) {
        let path = format!("original/{file}");
        for line in scratch
            .tool("nm")
            .args(["--demangle", "--defined-only", &path])
            .succeed()
            .stdout
            .lines()
        {
            if let [address, "t" | "T" | "W", symbol] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
            {
                let address = u64::from_str_radix(address, 16).expect("nm prints hexadecimal");
                self.0.insert((file.to_owned(), address), source_name(symbol).to_owned());
            }
        }
        scratch.tool("strip").arg(&path).succeed();
    }

    /// Replaces labels made of a file and an address.
    pub fn restore(&self, profile: &mut Profile) {
        let unnamed = Regex::new(r"^(.+)\+0x([0-9a-f]+)$").expect("a valid pattern");
        for label in profile.rows.iter_mut().flat_map(|row| &mut row.path) {
            let Some(parts) = unnamed.captures(label) else { continue };
            let address = u64::from_str_radix(&parts[2], 16).expect("matched as hexadecimal");
            if let Some(name) = self.0.get(&(parts[1].to_owned(), address)) {
                label.clone_from(name);
            }
        }
    }
}

/// Drops the parameter list, and suffixes such as `.isra.0`. A cold part keeps its suffix, so that
/// one mistaken for a function does not pass for its parent.
fn source_name(symbol: &str) -> &str {
    if symbol.contains(".cold") {
        return symbol;
    }
    let end = symbol
        .match_indices(['(', '.'])
        .map(|(at, _)| at)
        .find(|&at| at > 0 && !symbol[..at].ends_with("operator"));
    &symbol[..end.unwrap_or(symbol.len())]
}

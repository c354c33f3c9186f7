//! Files of patterns: one a line, with blank lines and `#` comment lines between them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::{Error, Origin, Pattern};

const LARGEST_FILE_MIB: u64 = 64;

/// Reads the patterns in the UTF-8 file at `path`.
pub fn read_pattern_file(path: &Path) -> Result<Vec<Pattern>, Error> {
    let error = |cause: String| Error::File(path.to_owned(), cause);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((LARGEST_FILE_MIB << 20) + 1).read_to_end(&mut bytes))
        .map_err(|cause| error(format!("cannot be read: {cause}; check its name")))?;
    if bytes.len() as u64 > LARGEST_FILE_MIB << 20 {
        return Err(error(format!("is larger than {LARGEST_FILE_MIB} MiB; split it")));
    }
    match str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => Ok(parse(path, text)),
        _ => Err(error("is not UTF-8 text; save it as UTF-8, with one pattern a line".into())),
    }
}

pub(crate) fn parse(path: &Path, text: &str) -> Vec<Pattern> {
    let path: Arc<Path> = path.into();
    let text = text.replace("\r\n", "\n");
    // Files that were joined with `cat` have byte order marks in the middle.
    let is_padding = |c: char| c.is_whitespace() || c == '\u{feff}';
    (text.split(['\n', '\r']).map(|line| line.trim_matches(is_padding)).zip(1..))
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| Pattern {
            text: without_comment(line).to_owned(),
            origin: Origin::File(path.clone(), number),
        })
        .collect()
}

/// No name has a blank before a `#`, though the names of lambdas do hold one.
fn without_comment(line: &str) -> &str {
    let start = [" #", "\t#"].iter().filter_map(|mark| line.find(mark)).min();
    line[..start.unwrap_or(line.len())].trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Vec<String>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let patterns = read_pattern_file(file.path()).map_err(|error| error.to_string())?;
        Ok(patterns.into_iter().map(|pattern| pattern.text).collect())
    }

    #[test]
    fn files_read_the_same_however_they_were_saved() {
        for text in [
            "^a b$\n={lambda()#1}\n",
            "\u{feff}^a b$\r\n={lambda()#1}",
            "^a b$\r={lambda()#1}\r",
            "# hot\n\n  ^a b$ \t# why\n \n\t={lambda()#1}  \n\n",
        ] {
            assert_eq!(read(text.as_bytes()).unwrap(), ["^a b$", "={lambda()#1}"], "{text:?}");
        }
    }

    #[test]
    fn other_encodings_are_refused() {
        for bytes in [&b"\xff\xfea\0\n\0"[..], b"a\0\n\0", b"caf\xe9\n"] {
            assert!(read(bytes).unwrap_err().contains("is not UTF-8 text"));
        }
    }

    #[test]
    fn a_pattern_knows_its_line() {
        let patterns = parse(Path::new("hot.txt"), "# hot\r\n\r\nsolve\r\n");
        assert_eq!(patterns[0].to_string(), "'solve' (hot.txt, line 3)");
    }
}

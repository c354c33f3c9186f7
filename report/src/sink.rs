//! Where an exporter writes a file.

use std::fs::File;
use std::io::{self, Write};

/// Linux takes a third less time for writes that are this long and start at a multiple of it, for
/// it can cache them in large pages. `BufWriter` writes pieces of odd lengths.
const PIECE_BYTES: usize = 1 << 18;

/// A buffered file. It is whole only after a flush.
pub struct Sink {
    file: File,
    piece: Vec<u8>,
    written: u64,
}

impl Sink {
    pub fn new(file: File) -> Self {
        Self { file, piece: Vec::with_capacity(PIECE_BYTES), written: 0 }
    }

    /// The number of bytes that it has been given.
    pub fn length(&self) -> u64 {
        self.written + self.piece.len() as u64
    }

    #[cold]
    fn write_across_pieces(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(rest_of_piece) = bytes.split_off(..PIECE_BYTES - self.piece.len()) {
            self.piece.extend_from_slice(rest_of_piece);
            self.flush()?;
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.piece.len() + bytes.len() > PIECE_BYTES {
            return self.write_across_pieces(bytes);
        }
        self.piece.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.piece)?;
        self.written += self.piece.len() as u64;
        self.piece.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_of_any_length_arrive_in_order() {
        let mut random = fastrand::Rng::with_seed(5);
        let file = tempfile::NamedTempFile::new().unwrap();
        let (mut sink, mut expected) = (Sink::new(file.reopen().unwrap()), Vec::new());
        for length in [PIECE_BYTES, 0, 1, PIECE_BYTES - 1, 7, 2 * PIECE_BYTES + 3, 1000] {
            let mut bytes = vec![0; length];
            random.fill(&mut bytes);
            sink.write_all(&bytes).unwrap();
            expected.extend(bytes);
            assert_eq!(sink.length(), expected.len() as u64);
        }
        sink.flush().unwrap();
        assert!(std::fs::read(file.path()).unwrap() == expected);
    }
}

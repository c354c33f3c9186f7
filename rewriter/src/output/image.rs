//! The output as a list of byte ranges, most of them borrowed from the input, and the one place
//! that writes them to a file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use rayon::prelude::*;

use super::layout::{Layout, PAGE, Part};
use crate::address::FileOffset;
use crate::error::Problem;

/// Large enough to make system calls cheap, small enough to stay in the cache while it is patched.
const CHUNK: usize = 256 << 10;

/// Bytes that follow one another in the file.
pub(crate) type Pieces<'bytes> = Vec<Cow<'bytes, [u8]>>;

pub(super) fn length(pieces: &Pieces) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}

pub(super) struct Image<'bytes> {
    /// What no piece covers is zero.
    pieces: Vec<(FileOffset, Cow<'bytes, [u8]>)>,
    /// Small changes, each to part of a piece.
    patches: Vec<(FileOffset, Vec<u8>)>,
    end: FileOffset,
}

impl<'bytes> Image<'bytes> {
    /// An image of zeros up to `end`.
    pub fn new(end: FileOffset) -> Self {
        Self { pieces: Vec::new(), patches: Vec::new(), end }
    }

    pub fn size(&self) -> u64 {
        self.end.0
    }

    pub fn place(&mut self, mut offset: FileOffset, pieces: Pieces<'bytes>) {
        for piece in pieces {
            let next = offset + piece.len() as u64;
            self.pieces.push((offset, piece));
            offset = next;
        }
        self.end = self.end.max(offset);
    }

    /// Places the contents of a part, which must have the size that was planned for it.
    pub fn fill(
        &mut self,
        layout: &Layout,
        part: Part,
        with: Pieces<'bytes>,
    ) -> Result<(), Problem> {
        let placed = (layout.find(part).filter(|placed| placed.size == length(&with)))
            .ok_or_else(|| Problem::Internal(format!("{part:?} does not fit its place")))?;
        self.place(layout.offset_of(placed.address), with);
        Ok(())
    }

    /// Places `pieces` at the end, and returns where they start.
    pub fn append(&mut self, pieces: Pieces<'bytes>, alignment: u64) -> FileOffset {
        let offset = self.end.align_up(alignment.min(PAGE));
        self.place(offset, pieces);
        offset
    }

    pub fn patch(&mut self, offset: FileOffset, bytes: Vec<u8>) {
        self.patches.push((offset, bytes));
    }

    /// Puts the patches in order, which [`Image::write`] relies on, and checks that none overlap.
    pub fn seal(&mut self) -> Result<(), Problem> {
        self.patches.sort_by_key(|patch| patch.0);
        let mut neighbours = self.patches.array_windows();
        match neighbours.find(|[(start, bytes), next]| *start + bytes.len() as u64 > next.0) {
            Some([_, (offset, _)]) => {
                Err(Problem::Internal(format!("two changes overlap at offset {offset}")))
            }
            None => Ok(()),
        }
    }

    pub fn write(self, file: &File) -> io::Result<()> {
        file.set_len(self.end.0)?;
        let chunks = self.pieces.iter().flat_map(|(start, bytes)| {
            bytes.chunks(CHUNK).enumerate().map(|(at, chunk)| (*start + (at * CHUNK) as u64, chunk))
        });
        chunks.collect::<Vec<_>>().into_par_iter().try_for_each_init(
            Vec::new,
            |buffer, (offset, chunk)| {
                file.write_all_at(self.patched(offset, chunk, buffer), offset.0)
            },
        )
    }

    /// `chunk` with its patches; copied to `buffer` only if it has any.
    fn patched<'a>(&self, start: FileOffset, chunk: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let end = start + chunk.len() as u64;
        let first = self.patches.partition_point(|(at, bytes)| *at + bytes.len() as u64 <= start);
        let patches = &self.patches[first..];
        let patches = &patches[..patches.partition_point(|patch| patch.0 < end)];
        if patches.is_empty() {
            return chunk;
        }
        buffer.clear();
        buffer.extend_from_slice(chunk);
        for (at, bytes) in patches {
            let (from, to) = (start.max(*at), end.min(*at + bytes.len() as u64));
            buffer[(from - start) as usize..(to - start) as usize]
                .copy_from_slice(&bytes[(from - *at) as usize..(to - *at) as usize]);
        }
        buffer
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn patches_land_whole_across_chunks() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut old = vec![0; 3 * CHUNK + 17];
        random.fill(&mut old);
        let mut image = Image::new(FileOffset(0));
        image.place(FileOffset(0), vec![old.as_slice().into()]);
        let mut expected = old.clone();
        for start in [2 * CHUNK - 2, 0, CHUNK - 5, CHUNK, old.len() - 5] {
            let bytes: Vec<u8> = (0..5).map(|_| random.u8(..)).collect();
            expected[start..start + 5].copy_from_slice(&bytes);
            image.patch(FileOffset(start as u64), bytes);
        }
        let tail = image.append(vec![b"tail".as_slice().into()], 8);
        expected.resize(tail.0 as usize, 0);
        expected.extend(b"tail");

        let mut file = tempfile::tempfile().unwrap();
        image.seal().unwrap();
        image.write(&file).unwrap();
        let mut written = Vec::new();
        file.read_to_end(&mut written).unwrap();
        assert!(written == expected);
    }

    #[test]
    fn overlapping_patches_are_a_fault() {
        let mut image = Image::new(FileOffset(16));
        image.patch(FileOffset(4), vec![0; 2]);
        image.patch(FileOffset(0), vec![0; 5]);
        assert!(matches!(image.seal(), Err(Problem::Internal(_))));
    }
}

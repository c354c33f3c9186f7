//! The notes of many ranks, each kind once.

use crate::wording::ranges;

const MOST_KINDS: usize = 32;

#[derive(Default)]
pub struct Notes {
    kinds: Vec<Kind>,
    /// The ranks whose notes found no room.
    others: Vec<u32>,
}

/// Notes that differ only in their numbers.
struct Kind {
    words: String,
    first: String,
    ranks: Vec<u32>,
    are_equal: bool,
}

impl Notes {
    /// Ranks come in order.
    pub fn add(&mut self, rank: u32, note: &str) {
        let words = note.replace(|c: char| !c.is_alphabetic(), "");
        let place = self.kinds.iter().position(|kind| kind.words == words);
        let ranks = match place {
            Some(place) => {
                let kind = &mut self.kinds[place];
                kind.are_equal &= kind.first == note;
                &mut kind.ranks
            }
            None if self.kinds.len() == MOST_KINDS => &mut self.others,
            None => {
                let first = note.into();
                return self.kinds.push(Kind { words, first, ranks: vec![rank], are_equal: true });
            }
        };
        if ranks.last() != Some(&rank) {
            ranks.push(rank);
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let list = |ranks: &[u32]| ranges(ranks.iter().copied());
        let line = move |Kind { first, ranks, are_equal, .. }: &Kind| match &ranks[..] {
            [rank] => format!("Rank {rank}: {first}"),
            [rank, rest @ ..] if !are_equal => {
                format!("Rank {rank}, and with other numbers {}: {first}", list(rest))
            }
            _ => format!("Ranks {}: {first}", list(ranks)),
        };
        let more = || format!("More notes stand in the profiles of ranks {}.", list(&self.others));
        self.kinds.iter().map(line).chain((!self.others.is_empty()).then(more))
    }
}

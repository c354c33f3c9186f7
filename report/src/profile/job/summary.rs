//! Adds up the digests of the ranks.

use super::digest::{Digest, FIGURES, FUNCTION_FIGURES};
use super::labels::SharedLabels;
use super::matrix::Matrix;
use super::notes::Notes;
use super::spread::Spread;
use crate::job::Job;
use crate::labels::{Label, LabelId};

pub struct Summary<'a> {
    pub job: &'a Job<'a>,
    /// That of the first rank.
    pub command: String,
    /// Those that could be read. A [`Spread`] names them by their places here.
    pub ranks: Vec<RankRow<'a>>,
    pub figures: [Spread; FIGURES.len()],
    /// By label until [`Self::finish`], and then those with the most self time first.
    functions: Vec<Function>,
    labels: SharedLabels,
    pub matrix: Matrix,
    pub notes: Notes,
}

pub struct RankRow<'a> {
    pub number: u32,
    pub host: &'a str,
    pub figures: [f64; FIGURES.len()],
}

#[derive(Default)]
pub struct Function {
    label: LabelId,
    /// How many called it.
    pub ranks: u32,
    pub figures: [Spread; FUNCTION_FIGURES.len()],
}

impl<'a> Summary<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let (command, ranks, figures, functions, labels, notes) = Default::default();
        Self {
            job,
            command,
            ranks,
            figures,
            functions,
            labels,
            matrix: Matrix::new(job.size),
            notes,
        }
    }

    pub fn add(&mut self, digest: &Digest, host: &'a str) {
        let (place, &Digest { rank, figures, .. }) = (self.ranks.len(), digest);
        if place == 0 {
            self.command.clone_from(&digest.command);
        }
        self.ranks.push(RankRow { number: rank, host, figures });
        self.figures.iter_mut().zip(figures).for_each(|(spread, value)| spread.add(place, value));
        for (label, &values @ [calls, ..]) in digest.labels.iter().zip(&digest.functions) {
            let label = self.labels.id_of(label);
            if label as usize == self.functions.len() {
                self.functions.push(Function { label, ..Function::default() });
            }
            let function = &mut self.functions[label as usize];
            function.ranks += u32::from(calls > 0.0);
            function.figures.iter_mut().zip(values).for_each(|(it, value)| it.add(place, value));
        }
        self.matrix.add(rank, &digest.sent);
        digest.notes.iter().for_each(|note| self.notes.add(rank, note));
    }

    pub fn finish(&mut self) {
        self.functions.retain(|function| function.ranks > 0);
        for spread in self.functions.iter_mut().flat_map(|function| &mut function.figures) {
            spread.fill_up_to(self.ranks.len());
        }
        let own = |Function { figures: [.., own], .. }: &Function| own.sum;
        let name = |function: &Function| &self.labels.all[function.label as usize].name;
        self.functions.sort_by(|a, b| own(b).total_cmp(&own(a)).then_with(|| name(a).cmp(name(b))));
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Label, &Function)> {
        self.functions.iter().map(|function| (&self.labels.all[function.label as usize], function))
    }

    pub fn rank_at(&self, place: usize) -> u32 {
        self.ranks.get(place).map_or(0, |rank| rank.number)
    }

    pub fn all_notes(&self) -> Vec<String> {
        self.job.notes.iter().cloned().chain(self.notes.lines()).collect()
    }
}

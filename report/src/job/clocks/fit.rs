//! Finds a correction for every clock, such that what must be earlier is earlier.
//!
//! From the first clock outwards, each gets the line that suits those before it, and then each in
//! turn the line that suits all. Where lines cannot do it, the time is cut in half.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Order;
use super::corridor::{Line, Point};

/// Halving the time leaves a quarter of the error, if the drift changes smoothly.
const MOST_HALVINGS: u32 = 7;
const FEWEST_TO_HALVE: usize = 16;
const MOST_ROUNDS: usize = 12;

/// What is known of the clocks. Each counts nanoseconds from a start of its own.
#[derive(Default)]
pub struct Evidence {
    pub orders: Vec<Order<f64>>,
    /// Moments that are about the same: ranks leave a barrier together.
    pub together: Vec<Order<f64>>,
}

/// The lines of all clocks, for a span of the corrected time.
pub struct Piece {
    pub span: Range<f64>,
    pub lines: Vec<Line>,
}

/// Improves a first guess. The pieces are in order.
pub fn fit(mut evidence: Evidence, guess: Piece) -> Vec<Piece> {
    let key = |order: &Order<f64>| (order.earlier.0, order.later.0);
    evidence
        .orders
        .sort_unstable_by(|a, b| key(a).cmp(&key(b)).then(a.earlier.1.total_cmp(&b.earlier.1)));
    let mut pieces = Vec::new();
    refine(evidence, guess, 0, &mut pieces);
    pieces
}

fn refine(evidence: Evidence, guess: Piece, halvings: u32, pieces: &mut Vec<Piece>) {
    let Piece { span, lines } = guess;
    let links = Links::new(&evidence, lines.len(), (span.end - span.start).max(1.0));
    let mut best = links.solve(lines.clone(), false);
    // Messages that only go round a ring say little to any one clock, unless they are taken as prompt.
    if best.1 > 0.0 {
        best = std::cmp::min_by(best, links.solve(lines, true), |a, b| a.1.total_cmp(&b.1));
    }
    let (lines, error) = best;
    if error <= 0.0 || halvings == MOST_HALVINGS || evidence.orders.len() < FEWEST_TO_HALVE {
        return pieces.push(Piece { span, lines });
    }
    let middle = span.start.midpoint(span.end);
    let is_early = |Order { earlier: (clock, time), .. }: &Order<f64>| {
        lines[*clock as usize].corrected(*time) < middle
    };
    let (orders, together): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) = (
        evidence.orders.into_iter().partition(is_early),
        evidence.together.into_iter().partition(is_early),
    );
    let early = (span.start..middle, Evidence { orders: orders.0, together: together.0 });
    let late = (middle..span.end, Evidence { orders: orders.1, together: together.1 });
    for (span, evidence) in [early, late] {
        refine(evidence, Piece { span, lines: lines.clone() }, halvings + 1, pieces);
    }
}

/// Pairs of times: one on the clock that has the link, and one on the other.
#[derive(Default)]
struct Link {
    after: Vec<(f64, f64)>,
    before: Vec<(f64, f64)>,
    together: Vec<(f64, f64)>,
}

struct Links {
    of_clock: Vec<BTreeMap<usize, Link>>,
    /// Clocks, the nearest to the first one first, each with whether an earlier one has a link to it.
    turns: Vec<(usize, bool)>,
    duration: f64,
}

impl Links {
    fn new(evidence: &Evidence, clocks: usize, duration: f64) -> Self {
        let mut of_clock = Vec::from_iter((0..clocks).map(|_| BTreeMap::<_, Link>::new()));
        let is_one_way =
            |a: &Order<f64>, b: &Order<f64>| (a.earlier.0, a.later.0) == (b.earlier.0, b.later.0);
        for orders in evidence.orders.chunk_by(is_one_way) {
            let (from, to) = (orders[0].earlier.0 as usize, orders[0].later.0 as usize);
            let tightest = tightest(orders);
            of_clock[to]
                .entry(from)
                .or_default()
                .after
                .extend(tightest.iter().map(|&(a, b)| (b, a)));
            of_clock[from].entry(to).or_default().before = tightest;
        }
        for &Order { earlier: (a, at_a), later: (b, at_b) } in &evidence.together {
            of_clock[a as usize].entry(b as usize).or_default().together.push((at_a, at_b));
            of_clock[b as usize].entry(a as usize).or_default().together.push((at_b, at_a));
        }
        let (mut turns, mut has_turn) = (Vec::new(), vec![false; clocks]);
        for first in 0..clocks {
            let mut next = turns.len();
            turns
                .extend((!std::mem::replace(&mut has_turn[first], true)).then_some((first, false)));
            while let Some(&(clock, _)) = turns.get(next) {
                let is_new = |&&other: &&usize| !std::mem::replace(&mut has_turn[other], true);
                turns.extend(of_clock[clock].keys().filter(is_new).map(|&other| (other, true)));
                next += 1;
            }
        }
        Self { of_clock, turns, duration }
    }

    /// Returns the lines, and by how much they break the order at most.
    fn solve(&self, mut lines: Vec<Line>, hugs: bool) -> (Vec<Line>, f64) {
        let mut is_placed = vec![false; lines.len()];
        let mut error = f64::INFINITY;
        for round in 0..MOST_ROUNDS {
            for &(clock, is_linked) in &self.turns {
                let points = |kind: fn(&Link) -> &Vec<(f64, f64)>| -> Vec<Point> {
                    let links = self.of_clock[clock].iter().filter(|link| is_placed[*link.0]);
                    let of_link = |(&other, link)| {
                        let line: Line = lines[other];
                        kind(link).iter().map(move |&(own, its)| (own, line.corrected(its) - own))
                    };
                    links.flat_map(of_link).collect()
                };
                if is_linked {
                    let mut line = lines[clock];
                    if round == 0 {
                        line = line.among(&mut points(|link| &link.together), self.duration);
                    }
                    let (floor, ceiling) =
                        (points(|link| &link.after), points(|link| &link.before));
                    lines[clock] =
                        line.between(&floor, &ceiling, self.duration, hugs && round == 0);
                }
                is_placed[clock] = true;
            }
            let earlier = std::mem::replace(&mut error, self.error(&lines));
            if round > 0 && (error <= 0.0 || error > 0.95 * earlier) {
                break;
            }
        }
        (lines, error)
    }

    fn error(&self, lines: &[Line]) -> f64 {
        let mut worst = f64::NEG_INFINITY;
        for (line, links) in lines.iter().zip(&self.of_clock) {
            for (&other, link) in links {
                let lead =
                    |&(own, its): &(f64, f64)| line.corrected(own) - lines[other].corrected(its);
                worst = link.before.iter().map(lead).fold(worst, f64::max);
            }
        }
        worst
    }
}

/// The lower convex hull of the delays: lines that keep these in order keep all in order.
fn tightest(orders: &[Order<f64>]) -> Vec<(f64, f64)> {
    let mut hull: Vec<(f64, f64)> = Vec::new();
    for &Order { earlier: (_, from), later: (_, to) } in orders {
        while let [.., a, b] = hull[..]
            && ((b.1 - b.0) - (a.1 - a.0)) * (from - a.0)
                >= ((to - from) - (a.1 - a.0)) * (b.0 - a.0)
            && b.0 > a.0
        {
            hull.pop();
        }
        match hull.last_mut() {
            Some(last) if last.0 == from => last.1 = last.1.min(to),
            _ => hull.push((from, to)),
        }
    }
    hull
}

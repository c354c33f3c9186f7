//! For the calls, the samples and the devices: the paths of the flame graph, the table of functions,
//! and their heat map.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::document::{close, fields};
use crate::overview::{Overview, Part, Source};
use crate::tree::{ROOT, Tree};
use crate::wording::{grouped, ranges};

const MOST_PATHS: usize = 100_000;
const ROWS_OF_HEAT: usize = 20;
/// In a larger job, neighbouring ranks share a column, which shows the most of any.
const MOST_COLUMNS: usize = 1024;

pub fn write(overview: &Overview, notes: &mut Vec<String>, out: &mut Vec<u8>) {
    let mut sources = Source::ALL.to_vec();
    sources.retain(|&source| !overview.view(source).functions.is_empty());
    sources.sort_by_key(|&source| source != overview.best_source());
    let parts = &overview.parts;
    let columns = Vec::from_iter(parts.chunks(parts.len().div_ceil(MOST_COLUMNS).max(1)));
    let ranks = columns.iter().map(|parts| ranges(parts.iter().filter_map(|part| part.rank)));
    fields!(out, "columns": Vec::from_iter(ranks));
    labels(overview, out);

    out.extend_from_slice(b"\"views\":[");
    for source in sources {
        let view = overview.view(source);
        out.extend_from_slice(b"{\"paths\":{");
        let all = paths(&view.tree, out);
        if all > MOST_PATHS {
            notes.push(format!(
                "The flame graph of the {} has the longest {} of {} paths. The others are in the \
                 time of their callers, and in the table.",
                source.name(),
                grouped(MOST_PATHS as u64),
                grouped(all as u64)
            ));
        }
        close(out, b'}');
        let functions = view.functions.iter().map(|it| {
            let (most, place) = it.own.max;
            let rank = parts[place].rank.unwrap_or(0);
            (it.label, it.calls, it.total_ns, it.own.sum as u64, most as u64, rank)
        });
        let heat = if parts.len() > 1 { heat(overview, source, &columns) } else { Vec::new() };
        let clock = match overview.samples_real_time() {
            false if source == Source::Samples => "CPU time",
            _ => "real time",
        };
        fields!(out, "source": source.name(), "clock": clock, "functions": Vec::from_iter(functions), "heat": heat);
        close(out, b'}');
    }
    close(out, b']');
}

fn labels(overview: &Overview, out: &mut Vec<u8>) {
    let (mut files, mut places) = (Vec::new(), FxHashMap::default());
    let labels = Vec::from_iter(overview.labels.all.iter().map(|label| {
        let file = *places.entry(&label.file).or_insert_with(|| {
            files.push(&label.file);
            files.len() - 1
        });
        let category = if label.is_of_a_device { "device" } else { &label.category };
        (&label.name, category, file, label.line, !label.muted.is_empty())
    }));
    fields!(out, "labels": labels, "files": files);
}

/// Writes the longest paths, and gives the number of all.
fn paths(tree: &Tree, out: &mut Vec<u8>) -> usize {
    let is_path = |&id: &usize| tree.nodes[id].is_call() && !tree.nodes[id].is_left_out();
    let mut ids = Vec::from_iter((0..tree.nodes.len()).filter(is_path));
    let all = ids.len();
    if all > MOST_PATHS {
        // No path may weigh less than one below it, or it would take that one with it.
        let mut weights = Vec::from_iter(tree.nodes.iter().map(|node| node.stats.sum));
        for &id in ids.iter().rev() {
            let parent = tree.nodes[id].parent as usize;
            weights[parent] = weights[parent].max(weights[id]);
        }
        ids.select_nth_unstable_by_key(MOST_PATHS, |&id| (Reverse(weights[id]), id));
        ids.truncate(MOST_PATHS);
        ids.sort_unstable();
    }
    // The first path is the whole. It takes the place of the thread.
    let mut places = vec![0; tree.nodes.len()];
    let [mut parents, mut labels, mut calls, mut totals, mut owns] = [(); 5].map(|()| vec![0u64]);
    for id in ids {
        let node = &tree.nodes[id];
        let [total, own] = [node.stats.sum, node.stats.own()].map(|ns| ns.max(0).cast_unsigned());
        if tree.node(node.parent).parent == ROOT {
            totals[0] = totals[0].saturating_add(total);
        }
        places[id] = parents.len() as u64;
        parents.push(places[node.parent as usize]);
        labels.push(node.key.into());
        calls.push(node.stats.count);
        totals.push(total);
        owns.push(own);
    }
    fields!(out, "parents": parents, "labels": labels, "calls": calls, "totals": totals, "owns": owns);
    all
}

fn heat(overview: &Overview, source: Source, columns: &[&[Part]]) -> Vec<Vec<u64>> {
    let heaviest = overview.view(source).functions.iter().take(ROWS_OF_HEAT);
    let row_of = FxHashMap::from_iter(heaviest.enumerate().map(|(row, it)| (it.label, row)));
    let mut rows = vec![vec![0; columns.len()]; row_of.len()];
    for (column, parts) in columns.iter().enumerate() {
        for (label, ns) in parts.iter().flat_map(|part| &part.own_ns[source as usize]) {
            if let Some(&row) = row_of.get(label) {
                rows[row][column] = rows[row][column].max(*ns);
            }
        }
    }
    rows
}

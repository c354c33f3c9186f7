//! The tables of one run: its functions, its call tree, and the callers of some functions.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::json;

use super::table::{Column, Row, Table, Unit, percent};
use crate::error::Error;
use crate::overview::{Function, Overview, Source};
use crate::tree::{Node, NodeId};

/// Deeper calls of a tree are indented no further.
const DEEPEST_INDENT: usize = 40;

fn count_column(source: Source) -> Column {
    let title = if source == Source::Samples { "SAMPLES" } else { "CALLS" };
    Column::shown("count", title, Unit::Count)
}

/// By label, whether its name matches.
fn matching(overview: &Overview, names: Option<&Regex>) -> Vec<bool> {
    let labels = overview.labels.all.iter();
    labels.map(|label| names.is_none_or(|names| names.is_match(&label.name))).collect()
}

/// Refuses a pattern that matches nothing, so that a slip does not pass for an empty answer.
pub fn check_match(overview: &Overview, source: Source, pattern: &Regex) -> Result<(), Error> {
    let is_match = matching(overview, Some(pattern));
    if overview.view(source).tree.nodes.iter().any(|it| it.is_call() && is_match[it.key as usize]) {
        return Ok(());
    }
    let idle = overview.note_on_idle_time(source).map_or(String::new(), |note| format!(". {note}"));
    Err(Error::Question(format!(
        "no function of the run's {} matches '{pattern}'; --top 0 lists them all{idle}",
        source.name()
    )))
}

/// The self times of all functions.
pub fn whole_ns(overview: &Overview, source: Source) -> f64 {
    overview.view(source).functions.iter().map(|function| function.own.sum).sum()
}

pub fn functions<'a>(
    overview: &'a Overview,
    source: Source,
    names: Option<&Regex>,
    most: usize,
) -> Table<'a> {
    let (is_match, whole) = (matching(overview, names), whole_ns(overview, source));
    let all = overview.view(source).functions.iter().filter(|it| is_match[it.label as usize]);
    let row = |&Function { label, calls, total_ns, own, parts }: &Function| {
        let (label, busiest) = (overview.label(label), &overview.parts[own.max.1]);
        let values = vec![
            json!(own.sum as u64),
            percent(own.sum, whole),
            json!(total_ns),
            json!(calls),
            json!(parts),
            json!(own.max.0 as u64),
            json!(busiest.rank),
            json!(busiest.pid),
        ];
        Row { values, label, text: label.text.clone() }
    };
    let shown_if = |is_shown: bool, key, title, unit| match is_shown {
        true => Column::shown(key, title, unit),
        false => Column::hidden(key),
    };
    let are_several = overview.parts.len() > 1;
    let are_ranks = overview.parts.iter().all(|part| part.rank.is_some());
    Table {
        key: "functions",
        columns: vec![
            Column::shown("self_ns", "SELF", Unit::Nanoseconds),
            Column::shown("self_percent", "SHARE", Unit::Percent),
            Column::shown("total_ns", "TOTAL", Unit::Nanoseconds),
            count_column(source),
            Column::hidden("processes"),
            shown_if(are_several, "max_self_ns", "MAX SELF", Unit::Nanoseconds),
            shown_if(are_several && are_ranks, "max_rank", "ON RANK", Unit::Count),
            Column::hidden("max_pid"),
        ],
        subject: "FUNCTION",
        left_out: all.clone().count().saturating_sub(most),
        rows: all.take(most).map(row).collect(),
    }
}

/// The longest paths that lead to a function that matches, or lie below one.
pub fn tree<'a>(
    overview: &'a Overview,
    source: Source,
    names: Option<&Regex>,
    most: usize,
) -> Table<'a> {
    let (tree, is_match) = (&overview.view(source).tree, matching(overview, names));
    let paths =
        || tree.nodes.iter().enumerate().filter(|(_, it)| it.is_call() && !it.is_left_out());
    // A path weighs as much as its heaviest that is wanted, so none is chosen before its parent.
    let mut weights = vec![None; tree.nodes.len()];
    for (id, node) in paths() {
        let is_wanted = is_match[node.key as usize] || weights[node.parent as usize].is_some();
        weights[id] = is_wanted.then_some(node.stats.sum);
    }
    for (id, node) in paths().rev() {
        weights[node.parent as usize] = weights[node.parent as usize].max(weights[id]);
    }
    let mut chosen = Vec::from_iter(paths().map(|(id, _)| id).filter(|&id| weights[id].is_some()));
    chosen.sort_by_key(|&id| Reverse(weights[id]));
    let left_out = chosen.split_off(most.min(chosen.len()));
    left_out.iter().for_each(|&id| weights[id] = None);

    let (mut rows, mut numbers) = (Vec::new(), vec![None; tree.nodes.len()]);
    let whole = whole_ns(overview, source);
    let is_shown = |&id: &NodeId| tree.node(id).is_call() && weights[id as usize].is_some();
    for id in tree.depth_first().into_iter().filter(is_shown) {
        let node = tree.node(id);
        let (label, depth) = (overview.label(node.key), node.depth as usize - 1);
        numbers[id as usize] = Some(rows.len());
        let values = vec![
            json!(rows.len()),
            json!(numbers[node.parent as usize]),
            json!(depth),
            json!(node.stats.sum.max(0)),
            percent(node.stats.sum as f64, whole),
            json!(node.stats.own().max(0)),
            json!(node.stats.count),
        ];
        let text = "  ".repeat(depth.min(DEEPEST_INDENT)) + &label.text;
        rows.push(Row { values, label, text });
    }
    let columns = vec![
        Column::hidden("id"),
        Column::hidden("parent"),
        Column::hidden("depth"),
        Column::shown("total_ns", "TOTAL", Unit::Nanoseconds),
        Column::shown("total_percent", "SHARE", Unit::Percent),
        Column::shown("self_ns", "SELF", Unit::Nanoseconds),
        count_column(source),
    ];
    Table { key: "tree", columns, subject: "CALL PATH", rows, left_out: left_out.len() }
}

/// What the calls of one function from one caller add up to.
#[derive(Default)]
struct Edge {
    total_ns: i64,
    own_ns: i64,
    count: u64,
}

/// A row for each function that matches `callees` and each of its callers. In a recursion, a row counts
/// each moment and each sample once.
pub fn callers<'a>(
    overview: &'a Overview,
    source: Source,
    callees: &Regex,
    names: Option<&Regex>,
    most: usize,
) -> Table<'a> {
    let tree = &overview.view(source).tree;
    let [is_callee, is_match] = [Some(callees), names].map(|names| matching(overview, names));
    let ends = |node: &Node| {
        let caller = Some(tree.node(node.parent)).filter(|it| it.is_call()).map(|it| it.key);
        let is_wanted = source.has_as_function(node)
            && !node.is_left_out()
            && is_callee[node.key as usize]
            && caller.map_or(names.is_none(), |caller| is_match[caller as usize]);
        is_wanted.then_some((node.key, caller))
    };
    let pairs = Vec::from_iter(BTreeSet::from_iter(tree.nodes.iter().filter_map(ends)));
    let place = |node: &Node| pairs.binary_search(&ends(node)?).ok();
    let recursions = tree.recursions(pairs.len() + 1, |node| place(node).unwrap_or(pairs.len()));
    let mut edges = Vec::from_iter(pairs.iter().map(|&pair| (pair, Edge::default())));
    for (node, is_recursion) in tree.nodes.iter().zip(recursions) {
        let Some((_, edge)) = place(node).map(|place| &mut edges[place]) else { continue };
        edge.own_ns = edge.own_ns.saturating_add(node.stats.own());
        if !is_recursion {
            edge.total_ns = edge.total_ns.saturating_add(node.stats.sum);
        }
        if !is_recursion || source != Source::Samples {
            edge.count += node.stats.count;
        }
    }
    edges.sort_by_key(|(_, edge)| Reverse((edge.total_ns, edge.own_ns)));
    let left_out = edges.len().saturating_sub(most);
    let rows = edges.into_iter().take(most).map(|((callee, caller), edge)| {
        let (label, caller) = (overview.label(callee), caller.map(|it| overview.label(it)));
        let values = vec![
            json!(edge.total_ns.max(0)),
            json!(edge.own_ns.max(0)),
            json!(edge.count),
            json!(caller.map(|caller| &caller.name)),
        ];
        let text = format!("{} > {}", caller.map_or("[no caller]", |it| &it.text), label.text);
        Row { values, label, text }
    });
    let columns = vec![
        Column::shown("total_ns", "TOTAL", Unit::Nanoseconds),
        Column::shown("self_ns", "SELF", Unit::Nanoseconds),
        count_column(source),
        Column::hidden("caller"),
    ];
    Table { key: "callers", columns, subject: "CALLER > FUNCTION", rows: rows.collect(), left_out }
}

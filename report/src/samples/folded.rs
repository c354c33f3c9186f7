//! Folded stacks, which flame graph tools read: a line for each stack, with its weight.

use std::io::{self, Write};

use rocprof_sys_recording::samples::Trigger;

use super::{Weight, name_of};
use crate::error::Error;
use crate::labels::Labels;
use crate::outputs::{Format, Outputs, Sink};
use crate::run::Run;
use crate::tree::{NodeId, StackFold, Tree};
use crate::wording::printable;

/// How many functions the last lines on stderr name, and how much of each name.
const HOTTEST: usize = 5;
const LONGEST_NAME: usize = 40;
/// Equal stacks are summed until they take this many paths. Readers sum the rest.
const MOST_PATHS_HELD: usize = 1 << 18;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let samples = &run.samples;
    for trigger in Trigger::ALL {
        if !(run.settings.profile && run.settings.file_output)
            || samples.of_trigger(trigger).next().is_none()
        {
            continue;
        }
        let name = name_of(trigger);
        let path = run.names.file(&format!("sampling_{name}"), "folded");
        let own = outputs
            .write(Format::Text, "folded_stacks", &path, |sink| write(run, trigger, sink))?;
        outputs.pointers.extend([
            format!("stacks: {} (for flame graphs) and .pprof (for pprof)", path.display()),
            format!("hottest by {name}: {}", hottest(own, &samples.labels)),
        ]);
    }
    Ok(())
}

/// Returns the weight that each label has as the innermost.
fn write(run: &Run, trigger: Trigger, sink: &mut Sink) -> io::Result<Vec<f64>> {
    let samples = &run.samples;
    let unit = if trigger == Trigger::Overflow { 1 } else { 1000 };
    // The format has no escapes, and a semicolon ends a frame.
    let names = samples.labels.all().iter().map(|label| printable(&label.name).replace(';', ":"));
    let names: Vec<String> = names.collect();
    let (mut own, mut result) = (vec![0.0; names.len()], Ok(()));
    let mut drain = |tree: Tree| {
        tree.paths().for_each(|node| own[node.key as usize] += node.stats.own() as f64);
        if result.is_ok() {
            result = write_lines(&tree, &names, unit, sink);
        }
    };
    let mut fold = StackFold::new(usize::MAX);
    for series in samples.of_trigger(trigger) {
        samples.replay(&run.recording, series, |sample, stack| {
            let weight = samples.weigh(sample, Weight::Own).cast_signed();
            fold.add(0, samples.labels_of(stack), weight, sample.time);
            if fold.tree.nodes.len() >= MOST_PATHS_HELD {
                drain(std::mem::replace(&mut fold, StackFold::new(usize::MAX)).tree);
            }
        });
    }
    drain(fold.tree);
    result.map(|()| own)
}

fn write_lines(tree: &Tree, names: &[String], unit: i64, sink: &mut Sink) -> io::Result<()> {
    let mut path = Vec::new();
    for (id, node) in (0 as NodeId..).zip(&tree.nodes).filter(|(_, node)| node.is_call()) {
        let weight = node.stats.own().saturating_add(unit / 2) / unit;
        if weight <= 0 {
            continue;
        }
        let ancestors = std::iter::successors(Some(tree.node(id)), |at| Some(tree.node(at.parent)));
        path.clear();
        path.extend(ancestors.take_while(|node| node.is_call()).map(|node| node.key));
        for (depth, &label) in path.iter().enumerate().rev() {
            sink.write_all(names[label as usize].as_bytes())?;
            sink.write_all(if depth == 0 { b" " } else { b";" })?;
        }
        writeln!(sink, "{weight}")?;
    }
    Ok(())
}

/// The functions that were most often the innermost, with their shares.
fn hottest(own: Vec<f64>, labels: &Labels) -> String {
    let mut own: Vec<_> = own.into_iter().zip(labels.all().iter().map(|it| &it.name)).collect();
    let total: f64 = own.iter().map(|(weight, _)| weight).sum();
    own.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown =
        own.iter().take(HOTTEST).filter(|(weight, _)| *weight > 0.0).map(|(weight, name)| {
            let dots = if name.chars().count() > LONGEST_NAME { "..." } else { "" };
            format!("{name:.LONGEST_NAME$}{dots} {:.1}%", 100.0 * weight / total)
        });
    shown.collect::<Vec<_>>().join(", ")
}

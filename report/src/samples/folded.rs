//! Folded stacks, which flame graph tools read: a line for each stack, with its weight.

use std::io::{self, Write};

use rocprof_sys_recording::samples::Trigger;

use super::{Weight, name_of};
use crate::error::Error;
use crate::labels::Labels;
use crate::outputs::{Format, Outputs, Sink};
use crate::run::Run;
use crate::tree::{NodeId, Placement, Tree};
use crate::wording::printable;

/// How many functions the last lines on stderr name, and how much of each name.
const HOTTEST: usize = 5;
const LONGEST_NAME: usize = 40;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let samples = &run.samples;
    for trigger in Trigger::ALL {
        if !(run.settings.profile && run.settings.file_output)
            || samples.of_trigger(trigger).next().is_none()
        {
            continue;
        }
        let mut tree = Tree::default();
        let by_thread = samples.fold(&run.recording, samples.of_trigger(trigger), Weight::Own);
        tree.absorb(&by_thread, |_| 0, |_, node| Placement::Path(node.key));

        let name = name_of(trigger);
        let path = run.names.file(&format!("sampling_{name}"), "folded");
        let unit = if trigger == Trigger::Overflow { 1 } else { 1000 };
        outputs.write(Format::Text, "folded_stacks", &path, |sink| {
            write(&tree, &samples.labels, unit, sink)
        })?;
        outputs.pointers.extend([
            format!("stacks: {} (for flame graphs) and .pprof (for pprof)", path.display()),
            format!("hottest by {name}: {}", hottest(&tree, &samples.labels)),
        ]);
    }
    Ok(())
}

fn write(tree: &Tree, labels: &Labels, unit: i64, sink: &mut Sink) -> io::Result<()> {
    // The format has no escapes, and a semicolon ends a frame.
    let names = labels.all().iter().map(|label| printable(&label.name).replace(';', ":"));
    let names: Vec<String> = names.collect();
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
fn hottest(tree: &Tree, labels: &Labels) -> String {
    let mut own: Vec<_> = labels.all().iter().map(|label| (0.0, &label.name)).collect();
    tree.paths().for_each(|node| own[node.key as usize].0 += node.stats.own() as f64);
    let total: f64 = own.iter().map(|(weight, _)| weight).sum();
    own.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shown =
        own.iter().take(HOTTEST).filter(|(weight, _)| *weight > 0.0).map(|(weight, name)| {
            let dots = if name.chars().count() > LONGEST_NAME { "..." } else { "" };
            format!("{name:.LONGEST_NAME$}{dots} {:.1}%", 100.0 * weight / total)
        });
    shown.collect::<Vec<_>>().join(", ")
}

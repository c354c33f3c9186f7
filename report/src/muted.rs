//! `muted.txt`: the functions that were muted, as a file for `rocprof-sys-instrument --exclude-file`.

use std::io::Write;

use crate::error::Error;
use crate::labels::Label;
use crate::outputs::{Format, Outputs};
use crate::run::Run;
use crate::wording::printable;

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let mut muted: Vec<&Label> = run.labels.muted().collect();
    if muted.is_empty() {
        return Ok(());
    }
    muted.sort_by_key(|label| &label.name);
    let path = run.names.file("muted", "txt");
    outputs.write(Format::Text, "muted", &path, |sink| {
        writeln!(sink, "# Functions that were muted for being hot and tiny. To leave them alone:")?;
        writeln!(sink, "#     rocprof-sys-instrument --exclude-file THIS_FILE ...")?;
        for label in muted {
            writeln!(sink, "\n# {}", when(run, label))?;
            // A pattern excludes a whole function, which is too much for one of its loops.
            let sign = if label.is_loop { "# " } else { "=" };
            writeln!(sink, "{sign}{}", printable(&label.name))?;
        }
        Ok(())
    })?;
    outputs.pointers.push(format!("muted: {} (--exclude-file takes it)", path.display()));
    Ok(())
}

/// Says when a function was first muted, and whether it stayed so.
pub fn when(run: &Run, label: &Label) -> String {
    let seconds = |ticks| run.seconds_at(ticks);
    match label.muted[..] {
        [] => "never muted".into(),
        [(from, None)] => format!("muted from {:.6} s on", seconds(from)),
        [(from, Some(to))] => format!("muted from {:.6} s to {:.6} s", seconds(from), seconds(to)),
        [(from, _), ..] => {
            format!("muted {} times, first at {:.6} s", label.muted.len(), seconds(from))
        }
    }
}

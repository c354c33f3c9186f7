//! `coverage.txt` and `coverage.json`, from the file of counters beside the recording.

mod counts;
mod files;

use std::panic::resume_unwind;
use std::{fs, io, thread};

use rocprof_sys_recording::coverage::FILE_EXTENSION;

use crate::error::Error;
use crate::outputs::{Format, Outputs};
use crate::run::Run;
pub use counts::Counts;

/// Those of a run without coverage have no points. They are read once for all exporters.
pub fn counts(run: &Run) -> Result<&Counts, Error> {
    if let Some(counts) = run.coverage.get() {
        return Ok(counts);
    }
    let path = run.path.with_extension(FILE_EXTENSION);
    let bytes = match fs::read(&path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        Err(error) => return Err(rocprof_sys_recording::OpenError::Unreadable(path, error).into()),
    };
    Ok(run.coverage.get_or_init(|| Counts::parse(&bytes)))
}

pub fn note_on_damage(run: &Run, counts: &Counts) -> Option<String> {
    counts.is_damaged.then(|| {
        let file = run.path.with_extension(FILE_EXTENSION);
        let why = if counts.is_of_a_later_release { "needs a later release" } else { "is damaged" };
        format!("{} {why}: the coverage leaves out what cannot be read", file.display())
    })
}

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    let counts = counts(run)?;
    outputs.notes.extend(note_on_damage(run, counts));
    if counts.points.is_empty() {
        return Ok(());
    }

    let order = counts.highest_first();
    let path_of =
        |is_wanted: bool, extension| is_wanted.then(|| run.names.file("coverage", extension));
    let text = path_of(run.settings.text_output, "txt");
    let json = path_of(run.settings.json_output, "json");
    let write_text = || {
        let mut own = Outputs::default();
        let fill = |sink: &mut _| files::text(sink, counts, &order);
        text.as_ref().map_or(Ok(()), |path| own.write(Format::Text, "coverage", path, fill))?;
        Ok::<_, Error>(own.files)
    };
    // A large program's files take a tenth of a second each, and the program waits for them.
    let summary = thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, write_text);
        let summary = counts.summary();
        let fill = |sink: &mut _| files::json(sink, counts, &order, &summary);
        json.as_ref().map_or(Ok(()), |path| outputs.write(Format::Json, "coverage", path, fill))?;
        outputs.files.extend(match worker {
            Ok(worker) => worker.join().unwrap_or_else(|panic| resume_unwind(panic))?,
            Err(_) => write_text()?,
        });
        Ok::<_, Error>(summary)
    })?;
    let place = text.or(json).map(|path| format!(": {}", path.display())).unwrap_or_default();
    outputs.pointers.push(format!(
        "coverage: {} of {} points ran ({:.1}%), in {} of {} functions{place}",
        summary.covered.points,
        summary.possible.points,
        100.0 * summary.share(|set| set.points),
        summary.covered.functions.len(),
        summary.possible.functions.len(),
    ));
    Ok(())
}

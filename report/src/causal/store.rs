//! Adds one record to the results, which any number of processes may do at once.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::coz;
use super::results::{ProcessResult, Results, Unreadable, VERSION};
use crate::error::Error;
use crate::outputs::{self, Format, Outputs};

/// While it lives, no other process changes the results in the folder.
pub struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

/// `None` on a file system that has no locks.
pub fn lock(folder: &Path) -> Result<Option<Lock>, Error> {
    let path = folder.join(".lock");
    let open = |()| File::options().append(true).create(true).open(&path);
    let file = fs::create_dir_all(folder).and_then(open).map_err(|it| Error::Write(path, it))?;
    Ok(file.lock().is_ok().then_some(Lock(file)))
}

/// Gives the results as they now stand. With a `reset_ns`, those that ended before it are dropped.
///
/// A reset goes by time, so that it spares the other ranks of its job, and so that the recordings
/// can be exported again in any order.
pub fn add(
    (path, name): (&Path, &str),
    record: Value,
    reset_ns: Option<u64>,
    outputs: &mut Outputs,
) -> Result<Results, Error> {
    let run = ProcessResult::parse(&record).expect("we read what we write");
    let earlier = read_or_set_aside(path, outputs).map_err(|it| Error::Write(path.into(), it))?;
    let reset_ns = earlier.reset_ns.max(reset_ns.unwrap_or(0));
    if run.end_ns() < reset_ns {
        let path = path.display();
        outputs.notes.push(format!("{path} was reset after this run, which stays out of it."));
    }
    let mut all = Vec::from_iter(earlier.records.into_iter().zip(earlier.runs));
    all.retain(|(_, other)| other.id != run.id);
    all.push((record, run));
    all.retain(|(_, run)| run.end_ns() >= reset_ns);
    all.sort_by(|(_, a), (_, b)| (a.start_ns, &a.id).cmp(&(b.start_ns, &b.id)));
    let (records, runs): (Vec<_>, Vec<_>) = all.into_iter().unzip();

    let mut causal = json!({ "version": VERSION, "name": name, "reset_time": reset_ns });
    causal["records"] = records.into();
    let mut document = json!({ "rocprofsys": {} });
    document["rocprofsys"]["causal"] = causal;
    outputs.write(Format::Json, "causal_experiments", path, |sink| {
        serde_json::to_writer_pretty(&mut *sink, &document)?;
        writeln!(sink)
    })?;
    let for_coz = path.with_extension("coz");
    outputs.write(Format::Text, "causal_experiments", &for_coz, |sink| coz::write(&runs, sink))?;
    Ok(Results { runs, ..Results::default() })
}

/// The `.coz` file is made from the other, and so is kept too when that is missing or damaged.
fn read_or_set_aside(path: &Path, outputs: &mut Outputs) -> io::Result<Results> {
    let why = match Results::read(path) {
        Ok(results) => return Ok(results),
        Err(Unreadable::Access(error)) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(Unreadable::Access(_)) => "is missing".to_owned(),
        Err(Unreadable::Damaged(why)) => format!("was damaged ({why})"),
    };
    let files = [path.to_owned(), path.with_extension("coz")].into_iter().filter(|it| it.exists());
    let kept: Vec<_> = files.map(|file| set_aside(&file)).collect::<io::Result<_>>()?;
    if !kept.is_empty() {
        let kept = Vec::from_iter(kept.iter().map(|it| it.display().to_string())).join(" and ");
        outputs.notes.push(format!(
            "{} {why}, so the results begin again. What was there is now in {kept}; \
             rocprof-sys-report on the output folder adds the earlier runs again.",
            path.display()
        ));
    }
    Ok(Results::default())
}

fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let kept = outputs::claim(&path.with_added_extension("kept"), |_| false)?;
    fs::rename(path, &kept).map(|()| kept)
}

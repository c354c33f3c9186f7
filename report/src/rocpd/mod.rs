//! The rocpd database: SQLite, in version 3 of the schema that ROCm's tools share.
//!
//! Rows are only appended, so memory does not grow with them.

mod database;
mod descriptions;
mod devices;
mod regions;
mod samples;
mod schema;
mod table;

use std::io;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use self::database::Database;
use crate::error::Error;
use crate::outputs::{Format, Outputs, with_window};
use crate::run::Run;
use crate::wording::size;

/// The file gets its name only when it is whole, so it needs no journal.
const PRAGMAS: &str =
    "PRAGMA page_size = 8192; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = OFF;";
/// Takes no file locks, which many cluster file systems refuse.
const FILE_SYSTEM: &str = "unix-none";

pub fn export(run: &Run, outputs: &mut Outputs) -> Result<(), Error> {
    if !run.settings.use_rocpd {
        return Ok(());
    }
    let path = with_window(run.names.file("rocpd", "db"), run.window);
    let bytes = outputs.write_by_path(Format::Sqlite, "rocpd", &path, |partial| {
        // SQLite would take a path that starts with `file:` for a URI.
        fill(run, &std::path::absolute(partial)?).map_err(io::Error::other)?;
        Ok(partial.metadata()?.len())
    })?;
    outputs.pointers.push(format!("database: {} ({})", path.display(), size(bytes)));
    Ok(())
}

fn fill(run: &Run, path: &Path) -> rusqlite::Result<()> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs(path, flags, FILE_SYSTEM)?;
    connection.execute_batch(PRAGMAS)?;
    connection.execute_batch("BEGIN")?;
    let mut database = Database::create(run, &connection)?;
    let launches = regions::write(run, &mut database);
    samples::write_stacks(run, &mut database);
    samples::write_counters(run, &mut database);
    let of_devices = devices::write(run, &mut database, launches);
    database.finish().and(of_devices)?;
    connection.execute_batch("COMMIT")?;
    connection.close().map_err(|(_, error)| error)
}

//! `rocprof-sys-avail`: lists settings, components, counters and categories, and writes config files.

mod config_file;
mod flags;
mod install;
mod listings;
mod manual;
mod selection;
mod table;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::path::Path;

use rocprof_sys_settings::{self as settings, Process};

use crate::failure::{Failure, say};
use crate::gpu;
use flags::Options;
use selection::Selection;
use table::Style;

/// Runs the command, and gives its exit status. `other_commands` gives the flags of the commands of
/// other crates, for their man pages and completions.
pub fn avail(arguments: Vec<OsString>, other_commands: fn() -> Vec<clap::Command>) -> u8 {
    gpu::run_internal(&arguments)
        .unwrap_or_else(|| execute(arguments, other_commands).unwrap_or_else(Failure::report))
}

fn execute(
    arguments: Vec<OsString>,
    other_commands: fn() -> Vec<clap::Command>,
) -> Result<u8, Failure> {
    let options = Options::parse(arguments)?;
    if options.is_on("check-gpu") {
        return gpu::check();
    }
    if let Some(prefix) = options.text("install-user-api") {
        print(&install::user_api(prefix)?, None)?;
    } else if let Some(prefix) = options.text("install-extras") {
        install::extras(prefix, other_commands())?;
    } else {
        list(options)?;
    }
    Ok(0)
}

fn list(options: Options) -> Result<(), Failure> {
    if options.is_on("manual") {
        return print(&manual::reference(), options.text("output"));
    }
    let process = Process::current(vec![options.text("tag").unwrap_or("app").to_owned()]);
    let resolved = settings::resolve(&process, &[]);
    resolved.messages.iter().filter(|message| !message.is_error()).for_each(say);
    Failure::on_errors(&resolved.messages)?;

    let selection = Selection::new(&options)?;
    let listings = listings::Listings {
        options: &options,
        selection: &selection,
        process: &process,
        settings: &resolved.as_given,
    };
    if let Some(name) = options.text("generate-config") {
        return config_file::generate(
            name,
            &listings.chosen_settings(),
            &resolved.as_given,
            &options,
        );
    }
    let mut tables = Vec::new();
    let wants = |what| options.is_on(what) || options.is_on("all");
    if wants("components") {
        tables.push(listings.components());
    }
    if wants("hw-counters") {
        let gpus = if selection.takes_category("GPU") { gpus() } else { Vec::new() };
        tables.extend(Some(listings.gpus(&gpus)).filter(|table| !table.rows.is_empty()));
        tables.push(listings.counters(|counter| counter.open(false).is_ok(), &gpus));
    }
    if options.is_on("list-categories") {
        tables.push(listings.categories());
    }
    if options.is_on("list-keys") {
        tables.push(listings.placeholders());
    }
    if wants("settings") || tables.is_empty() {
        tables.insert(0, listings.settings());
    }
    if tables.iter().all(|table| table.rows.is_empty()) {
        say("nothing matches");
    }
    let style = style(&options);
    let texts: Vec<_> = tables.iter().map(|table| table.render(&style)).collect();
    print(&texts.join("\n"), options.text("output"))
}

/// Says why any are missing, unless the machine has no driver for them.
fn gpus() -> Vec<gpu::Gpu> {
    let inventory = gpu::Inventory::take().inspect_err(|error| {
        if *error != rocprof_sys_rocm::Error::NoDriver {
            say(format_args!("the GPUs cannot be listed: {error}"));
        }
    });
    let gpus = inventory.map_or(Vec::new(), |inventory| inventory.gpus);
    for gpu::Gpu { agent, counters } in &gpus {
        if let Err(error) = counters {
            say(format_args!("the counters of GPU {} cannot be listed: {error}", agent.index));
        }
    }
    gpus
}

fn style(options: &Options) -> Style {
    if options.is_on("csv") || options.text("csv-separator").is_some() {
        return Style::Csv { separator: options.text("csv-separator").unwrap_or(",").to_owned() };
    }
    if options.is_on("markdown") {
        return Style::Markdown;
    }
    let terminal = || options.text("output").is_none().then(terminal_width);
    let limit = |width: Option<usize>| width.filter(|&width| width > 0).unwrap_or(usize::MAX);
    Style::Ruled {
        widest_column: limit(options.number("column-width")),
        widest_line: limit(options.number("max-total-width").or_else(terminal)),
    }
}

/// 0 if stdout is no terminal.
fn terminal_width() -> usize {
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the call only writes the structure.
    unsafe { libc::ioctl(libc::STDOUT_FILENO, libc::TIOCGWINSZ, &raw mut size) };
    size.ws_col.into()
}

fn print(text: &str, file: Option<&str>) -> Result<(), Failure> {
    if let Some(file) = file {
        return replace(Path::new(file), text.as_bytes(), 0o666);
    }
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::other(format!("cannot write to stdout: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a whole file or none. A running program keeps the library that it has mapped.
fn replace(path: &Path, content: &[u8], mode: u32) -> Result<(), Failure> {
    let write = || {
        // Such as /dev/stdout, or a link to a file that several jobs share.
        if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
            return std::fs::write(path, content);
        }
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode);
        let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
        file.write_all(content)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause| Failure::other(format!("cannot write {}: {cause}", path.display())))
}

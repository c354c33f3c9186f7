//! The three things that the command can do: write files, only report, or run the program.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rocprof_sys_recording::module::RUNTIME_SONAME;
use rocprof_sys_rewriter::input::{Input, Kind};
use rocprof_sys_rewriter::output::check_destination;

use crate::cache::CacheEntry;
use crate::command_line::{Action, Options};
use crate::console::{Console, Level};
use crate::failure::{Failure, Result};
use crate::installation::Installation;
use crate::libraries::{self, Library};
use crate::session::{Destination, Session};

struct Job<'a> {
    options: &'a Options,
    console: &'a Console,
    installation: Installation,
    input: Input,
    loaded: Vec<Library>,
    chosen: Vec<Library>,
    go_betweens: Vec<Library>,
}

pub fn perform(options: &Options, console: &Console) -> Result<()> {
    let input = Input::open(&options.binary)?;
    let is_run = matches!(options.action, Action::Run { .. });
    let loaded = options.libraries.loaded_by(&options.binary);
    let (chosen, loaded) = match is_run || options.libraries.wanted.is_some() {
        true => loaded.and_then(|all| Ok((options.libraries.choose(&all, console)?, all)))?,
        // The list then serves only for a hint. The program may be meant for another machine.
        false => (Vec::new(), loaded.unwrap_or_default()),
    };
    if options.libraries.wanted.is_some() {
        libraries::warn_of_missing(&input, console)?;
    }
    let go_betweens = libraries::go_betweens(&input, &loaded, &chosen);
    let installation = Installation::find()?;
    let job = Job { options, console, installation, input, loaded, chosen, go_betweens };
    match &options.action {
        Action::Write(output) => job.write(output),
        Action::Simulate { .. } => job.simulate(),
        Action::Run { cache } => job.run(cache.as_deref()),
    }
}

impl Job<'_> {
    fn write(&self, output: &Path) -> Result<()> {
        if output.file_name() == Some(RUNTIME_SONAME.as_ref()) {
            return Err(Failure::Usage(format!(
                "'{}' is the name of the profiler's runtime; choose another output",
                output.display()
            )));
        }
        let folder = output.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        if !folder.exists() {
            fs::create_dir_all(folder).map_err(|cause| Failure::unwritable(folder, cause))?;
        }
        check_destination(&self.input, output)?;
        let libraries = self.write_with_libraries(output)?;
        self.installation.supply_runtime(folder)?;
        libraries::warn_of_bypassed(&libraries::bypassed(output, &libraries, None), self.console)?;
        self.hint_at_libraries();

        let advice = match self.input.kind() {
            Kind::Library => self.advice_on_library(output, folder),
            _ => "run it as you would the original".into(),
        };
        let others = libraries.first().and_then(|library| library.parent());
        let others = others.map(|it| format!(" and '{}/'", it.display())).unwrap_or_default();
        self.console
            .say(Level::Summary, format_args!("wrote '{}'{others}: {advice}", output.display()));
        Ok(())
    }

    fn advice_on_library(&self, output: &Path, folder: &Path) -> String {
        let own_name = self.input.path().file_name().unwrap_or_default().to_string_lossy();
        let name = self.input.soname().map_or(own_name, String::from_utf8_lossy);
        match output.file_name() == Some(name.as_ref().as_ref()) {
            true => format!("put '{}' first in LD_LIBRARY_PATH to use it", folder.display()),
            false => format!("programs look for it as '{name}', in LD_LIBRARY_PATH among others"),
        }
    }

    fn simulate(&self) -> Result<()> {
        let mut session = Session::new(self.options, self.console, &self.installation);
        for library in &self.chosen {
            session.take_library(library, None)?;
        }
        session.finish_with(&self.input, None)?;
        self.hint_at_libraries();
        Ok(())
    }

    /// Writes `output`, and the libraries into `<output>.libs`. Returns the libraries' new paths.
    fn write_with_libraries(&self, output: &Path) -> Result<Vec<PathBuf>> {
        let folder = output.with_added_extension("libs");
        let mut session = Session::new(self.options, self.console, &self.installation);
        if !self.chosen.is_empty() {
            fs::create_dir_all(&folder).map_err(|cause| Failure::unwritable(&folder, cause))?;
        }
        let written =
            self.write_libraries(&mut session, |it| folder.join(&it.name), &["$ORIGIN".into()])?;
        if !written.is_empty() {
            remove_stale_libraries(&folder, &written)?;
        }
        let relative = Path::new("$ORIGIN").join(folder.file_name().unwrap_or_default());
        let library_folders = if written.is_empty() { vec![] } else { vec![relative] };
        session.finish_with(
            &self.input,
            Some(Destination { path: output, library_folders: &library_folders }),
        )?;
        Ok(written)
    }

    /// Returns the paths of those that were written.
    fn write_libraries(
        &self,
        session: &mut Session,
        path_of: impl Fn(&Library) -> PathBuf,
        library_folders: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        for library in &self.chosen {
            let path = path_of(library);
            if session.take_library(library, Some(Destination { path: &path, library_folders }))? {
                written.push(path);
            }
        }
        for library in &self.go_betweens {
            let path = path_of(library);
            if session.relink(library, Destination { path: &path, library_folders })? {
                written.push(path);
            }
        }
        Ok(written)
    }

    fn run(&self, cache: Option<&Path>) -> Result<()> {
        let libraries = self.chosen.iter().chain(&self.go_betweens).map(|it| it.path.clone());
        let entry = CacheEntry::open(cache, self.options, &self.installation, libraries.collect())?;
        let is_reused = entry.is_filled() && !self.options.reports.is_wanted();
        if !is_reused {
            self.fill(&entry)?;
            self.hint_at_libraries();
        }
        entry.link_neighbours()?;

        // The program sees its environment, so that is changed only where nothing else helps.
        let (program, copies) = (entry.program(), entry.library_copies());
        let mut bypassed = libraries::bypassed(&program, &copies, None);
        let library_path = entry.library_path().filter(|_| !bypassed.is_empty());
        if library_path.is_some() {
            bypassed = libraries::bypassed(&program, &copies, library_path.as_deref());
        }
        libraries::warn_of_bypassed(&bypassed, self.console)?;

        let verb = if is_reused { "reusing" } else { "running" };
        self.console.say(Level::Summary, format_args!("{verb} '{}'", program.display()));
        self.console.save_log()?;
        Err(execute(&program, &self.options.command, library_path))
    }

    fn fill(&self, entry: &CacheEntry) -> Result<()> {
        entry.prepare()?;
        let library_folders = &entry.library_folders();
        let mut session = Session::new(self.options, self.console, &self.installation);
        self.write_libraries(&mut session, |it| entry.copy_of(&it.path), library_folders)?;
        let program = entry.program();
        session.finish_with(&self.input, Some(Destination { path: &program, library_folders }))?;
        self.installation.supply_runtime(program.parent().unwrap_or(&program))?;
        entry.mark_filled()
    }

    fn hint_at_libraries(&self) {
        if self.input.kind() != Kind::Library && self.console.wants(Level::Summary) {
            libraries::hint_at_others(&self.input, &self.loaded, &self.chosen, self.console);
        }
    }
}

/// The program would go on loading what an earlier command with other flags left in its folder.
fn remove_stale_libraries(folder: &Path, current: &[PathBuf]) -> Result<()> {
    use rocprof_sys_rewriter::error::Problem::AlreadyInstrumented;
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if !current.contains(&path)
            && Input::open(&path).is_err_and(|error| matches!(error.problem, AlreadyInstrumented))
        {
            fs::remove_file(&path).map_err(|cause| Failure::unwritable(&path, cause))?;
        }
    }
    Ok(())
}

/// Becomes the program, so that its signals and its exit status are its own. Returns on failure.
fn execute(program: &Path, words: &[OsString], library_path: Option<OsString>) -> Failure {
    let mut command = Command::new(program);
    command.arg0(&words[0]).args(&words[1..]);
    let cause = command.envs(library_path.map(|folders| ("LD_LIBRARY_PATH", folders))).exec();
    Failure::File(format!(
        "'{}' cannot be run: {cause}; check that the original is executable, or choose another \
         --cache-dir",
        program.display()
    ))
}

//! The cache of rewritten programs, for running one without `-o`.
//!
//! ```text
//! <cache>/<name>-<hash of the program's path and the flags>/
//!     lock        held while the entry is filled, so that MPI ranks rewrite only once
//!     contents    the format's version, and the files under files/ that are ours
//!     state       a hash of what those files were made from; written last
//!     files/      the copies, each under its original's whole path (see `mirror`)
//! ```
//!
//! A program that was rebuilt replaces its entry, so the cache does not grow with every build.

mod mirror;

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rocprof_sys_recording::module::RUNTIME_SONAME;

use crate::command_line::Options;
use crate::failure::{Failure, Result};
use crate::installation::Installation;
use mirror::Mirror;

const FORMAT: &[u8] = b"rocprof-sys cache 1";
/// Tells backup tools to pass the folder over, by the Cache Directory Tagging Specification.
const CACHE_TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

/// One program's place in the cache, which is locked until this is dropped or the program starts.
pub struct CacheEntry {
    folder: PathBuf,
    mirror: Mirror,
    program: PathBuf,
    libraries: Vec<PathBuf>,
    state: String,
    _lock: File,
}

impl CacheEntry {
    pub fn open(
        chosen_cache: Option<&Path>,
        options: &Options,
        installation: &Installation,
        libraries: Vec<PathBuf>,
    ) -> Result<Self> {
        let cache = match chosen_cache {
            Some(cache) => make_cache(cache).map_err(|cause| unusable(cache, cause))?,
            None => default_cache()?,
        };
        let program = options.binary.canonicalize().map_err(|cause| {
            Failure::File(format!("'{}' cannot be read: {cause}", options.binary.display()))
        })?;

        let key = md5::compute(format!("{program:?} {libraries:?} {}", options.fingerprint()));
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let folder = cache.join(format!("{name}-{:.12}", format!("{key:x}")));
        let lock = lock(&folder).map_err(|cause| unusable(&folder, cause))?;

        let sources = [&program, &installation.instrumenter, &installation.runtime];
        let state = sources.into_iter().chain(&libraries).map(|path| identity(path));
        let state = format!("{:x}\n", md5::compute(state.collect::<String>()));
        let mirror = Mirror::new(folder.join("files"));
        Ok(Self { folder, mirror, program, libraries, state, _lock: lock })
    }

    /// Whether it holds copies of the files as they are now.
    pub fn is_filled(&self) -> bool {
        fs::read_to_string(self.folder.join("state")).is_ok_and(|state| state == self.state)
            && self.program().symlink_metadata().is_ok_and(|copy| copy.is_file())
    }

    pub fn program(&self) -> PathBuf {
        self.copy_of(&self.program)
    }

    pub fn copy_of(&self, original: &Path) -> PathBuf {
        self.mirror.image_of(original)
    }

    pub fn library_copies(&self) -> Vec<PathBuf> {
        self.libraries.iter().map(|library| self.copy_of(library)).collect()
    }

    /// Where the copies of the libraries are, in the loader's order.
    pub fn library_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in self.libraries.iter().filter_map(|path| Some(self.copy_of(path.parent()?))) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    /// `LD_LIBRARY_PATH` beats most run paths. If it leads to a library that was rewritten, this is
    /// the same list with the copy's folder before the original's.
    pub fn library_path(&self) -> Option<OsString> {
        let given: Vec<_> = std::env::split_paths(&std::env::var_os("LD_LIBRARY_PATH")?).collect();
        let mut folders = Vec::new();
        for folder in &given {
            let real = Path::new(".").join(folder).canonicalize().ok();
            let holds = |real: &PathBuf| self.libraries.iter().any(|it| it.parent() == Some(real));
            folders.extend(real.filter(holds).map(|real| self.copy_of(&real)));
            folders.push(folder.clone());
        }
        std::env::join_paths(&folders).ok().filter(|_| folders.len() > given.len())
    }

    /// Clears out the old copies, and makes the folders for the new.
    pub fn prepare(&self) -> Result<()> {
        self.clear_and_list().map_err(|cause| unusable(&self.folder, cause))
    }

    pub fn mark_filled(&self) -> Result<()> {
        fs::write(self.folder.join("state"), &self.state).map_err(|it| unusable(&self.folder, it))
    }

    /// Done before every run, because files come and go beside the originals.
    pub fn link_neighbours(&self) -> Result<()> {
        self.mirror.link_neighbours(self.originals()).map_err(|it| unusable(&self.folder, it))
    }

    fn originals(&self) -> impl Iterator<Item = &Path> {
        [&self.program].into_iter().chain(&self.libraries).map(PathBuf::as_path)
    }

    /// Files that the program wrote beside itself are the user's, and stay.
    fn clear_and_list(&self) -> io::Result<()> {
        let contents = self.folder.join("contents");
        fs::write(self.folder.join("state"), "")?;
        self.mirror.remove_links()?;
        let listed = fs::read(&contents).unwrap_or_default();
        let mut listed = listed.split(|&byte| byte == 0);
        if listed.next() == Some(FORMAT) {
            listed
                .try_for_each(|path| self.mirror.remove_copy(OsStr::from_bytes(path).as_ref()))?;
        }

        let runtime = self.program.with_file_name(RUNTIME_SONAME);
        let ours = self.originals().chain([&*runtime]).map(|path| path.as_os_str().as_bytes());
        fs::write(contents, [FORMAT].into_iter().chain(ours).collect::<Vec<_>>().join(&0))?;
        self.originals().try_for_each(|original| self.mirror.make_folder_for(original))
    }
}

/// The user's cache folder or, where there is no home to write to, a private temporary one.
fn default_cache() -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let usual = variable("XDG_CACHE_HOME")
        .or_else(|| Some(variable("HOME").filter(|home| home.is_dir())?.join(".cache")));
    if let Some(cache) = usual.and_then(|usual| make_cache(&usual.join("rocprof-sys")).ok()) {
        return Ok(cache);
    }
    let user = rustix::process::geteuid().as_raw();
    let cache = std::env::temp_dir().join(format!("rocprof-sys-cache-{user}"));
    let made = private_folder(&cache).and_then(|()| cache.symlink_metadata()).and_then(|folder| {
        // What is found there gets run.
        match folder.is_dir() && folder.uid() == user && folder.mode() & 0o022 == 0 {
            true => make_cache(&cache),
            false => Err(io::Error::other("other users can write to it")),
        }
    });
    made.map_err(|cause| unusable(&cache, cause))
}

fn make_cache(cache: &Path) -> io::Result<PathBuf> {
    let is_new = !cache.exists();
    private_folder(cache)?;
    rustix::fs::access(cache, rustix::fs::Access::WRITE_OK)?;
    if is_new {
        fs::write(cache.join("CACHEDIR.TAG"), CACHE_TAG)?;
    }
    cache.canonicalize()
}

fn private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn lock(folder: &Path) -> io::Result<File> {
    private_folder(folder)?;
    let file = File::create(folder.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Changes whenever the file does. The device is left out: nodes number a shared one differently.
fn identity(path: &Path) -> String {
    let times = |it: &fs::Metadata| [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
    format!("{path:?} {:?}\n", fs::metadata(path).ok().map(|it| (it.ino(), it.len(), times(&it))))
}

fn unusable(cache: &Path, cause: io::Error) -> Failure {
    Failure::File(format!(
        "the cache '{}' cannot be used: {cause}; name another with --cache-dir, or use -o",
        cache.display()
    ))
}

//! Opens the libraries of ROCm, wherever that is installed.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};

fn chosen_folder() -> Option<PathBuf> {
    std::env::var_os("ROCM_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The folder of ROCm, which may not exist.
pub fn rocm_folder() -> PathBuf {
    chosen_folder().unwrap_or("/opt/rocm".into())
}

/// It is never unloaded.
pub struct Library {
    file: &'static str,
    handle: *mut c_void,
}

impl Library {
    /// Takes the first of `files` that there is: in `ROCM_PATH`, where the dynamic linker looks, or in
    /// ROCm's usual folder.
    pub fn open(files: &[&'static str]) -> Result<Self, String> {
        let (folder, mut reason) = (rocm_folder().join("lib"), None);
        let chosen =
            files.iter().filter(|_| chosen_folder().is_some()).map(|file| (file, &*folder));
        let others = files.iter().flat_map(|file| [(file, Path::new("")), (file, &folder)]);
        for (&file, place) in chosen.chain(others) {
            match rocprof_sys_rocm::load(place.join(file), libc::RTLD_LOCAL) {
                Ok(handle) => return Ok(Self { file, handle: handle as *mut c_void }),
                Err(error) if error.contains(&format!("{file}: cannot open")) => {}
                Err(error) => _ = reason.get_or_insert(format!("{file} cannot be loaded: {error}")),
            }
        }
        let (file, folder) = (files[0], folder.display());
        Err(reason.unwrap_or(format!(
            "{file} is neither on the library path nor in {folder}; set ROCM_PATH"
        )))
    }

    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F>(&self, name: &str) -> Result<F, String> {
        let symbol = CString::new(name).unwrap_or_default();
        // SAFETY: the library stays loaded, and the caller vouches for the type.
        unsafe {
            let address = libc::dlsym(self.handle, symbol.as_ptr());
            let function = (!address.is_null()).then(|| std::mem::transmute_copy(&address));
            function.ok_or_else(|| format!("{} has no {name}", self.file))
        }
    }
}

/// Defines a structure of C functions, whose `of` looks them all up in a [`Library`].
macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case)]
        struct $table { $($name: unsafe extern "C" fn($($argument),*) -> $result,)* }

        impl $table {
            fn of(library: &crate::gpu::library::Library) -> Result<Self, String> {
                // SAFETY: these are the types that the library's header gives.
                Ok(unsafe { Self { $($name: library.function(stringify!($name))?,)* } })
            }
        }
    };
}
pub(crate) use functions;

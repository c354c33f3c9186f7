//! Opens the libraries of ROCm, wherever that is installed.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The folder of ROCm, which may not exist.
pub fn rocm_folder() -> PathBuf {
    std::env::var_os("ROCM_PATH")
        .filter(|path| !path.is_empty())
        .unwrap_or("/opt/rocm".into())
        .into()
}

/// It is never unloaded.
pub struct Library {
    file: &'static str,
    handle: *mut c_void,
}

impl Library {
    /// Takes the first of `files` that the dynamic linker finds, or else the first in ROCm's folder.
    pub fn open(files: &[&'static str]) -> Result<Self, String> {
        let (folder, mut reason) = (rocm_folder().join("lib"), None);
        for place in [Path::new(""), &folder] {
            for &file in files {
                let path =
                    CString::new(place.join(file).as_os_str().as_bytes()).unwrap_or_default();
                // SAFETY: the path is a string, and so is the error that follows a failure.
                let error = unsafe {
                    let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
                    if !handle.is_null() {
                        return Ok(Self { file, handle });
                    }
                    CStr::from_ptr(libc::dlerror()).to_string_lossy()
                };
                if !error.contains(&format!("{file}: cannot open")) {
                    reason.get_or_insert(format!("{file} cannot be loaded: {error}"));
                }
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

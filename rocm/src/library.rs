//! Finds and opens the SDK, and tells whether its version is one that we know.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::abi::{self, Status};
use crate::functions::FUNCTIONS;

/// Only a development package has the first.
const FILES: [&str; 3] =
    ["librocprofiler-sdk.so", "librocprofiler-sdk.so.1", "librocprofiler-sdk.so.0"];
/// How a user tells ROCm's own libraries where the SDK is.
const VARIABLE: &str = "ROCPROFILER_REGISTER_LIBRARY";

/// A version of the SDK, numbered as [`abi::V1`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.0 / 10_000, self.0 / 100 % 100, self.0 % 100)
    }
}

/// Why the SDK did not do something. Its text is a clause.
#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// With the dynamic linker's reason, if there is such a file.
    NotFound(Option<String>),
    /// Its structures may differ from those that we know.
    UnknownVersion(Version),
    /// The machine has no AMD GPU.
    NoDriver,
    /// It has one, which this process may not use.
    NoDevice,
    /// This version has no such function or kind of tracing.
    Lacks(Version, String),
    /// Another tool has started the SDK, which takes no more after that.
    Taken,
    /// A function, and the SDK's words for what it returned.
    Failed(&'static CStr, String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotFound(reason) => {
                write!(formatter, "rocprofiler-sdk was not found")?;
                reason.iter().try_for_each(|reason| write!(formatter, " ({reason})"))?;
                write!(formatter, "; install it, or set {VARIABLE} to the path of {}", FILES[0])
            }
            Self::UnknownVersion(version) => write!(
                formatter,
                "rocprofiler-sdk {version} is not supported; use 0.4 to 0.6 (ROCm 6.2 to 6.4) or 1 \
                 (ROCm 7)"
            ),
            Self::NoDriver => write!(formatter, "this machine has no driver for AMD GPUs (amdkfd)"),
            Self::NoDevice => {
                write!(formatter, "/dev/kfd is missing, or this user may not open it")
            }
            Self::Lacks(version, what) => {
                write!(formatter, "rocprofiler-sdk {version} has no {what}")
            }
            Self::Taken => write!(formatter, "another tool has started rocprofiler-sdk already"),
            Self::Failed(function, status) => {
                write!(formatter, "{} failed: {status}", function.to_string_lossy())
            }
        }
    }
}

impl std::error::Error for Error {}

/// The loaded library, which is never unloaded.
pub struct Sdk {
    /// Those of [`FUNCTIONS`], or 0.
    addresses: [usize; FUNCTIONS.len()],
    /// One whose structures are known.
    pub version: Version,
}

/// Calls a function of the SDK that returns a status, given its name after `rocprofiler_`, and each
/// argument with its type.
macro_rules! call {
    ($sdk:expr, $name:ident($($argument:expr => $type:ty),* $(,)?)) => {{
        let name = const { crate::library::c_name(concat!("rocprofiler_", stringify!($name), "\0")) };
        $sdk.function::<unsafe extern "C" fn($($type),*) -> crate::abi::Status>(name)
            .and_then(|function| $sdk.check(name, function($($argument),*)))
    }};
}
pub(crate) use call;

/// For macros, which cannot make a `c""` literal.
pub const fn c_name(name: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends with its only zero byte"),
    }
}

/// A text of the SDK's, however long.
///
/// # Safety
/// `text` is null or a string.
pub unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    text.unwrap_or_default().to_string_lossy().into_owned()
}

impl Sdk {
    /// Takes the SDK that is loaded, or the one that the user has named. Else it looks in `folder`,
    /// and then where the dynamic linker does.
    pub fn open(folder: Option<&Path>) -> Result<Self, Error> {
        let loaded = FILES.iter().find_map(|file| load(file.into(), libc::RTLD_NOLOAD).ok());
        let handle = loaded.map_or_else(|| search(folder), Ok)?;
        // SAFETY: the names are strings. The program must not find the error of a missing one.
        let addresses = std::array::from_fn(|place| unsafe {
            let address = libc::dlsym(handle as *mut c_void, FUNCTIONS[place].as_ptr());
            libc::dlerror();
            address as usize
        });
        let (mut sdk, mut parts) = (Self { addresses, version: Version(0) }, [0u32; 3]);
        let [major, minor, patch] = parts.each_mut();
        // SAFETY: the function writes three numbers.
        unsafe {
            call!(sdk, get_version(major => *mut u32, minor => *mut u32, patch => *mut u32))
        }?;
        sdk.version = Version(parts.iter().fold(0, |sum, part| sum * 100 + part.min(&99)));
        match sdk.version.0 {
            abi::V0_4..abi::V0_7 | abi::V1..abi::V2 => Ok(sdk),
            _ => Err(Error::UnknownVersion(sdk.version)),
        }
    }

    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub(crate) unsafe fn function<F>(&self, name: &CStr) -> Result<F, Error> {
        let place = FUNCTIONS.iter().position(|known| *known == name).expect("it is in the list");
        match self.addresses[place] {
            0 => Err(Error::Lacks(self.version, name.to_string_lossy().into_owned())),
            // SAFETY: the library stays loaded, and the caller vouches for the type.
            address => Ok(unsafe { std::mem::transmute_copy(&address) }),
        }
    }

    pub(crate) fn check(&self, function: &'static CStr, status: Status) -> Result<(), Error> {
        type Describe = unsafe extern "C" fn(Status) -> *const c_char;
        if status == abi::STATUS_SUCCESS {
            return Ok(());
        }
        // SAFETY: the function has this type, and returns null or a string.
        let text =
            unsafe { owned(self.function::<Describe>(c"rocprofiler_get_status_string")?(status)) };
        Err(Error::Failed(function, format!("{text} (status {status})")))
    }
}

fn search(folder: Option<&Path>) -> Result<usize, Error> {
    // As ROCm's libraries would load it, so that they find this copy.
    let open = |path| load(path, libc::RTLD_GLOBAL);
    if let Some(named) = std::env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        return open(named.into()).map_err(|reason| Error::NotFound(Some(reason)));
    }
    let mut first_reason = None;
    for path in
        folder.into_iter().chain([Path::new("")]).flat_map(|it| FILES.map(|file| it.join(file)))
    {
        match open(path.clone()) {
            Ok(handle) => return Ok(handle),
            Err(reason) if path.components().count() > 1 && path.exists() => {
                _ = first_reason.get_or_insert(reason)
            }
            Err(_) => {}
        }
    }
    Err(Error::NotFound(first_reason))
}

/// Opens any library, and gives its handle or the dynamic linker's reason.
pub fn load(path: PathBuf, flags: c_int) -> Result<usize, String> {
    let path = CString::new(path.into_os_string().into_vec()).map_err(|error| error.to_string())?;
    // SAFETY: the path is a string, and so is the error, if there is one.
    unsafe {
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags);
        if handle.is_null() { Err(owned(libc::dlerror())) } else { Ok(handle as usize) }
    }
}

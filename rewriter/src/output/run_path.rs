//! Where the output looks for libraries: where the input did, and where the runtime is.
//!
//! The two tags differ. `DT_RPATH` comes before `LD_LIBRARY_PATH` and also serves the libraries
//! that a file loads. `DT_RUNPATH` comes after it, serves only the file's own needs, and turns off
//! every inherited `DT_RPATH`. So the input's tag is kept, and a file without one gets the tag that
//! changes least.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::elf;

use super::Module;
use crate::error::Problem;
use crate::input::{Input, Kind, Token, substitute};

const ORIGIN: &[u8] = b"$ORIGIN";

pub(super) struct RunPath {
    pub tag: u32,
    pub text: Vec<u8>,
    /// What `$ORIGIN` meant to the input, if it means another folder to the output.
    old_origin: Option<PathBuf>,
}

impl RunPath {
    pub fn plan(input: &Input, module: &Module, output_folder: &Path) -> Result<Self, Problem> {
        let old_origin = input.origin().filter(|origin| origin != output_folder);
        let passes_on = input.kind() == Kind::Library || !module.search_first.is_empty();
        let default_tag = if passes_on { elf::DT_RPATH } else { elf::DT_RUNPATH };
        let (tag, own) = input.run_path().unwrap_or((default_tag, b""));
        Self { tag, text: Vec::new(), old_origin }.with_folders(own, module)
    }

    fn with_folders(mut self, own: &[u8], module: &Module) -> Result<Self, Problem> {
        let mut folders = Vec::new();
        for folder in &module.search_first {
            let name = folder.as_os_str().as_bytes();
            let rest = name.strip_prefix(ORIGIN).unwrap_or(name);
            if !is_literal(rest) {
                return Err(Problem::UnnameableFolder(folder.clone()));
            }
            folders.push(name.to_vec());
        }
        for folder in own.split(|&byte| byte == b':').filter(|_| !own.is_empty()) {
            // Libraries beside the input may have been rewritten to lie beside the output. Other
            // relative folders are not kept: from /tmp, `$ORIGIN/../lib` is the system's.
            if matches!(substitute(folder, Token::Origin, b"/").as_slice(), b"/" | b"//") {
                folders.push(folder.to_vec());
            }
            folders.push(self.anchor(folder)?);
        }
        folders.push(ORIGIN.to_vec());
        let fallbacks = module.runtime_folders.iter().map(|folder| folder.as_os_str().as_bytes());
        folders.extend(fallbacks.filter(|folder| is_literal(folder)).map(<[u8]>::to_vec));

        let mut seen = rustc_hash::FxHashSet::default();
        folders.retain(|folder| seen.insert(folder.clone()));
        self.text = folders.join(&b':');
        Ok(self)
    }

    /// `path` as the output must spell it to mean what it meant to the input.
    pub fn anchor(&self, path: &[u8]) -> Result<Vec<u8>, Problem> {
        let Some(origin) = &self.old_origin else { return Ok(path.to_vec()) };
        let anchored = substitute(path, Token::Origin, origin.as_os_str().as_bytes());
        if anchored != path && !is_literal(origin.as_os_str().as_bytes()) {
            return Err(Problem::UnnameableFolder(origin.clone()));
        }
        Ok(anchored)
    }
}

/// Whether the loader takes `folder` for one folder of exactly that name.
fn is_literal(folder: &[u8]) -> bool {
    !folder.contains(&b':') && Token::ALL.iter().all(|&it| substitute(folder, it, b"") == folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_path(own: &str, old_origin: Option<&str>) -> Result<String, Problem> {
        let module = Module {
            search_first: vec!["$ORIGIN/app.libs".into()],
            runtime_folders: vec!["/opt/tool".into(), "/not:nameable".into()],
            ..Module::default()
        };
        let old_origin = old_origin.map(PathBuf::from);
        let empty = RunPath { tag: elf::DT_RPATH, text: Vec::new(), old_origin };
        Ok(String::from_utf8(empty.with_folders(own.as_bytes(), &module)?.text).unwrap())
    }

    #[test]
    fn the_inputs_folders_stay_between_the_first_ones_and_the_runtimes() {
        assert_eq!(run_path("", None).unwrap(), "$ORIGIN/app.libs:$ORIGIN:/opt/tool");
        assert_eq!(
            run_path("$ORIGIN/../lib::/x", None).unwrap(),
            "$ORIGIN/app.libs:$ORIGIN/../lib::/x:$ORIGIN:/opt/tool"
        );
    }

    #[test]
    fn origin_keeps_its_meaning_in_another_folder() {
        assert_eq!(
            run_path("${ORIGIN}/../$LIB:$ORIGIN:$ORIGINAL", Some("/app/bin")).unwrap(),
            "$ORIGIN/app.libs:/app/bin/../$LIB:$ORIGIN:/app/bin:$ORIGINAL:/opt/tool"
        );
    }

    #[test]
    fn a_folder_with_a_colon_is_refused_only_if_it_is_needed() {
        assert!(run_path("/x", Some("/a:b")).is_ok());
        assert!(matches!(run_path("$ORIGIN/x", Some("/a:b")), Err(Problem::UnnameableFolder(_))));
    }
}

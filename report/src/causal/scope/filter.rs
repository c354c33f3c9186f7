//! What the scopes and exclusions say of a binary, a function and a line.

use std::path::Path;
use std::sync::Arc;

use regex_lite::Regex;
use rocprof_sys_settings::{CausalMode, ScopePatterns, Settings};
use rocprof_sys_symbols::Frame;
use rustc_hash::{FxHashMap, FxHashSet};

/// Where the headers of the system and of the compilers lie. Nobody optimises those.
const SYSTEM_SOURCES: &[&str] = &["/usr/include/", "/include/c++/", "/lib/gcc/", "/rustc/"];

pub struct Filter {
    binaries: Rule,
    sources: Rule,
    functions: Rule,
    has_defaults: bool,
    is_of_lines: bool,
    /// In function mode: those that have a line in the source scope.
    functions_in_sources: FxHashSet<Arc<str>>,
    known_functions: FxHashMap<Arc<str>, bool>,
    known_lines: FxHashMap<(Arc<str>, u32), Verdict>,
}

struct Rule {
    scope: Vec<Regex>,
    exclusions: Vec<Regex>,
}

#[derive(Clone, Copy)]
struct Verdict {
    is_in_scope: bool,
    is_excluded: bool,
}

impl Verdict {
    fn takes(self) -> bool {
        self.is_in_scope && !self.is_excluded
    }
}

impl Rule {
    fn new(lists: [&ScopePatterns; 2], spell: impl Fn(&str) -> String) -> Result<Self, String> {
        let compile = |text: &String| {
            Regex::new(&spell(text)).map_err(|why| format!("'{text}' cannot be used: {why}"))
        };
        let [scope, exclusions] =
            lists.map(|list| list.texts().iter().map(compile).collect::<Result<Vec<_>, _>>());
        Ok(Self { scope: scope?, exclusions: exclusions? })
    }

    /// Of a thing that has several `names`.
    fn judge(&self, names: &[&str]) -> Verdict {
        let finds = |list: &[Regex]| list.iter().any(|it| names.iter().any(|&of| it.is_match(of)));
        let is_in_scope = self.scope.is_empty() || finds(&self.scope);
        Verdict { is_in_scope, is_excluded: finds(&self.exclusions) }
    }
}

impl Filter {
    pub fn new(settings: &Settings, executable: &Path) -> Result<Self, String> {
        let main = Regex::new(r"%MAIN%|\bMAIN\b").expect("a valid pattern");
        let own_path = format!("(?:^{}$)", regex_lite::escape(&executable.to_string_lossy()));
        let with_main = |text: &str| main.replace_all(text, regex_lite::NoExpand(&own_path)).into();
        let binaries = [&settings.causal_binary_scope, &settings.causal_binary_exclude];
        let sources = [&settings.causal_source_scope, &settings.causal_source_exclude];
        let functions = [&settings.causal_function_scope, &settings.causal_function_exclude];
        Ok(Self {
            binaries: Rule::new(binaries, with_main)?,
            sources: Rule::new(sources, |text| format!("(?:{text})$"))?,
            functions: Rule::new(functions, str::to_owned)?,
            has_defaults: settings.causal_function_exclude_defaults,
            is_of_lines: settings.causal_mode == CausalMode::Line,
            functions_in_sources: FxHashSet::default(),
            known_functions: FxHashMap::default(),
            known_lines: FxHashMap::default(),
        })
    }

    pub fn takes_binary(&self, path: &Path) -> bool {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.binaries.judge(&[&path.to_string_lossy(), &real.to_string_lossy()]).takes()
    }

    /// Notes the functions that the source scope selects: one line of each is enough.
    pub fn find_functions<'a>(&mut self, frames: impl Iterator<Item = &'a Frame>) {
        for frame in frames {
            if !self.sources.scope.is_empty() && self.source_of(frame).is_in_scope {
                self.functions_in_sources.insert(frame.function.clone());
            }
        }
    }

    pub fn takes_function(&mut self, frame: &Frame) -> bool {
        (self.sources.scope.is_empty() || self.functions_in_sources.contains(&frame.function))
            && self.takes_name(frame)
            && !self.source_of(frame).is_excluded
    }

    pub fn takes_line(&mut self, frame: &Frame) -> bool {
        frame.line > 0 && self.takes_name(frame) && self.source_of(frame).takes()
    }

    fn takes_name(&mut self, frame: &Frame) -> bool {
        *self.known_functions.entry(frame.function.clone()).or_insert_with_key(|name| {
            // A function without a symbol is named after its file, which may begin with anything.
            let is_reserved = name.starts_with('_') && !name.contains("+0x")
                || !self.is_of_lines && name.contains("::_M");
            // The rewriter's own code in a rewritten file.
            let is_ours =
                &**name == "rocprofsys_probe_thunk" || name.starts_with("rocprofsys_module_");
            !(is_ours || self.has_defaults && is_reserved) && self.functions.judge(&[name]).takes()
        })
    }

    fn source_of(&mut self, Frame { file, line, .. }: &Frame) -> Verdict {
        *self.known_lines.entry((file.clone(), *line)).or_insert_with(|| {
            let is_open = self.sources.scope.is_empty() && self.functions.scope.is_empty();
            let is_of_the_system = SYSTEM_SOURCES.iter().any(|folder| file.contains(folder));
            let mut verdict = self.sources.judge(&[file, &format!("{file}:{line}")]);
            verdict.is_in_scope &= self.sources.scope.is_empty() || !file.is_empty();
            verdict.is_excluded |= self.has_defaults && is_open && is_of_the_system;
            verdict.is_excluded |= file.ends_with("/coz.h");
            verdict
        })
    }
}

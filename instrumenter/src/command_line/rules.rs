//! The selection flags, as rules.

use std::path::PathBuf;

use rocprof_sys_patterns::{
    LibraryRules, Linkage, Pattern, PatternSet, Rules, SizeFlags, Visibility, read_pattern_file,
};

use super::given::Given;
use crate::console::Console;
use crate::failure::Result;
use crate::libraries::LibraryOptions;
use crate::reports;

pub fn rules(given: &Given, console: &Console) -> Result<Rules> {
    // A flag, its spelling in messages, the variable that adds a pattern, and patterns from files.
    let set = |flag: &str, spelling: &str, variable: &str, from_files: Vec<Pattern>| {
        let mut patterns = patterns(given, flag, spelling, console)?;
        let variable = given.variable(&format!("REGEX_{variable}"));
        patterns.extend(variable.map(|(name, text)| Pattern::from_flag(&name, text)));
        patterns.extend(from_files);
        Result::Ok(PatternSet::new(patterns)?)
    };
    let long = |flag, variable| set(flag, &format!("--{flag}"), variable, Vec::new());
    let sizes = SizeFlags {
        instructions: given.value("min-instructions"),
        bytes: given.value("min-address-range"),
        loop_instructions: given.value("min-instructions-loop"),
        loop_bytes: given.value("min-address-range-loop"),
        default_instructions: given.number_in("DEFAULT_MIN_INSTRUCTIONS")?,
    };
    let mut reported = Vec::new();
    for report in given.values::<PathBuf>("load-instr") {
        let names = reports::function_names(&report)?.into_iter();
        reported.extend(names.map(|name| Pattern::from_flag("--load-instr", &format!("={name}"))));
    }
    Ok(Rules {
        include: set("function-include", "-I", "INCLUDE", files(given, "include-file", console)?)?,
        exclude: set("function-exclude", "-E", "EXCLUDE", files(given, "exclude-file", console)?)?,
        restrict: set("function-restrict", "-R", "RESTRICT", reported)?,
        module_include: set("module-include", "-MI", "MODULE_INCLUDE", Vec::new())?,
        module_exclude: set("module-exclude", "-ME", "MODULE_EXCLUDE", Vec::new())?,
        module_restrict: set("module-restrict", "-MR", "MODULE_RESTRICT", Vec::new())?,
        caller_include: long("caller-include", "CALLER_INCLUDE")?,
        instruction_exclude: long("instruction-exclude", "INSTRUCTION_EXCLUDE")?,
        internal_include: long("internal-function-include", "INTERNAL_INCLUDE")?,
        internal_module_include: long("internal-module-include", "MODULE_INTERNAL_INCLUDE")?,
        linkages: given.chosen("linkage", &Linkage::ALL, Linkage::name),
        visibilities: given.chosen("visibility", &Visibility::ALL, Visibility::name),
        takes_indirect_callers: given.is_on("dynamic-callsites"),
        minimums: sizes.minimums(),
    })
}

pub fn libraries(given: &Given, console: &Console) -> Result<LibraryOptions> {
    let wanted = given.has("with-libraries").then(|| pattern_set(given, "with-libraries", console));
    Ok(LibraryOptions {
        wanted: wanted.transpose()?,
        rules: LibraryRules::new(
            &given.values("internal-library-append"),
            &given.values("internal-library-remove"),
        ),
        spares_dependencies: given.is_on("internal-library-deps"),
    })
}

pub fn pattern_set(given: &Given, flag: &str, console: &Console) -> Result<PatternSet> {
    Ok(PatternSet::new(patterns(given, flag, &format!("--{flag}"), console)?)?)
}

fn patterns(given: &Given, flag: &str, spelling: &str, console: &Console) -> Result<Vec<Pattern>> {
    let mut texts: Vec<String> = given.values(flag);
    // It would match everything, and is most often an unset variable in a script.
    let has_empty = texts.extract_if(.., |text| text.is_empty()).count() > 0;
    if has_empty || (given.has(flag) && texts.is_empty() && flag != "with-libraries") {
        console.warn(format_args!("{spelling} has an empty pattern, which is left out"))?;
    }
    Ok(texts.iter().map(|text| Pattern::from_flag(spelling, text)).collect())
}

fn files(given: &Given, flag: &str, console: &Console) -> Result<Vec<Pattern>> {
    let mut patterns = Vec::new();
    for path in given.values::<PathBuf>(flag) {
        let in_file = read_pattern_file(&path)?;
        if in_file.is_empty() {
            console.note(format_args!("--{flag} '{}' holds no pattern", path.display()));
        }
        patterns.extend(in_file);
    }
    Ok(patterns)
}

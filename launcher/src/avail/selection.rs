//! Which rows the filters let through.

use regex::{Regex, RegexBuilder};
use rocprof_sys_patterns::{Pattern, compile};

use super::flags::Options;
use crate::failure::Failure;

/// Passes what matches any wanted pattern, if there are such, and no unwanted one.
struct Filter {
    wanted: Vec<Regex>,
    unwanted: Vec<Regex>,
}

impl Filter {
    fn new<'a>(
        patterns: impl Iterator<Item = &'a str>,
        ignores_case: bool,
    ) -> Result<Self, Failure> {
        let mut filter = Self { wanted: Vec::new(), unwanted: Vec::new() };
        for pattern in patterns {
            let (list, text) = match pattern.strip_prefix('~') {
                Some(text) => (&mut filter.unwanted, text),
                None => (&mut filter.wanted, pattern),
            };
            let regex = compile(&Pattern::from_flag("the filter", text)).map_err(Failure::usage)?;
            let regex = RegexBuilder::new(regex.as_str()).case_insensitive(ignores_case).build();
            list.push(regex.map_err(Failure::usage)?);
        }
        Ok(filter)
    }

    fn passes(&self, texts: &[&str]) -> bool {
        let any =
            |list: &[Regex]| list.iter().any(|regex| texts.iter().any(|text| regex.is_match(text)));
        (self.wanted.is_empty() || any(&self.wanted)) && !any(&self.unwanted)
    }
}

pub(super) struct Selection {
    by_either: Filter,
    by_name: Filter,
    by_category: Filter,
    categories: Vec<String>,
    only_available: bool,
}

impl Selection {
    pub fn new(options: &Options) -> Result<Self, Failure> {
        let ignores_case = options.is_on("ignore-case");
        Ok(Self {
            by_either: Filter::new(options.texts("pattern"), true)?,
            by_name: Filter::new(options.texts("filter"), ignores_case)?,
            by_category: Filter::new(options.texts("category-filter"), ignores_case)?,
            categories: options.texts("categories").map(str::to_owned).collect(),
            only_available: options.is_on("available"),
        })
    }

    /// Whether the user is looking for something, and so would miss a row that is hidden by default.
    pub fn is_search(&self) -> bool {
        let filters = [&self.by_either, &self.by_name, &self.by_category];
        filters.iter().any(|filter| !filter.wanted.is_empty()) || !self.categories.is_empty()
    }

    pub fn takes(&self, name: &str, category: &str, is_available: bool) -> bool {
        self.by_either.passes(&[name, category])
            && self.by_name.passes(&[name])
            && self.takes_category(category)
            && (is_available || !self.only_available)
    }

    pub fn takes_category(&self, category: &str) -> bool {
        self.by_category.passes(&[category])
            && (self.categories.is_empty()
                || self.categories.iter().any(|wanted| wanted.eq_ignore_ascii_case(category)))
    }
}

//! The rows and columns of each list.

use rocprof_sys_settings::{
    Category, Component, Counter, Definition, Group, PLACEHOLDERS, Process, Quantity, Settings,
    Support, TABLE, expand,
};

use super::flags::Options;
use super::selection::Selection;
use super::table::Table;
use crate::gpu::Gpu;

/// The settings whose placeholders are filled in.
const PATHS: &[&str] = &["OUTPUT_PATH", "OUTPUT_PREFIX", "PERFETTO_FILE", "TMPDIR", "CONFIG_FILE"];

pub(super) struct Listings<'a> {
    pub options: &'a Options,
    pub selection: &'a Selection,
    pub process: &'a Process,
    pub settings: &'a Settings,
}

impl Listings<'_> {
    /// The settings that the flags select, each with its value.
    pub fn chosen_settings(&self) -> Vec<(&'static Definition, String)> {
        let shows_all = self.options.is_on("advanced") || self.selection.is_search();
        let is_chosen = |setting: &&Definition| {
            let works = setting.support == Support::Works;
            let is_usual = works && setting.group != Group::Operations;
            (is_usual || shows_all || self.settings.given_text(setting).is_some())
                && self.selection.takes(&setting.variable(), setting.group.name(), works)
        };
        let with_value = |setting: &'static Definition| {
            let text = self.settings.text_of(setting);
            let expands = self.options.is_on("expand-keys") && PATHS.contains(&setting.name);
            (
                setting,
                if expands { expand(text, self.process, self.settings) } else { text.to_owned() },
            )
        };
        let mut chosen: Vec<_> = TABLE.iter().filter(is_chosen).map(with_value).collect();
        if self.options.is_on("alphabetical") {
            chosen.sort_by_key(|(setting, _)| setting.name);
        }
        chosen
    }

    pub fn settings(&self) -> Table {
        let chosen = self.chosen_settings();
        let columns = [
            ("ENVIRONMENT VARIABLE", true),
            ("VALUE", true),
            ("DATA TYPE", self.is_full() || self.shows("value")),
            ("STATE", chosen.iter().any(|(setting, _)| setting.support != Support::Works)),
            ("DESCRIPTION", self.shows("description")),
            ("CATEGORIES", self.shows_categories()),
        ];
        let row = |(setting, value): (&Definition, String)| {
            let Definition { kind, support, description, group, .. } = setting;
            [&setting.variable(), &value, kind.name(), support.name(), description, group.name()]
                .map(str::to_owned)
        };
        self.table(columns, chosen.into_iter().map(row))
    }

    pub fn components(&self) -> Table {
        let columns = [
            ("COMPONENT", true),
            ("AVAILABLE", self.is_full()),
            ("VALUE_TYPE", self.shows("value")),
            ("STRING_IDS", self.shows("string")),
            ("FILENAME", self.shows("filename")),
            ("DESCRIPTION", self.shows("description")),
            ("CATEGORY", self.shows_categories()),
        ];
        let row = |component: &Component| {
            let (name, names) = (component.name(), component.names().join(", "));
            let (unit, category) = match component.quantity() {
                Quantity::Time => ("nanoseconds", "timing"),
                Quantity::Memory => ("bytes", "memory"),
                Quantity::Count => ("count", "count"),
            };
            let cells = [name, "true", unit, &names, name, component.description(), category];
            self.selection.takes(name, category, true).then(|| cells.map(str::to_owned))
        };
        self.table(columns, Component::ALL.iter().filter_map(row))
    }

    pub fn gpus(&self, gpus: &[Gpu]) -> Table {
        let columns =
            [("GPU", true), ("NAME", true), ("ARCHITECTURE", true), ("COMPUTE UNITS", true)];
        let row = |Gpu { agent, .. }: &Gpu| {
            let [index, units] = [agent.index, agent.compute_units].map(|it| it.to_string());
            let cells = [index, agent.product.clone(), agent.name.clone(), units];
            (self.is_full() && self.selection.takes(&agent.product, "GPU", true)).then_some(cells)
        };
        self.table(columns, gpus.iter().filter_map(row))
    }

    pub fn counters(&self, is_available: impl Fn(&Counter) -> bool, gpus: &[Gpu]) -> Table {
        let columns = [
            ("HARDWARE COUNTER", true),
            ("DEVICE", self.is_full() || self.shows_categories()),
            ("AVAILABLE", self.is_full()),
            ("SUMMARY", self.is_full() || self.shows("description")),
        ];
        let row = |counter: Counter| {
            let (name, is_available) = (&counter.name, is_available(&counter));
            let cells =
                [name, "CPU", &is_available.to_string(), &counter.description].map(str::to_owned);
            self.selection.takes(name, "CPU", is_available).then_some(cells)
        };
        let mut rows: Vec<_> = Counter::all().filter_map(row).collect();
        for Gpu { agent, counters } in gpus {
            for (counter, instances) in counters.iter().flatten() {
                let name = format!("{}:device={}", counter.name, agent.index);
                let summary = match *instances {
                    Some(count @ 2..) => {
                        format!("{} (instances [0] to [{}])", counter.description, count - 1)
                    }
                    _ => counter.description.clone(),
                };
                if self.selection.takes(&name, "GPU", true) {
                    rows.push([name, "GPU".into(), true.to_string(), summary]);
                }
            }
        }
        self.table(columns, rows.into_iter())
    }

    pub fn categories(&self) -> Table {
        let of_events = Category::all().map(|category| {
            let source = match category {
                Category::HOST => "instrumented functions and loops",
                Category::USER => "regions of the user API",
                _ => "regions of rocprofsys_push_category_region",
            };
            (category.name(), "events", source)
        });
        let of_settings =
            TABLE.iter().map(|setting| (setting.group.name(), "settings", "for -c and -R"));
        let mut rows = Vec::new();
        for (name, of, meaning) in of_events.chain(of_settings) {
            let row = [name, of, meaning].map(str::to_owned);
            if self.selection.takes(name, of, true) && !rows.contains(&row) {
                rows.push(row);
            }
        }
        self.table(
            [("CATEGORY", true), ("OF", true), ("DESCRIPTION", self.is_full())],
            rows.into_iter(),
        )
    }

    pub fn placeholders(&self) -> Table {
        let columns = [
            ("KEY", true),
            ("VALUE", self.options.is_on("expand-keys")),
            ("DESCRIPTION", self.is_full()),
        ];
        let row = |&(key, meaning): &(&str, &str)| {
            let cells =
                [key, &expand(key, self.process, self.settings), meaning].map(str::to_owned);
            self.selection.takes(key, "", true).then_some(cells)
        };
        self.table(columns, PLACEHOLDERS.iter().filter_map(row))
    }

    fn is_full(&self) -> bool {
        !self.options.is_on("brief")
    }

    fn shows(&self, column: &str) -> bool {
        self.options.is_on(column) || self.options.is_on("all")
    }

    fn shows_categories(&self) -> bool {
        self.options.is_given("categories") || self.options.is_on("all")
    }

    /// `columns` are the headers, each with whether it is shown.
    fn table<const N: usize>(
        &self,
        columns: [(&str, bool); N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> Table {
        let shown = |cells: [String; N]| {
            cells
                .into_iter()
                .zip(columns)
                .filter_map(|(cell, (_, is_shown))| is_shown.then_some(cell))
                .collect()
        };
        let mut rows: Vec<_> = rows.map(shown).collect();
        if self.options.is_on("alphabetical") {
            rows.sort();
        }
        Table { headers: shown(columns.map(|(header, _)| header.to_owned())), rows }
    }
}

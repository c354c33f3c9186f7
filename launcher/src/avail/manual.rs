//! `--manual`: the page `docs/settings-reference.md`. It holds defaults only, so it is the same on
//! every machine.

use rocprof_sys_settings::{Component, Definition, PLACEHOLDERS, Support, TABLE};

use super::table::{Style, Table};

const INTRODUCTION: &str = "\
# Reference of settings

Each name takes the prefix `ROCPROFSYS_`. [Settings](settings.md) says where to set them.
`rocprof-sys-avail --manual -O docs/settings-reference.md` writes this page from the code's table.
";

pub(super) fn reference() -> String {
    let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
    let mut page = INTRODUCTION.to_owned();
    let mut section = |title: &str, headers: &[&str], rows: Vec<Vec<String>>| {
        let table =
            Table { headers: headers.iter().map(|&header| header.to_owned()).collect(), rows };
        page += &format!("\n## {title}\n\n{}", table.render(&Style::Markdown).replace('~', "\\~"));
    };
    let with = |support| TABLE.iter().filter(move |setting| setting.support == support);
    let row = |setting: &Definition| {
        vec![code(setting.name), code(setting.default), setting.description.to_owned()]
    };

    let working: Vec<_> = with(Support::Works).collect();
    for group in working.chunk_by(|a, b| a.group == b.group) {
        let (initial, rest) = group[0].group.name().split_at(1);
        let rows = group.iter().copied().map(row).collect();
        section(&(initial.to_uppercase() + rest), &["Setting", "Default", "Meaning"], rows);
    }
    let component = |component: &Component| {
        vec![
            component.names().iter().copied().map(code).collect::<Vec<_>>().join(", "),
            component.description().to_owned(),
        ]
    };
    section("Components", &["Names", "Measures"], Component::ALL.iter().map(component).collect());
    let placeholder = |&(key, meaning): &(&str, &str)| vec![code(key), meaning.to_owned()];
    section(
        "Placeholders",
        &["Placeholder", "Stands for"],
        PLACEHOLDERS.iter().map(placeholder).collect(),
    );
    section(
        "Not needed",
        &["Setting", "Silent at", "Why"],
        with(Support::NotNeeded).map(row).collect(),
    );
    section(
        "Not supported yet",
        &["Setting", "Silent at", "Upstream's meaning"],
        with(Support::NotYet).map(row).collect(),
    );
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_the_codes_tables() {
        let page = include_str!("../../../docs/settings-reference.md");
        assert!(
            page == super::reference(),
            "run: cargo run --bin rocprof-sys-avail -- --manual -O docs/settings-reference.md"
        );
    }
}

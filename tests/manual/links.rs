//! Every link leads to a file and a heading that exist, and the index lists every page.

use std::path::PathBuf;

use regex::Regex;
use rocprof_sys_harness::repository;

use crate::page::Page;

const INDEX: &str = "docs/README.md";

pub fn check(pages: &[Page]) {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let (mut faults, mut listed) = (Vec::new(), Vec::new());
    for page in pages {
        for found in page.prose().flat_map(|line| link.captures_iter(line)) {
            let target = match &found[1] {
                "" => Ok(path(page)),
                file => path(page).with_file_name(file).canonicalize(),
            };
            let other = pages.iter().find(|it| target.as_ref().is_ok_and(|to| *to == path(it)));
            let has = |anchor| other.is_some_and(|other| anchors(other).any(|it| it == anchor));
            if target.is_err() || found.get(2).is_some_and(|anchor| !has(anchor.as_str())) {
                faults.push(format!("{}: {} leads nowhere", page.name, &found[0][1..]));
            }
            listed.extend(other.filter(|_| page.name == INDEX).map(|other| &other.name));
        }
    }
    for page in pages {
        if !page.name.ends_with("README.md") && !listed.contains(&&page.name) {
            faults.push(format!("{INDEX} does not list {}", page.name));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn path(page: &Page) -> PathBuf {
    repository().join(&page.name).canonicalize().unwrap()
}

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    page.prose().filter(|line| line.starts_with('#')).map(|line| {
        let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        heading.chars().filter(|&it| it.is_alphanumeric() || "-_".contains(it)).collect()
    })
}

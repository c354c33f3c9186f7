//! A page of Markdown, split into prose and fenced blocks.

use std::fs;

use rocprof_sys_harness::repository;

pub struct Page {
    /// The path from the root of the repository.
    pub name: String,
    pub parts: Vec<Part>,
}

pub enum Part {
    Line(String),
    Block { language: String, text: String },
}

impl Page {
    pub fn all() -> Vec<Self> {
        let files = fs::read_dir(repository().join("docs")).unwrap();
        let names = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
        let mut names: Vec<_> = names.filter(|name| name.ends_with(".md")).collect();
        names.sort();
        ["README.md".to_owned()].into_iter().chain(names).map(Self::read).collect()
    }

    fn read(name: String) -> Self {
        let text = fs::read_to_string(repository().join(&name)).unwrap();
        let (mut lines, mut parts) = (text.lines(), Vec::new());
        while let Some(line) = lines.next() {
            parts.push(match line.trim_start().strip_prefix("```") {
                Some(language) => {
                    let block = lines.by_ref().take_while(|line| line.trim() != "```");
                    let text = block.collect::<Vec<_>>().join("\n");
                    Part::Block { language: language.to_owned(), text }
                }
                None => Part::Line(line.to_owned()),
            });
        }
        Self { name, parts }
    }

    pub fn prose(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Line(line) => Some(line.as_str()),
            Part::Block { .. } => None,
        })
    }
}

//! Puts the data, the style sheet and the scripts into one file, and finds it a name.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rocprof_sys_settings::OutputNames;

use crate::error::Error;
use crate::labels::hash_of;
use crate::outputs::{Format, Outputs};

const NAME: &str = "report";
const VERSION: u32 = 1;

/// The policy keeps the page from loading anything, whatever its data hold.
const HEAD: &str = r#"<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>rocprof-sys</title>
"#;

/// They become one module without their imports. So each comes after those that it imports, and no
/// two may declare the same name.
const SCRIPTS: &[&str] = &[
    include_str!("page/format.js"),
    include_str!("page/elements.js"),
    include_str!("page/canvas.js"),
    include_str!("page/table.js"),
    include_str!("page/plot.js"),
    include_str!("page/flame.js"),
    include_str!("page/functions.js"),
    include_str!("page/messages.js"),
    include_str!("page/critical.js"),
    include_str!("page/counters.js"),
    include_str!("page/coverage.js"),
    include_str!("page/causal.js"),
    include_str!("page/main.js"),
];

/// Appends `"key":value,` for each pair to a `Vec<u8>`. Long lists need no `Value` for each item so.
macro_rules! fields {
    ($out:expr, $($key:literal: $value:expr),+ $(,)?) => {{$(
        $out.extend_from_slice(concat!("\"", $key, "\":").as_bytes());
        serde_json::to_writer(&mut *$out, &$value).expect("memory takes all");
        $out.push(b',');
    )+}};
}
pub(super) use fields;

/// Ends an object or a list, in place of the comma after its last item.
pub fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.extend([bracket, b',']);
}

/// What stands above the sections.
#[derive(Default)]
pub struct Heading {
    pub title: String,
    pub command: String,
    pub facts: Vec<(&'static str, String)>,
    pub notes: Vec<String>,
}

/// `sections` are fields of `Data` in `page/data.d.ts`. The file is `report.html` if it `is_main`
/// and no other process has that name, and else has the id of `names`.
pub fn write(
    (names, is_main): (&OutputNames, bool),
    heading: &Heading,
    mut sections: Vec<u8>,
    outputs: &mut Outputs,
) -> Result<(), Error> {
    let Heading { title, command, facts, notes } = heading;
    fields!(&mut sections, "title": title, "command": command, "facts": facts, "notes": notes);
    sections.pop();

    // As with the other outputs, a run replaces the page of an earlier one that had its names.
    let owner = hash_of(names.id().unwrap_or_default());
    let start = format!("<!doctype html>\n<!-- rocprof-sys report {VERSION} of {owner:016x} -->\n");
    let is_own = |path: &Path| {
        let mut found = vec![0; start.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut found)).is_ok()
            && found == start.as_bytes()
    };
    let plain = names.clone().with_id(None).file(NAME, "html");
    let is_plain = is_main && (!plain.exists() || is_own(&plain));
    let wanted = if is_plain { plain } else { names.file(NAME, "html") };
    let ((), path) = outputs.write_beside_others(Format::Text, NAME, &wanted, is_own, |sink| {
        sink.write_all(start.as_bytes())?;
        page(&sections, sink)
    })?;
    outputs.pointers.push(format!("report: {} (open it in a browser)", path.display()));
    Ok(())
}

fn page(data: &[u8], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{HEAD}<style>\n{}</style></head><body>", include_str!("page/style.css"))?;
    writeln!(out, "<noscript>This page needs JavaScript.</noscript>")?;
    out.write_all(br#"<script type="application/json" id="data">{"#)?;
    // Without a `<`, no name can end the element or begin a comment.
    for (index, part) in data.split(|&byte| byte == b'<').enumerate() {
        out.write_all(if index == 0 { b"" } else { br"\u003c" })?;
        out.write_all(part)?;
    }
    out.write_all(b"}</script>\n<script type=\"module\">\n")?;
    let lines = SCRIPTS.iter().flat_map(|script| script.split_inclusive('\n'));
    for line in lines.filter(|line| !line.starts_with("import ")) {
        out.write_all(line.as_bytes())?;
    }
    out.write_all(b"</script></body></html>\n")
}

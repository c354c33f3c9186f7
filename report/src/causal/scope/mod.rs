//! Tells the runtime which code its experiments may choose from, as functions or as lines.

mod filter;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocprof_sys_recording::causal::{Scope, ScopedFile, ScopedTarget, Span, TargetId};
use rocprof_sys_recording::wire::Field;
use rocprof_sys_settings::{CausalMode, Settings};
use rocprof_sys_symbols::{Frame, Image, Piece};
use rustc_hash::FxHashMap;

use self::filter::Filter;
use crate::wording::some_of;

/// Takes `[--out FILE] NAME=VALUE... -- EXECUTABLE LIBRARY...`.
pub fn command(mut arguments: &[OsString]) -> Result<(), String> {
    let mut out = None;
    if let [flag, path, rest @ ..] = arguments
        && flag == "--out"
    {
        (out, arguments) = (Some(Path::new(path)), rest);
    }
    let dashes = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
    let pair = |word: &OsString| {
        word.to_str()?.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()))
    };
    let stored = Vec::from_iter(arguments[..dashes].iter().filter_map(pair));
    let paths = Vec::from_iter(arguments.iter().skip(dashes + 1).map(PathBuf::from));
    let mut bytes = Vec::new();
    of(&Settings::from_stored(&stored), &paths)?.put(&mut bytes);
    let mut stdout = std::io::stdout();
    match out {
        Some(path) => std::fs::write(path, bytes),
        None => stdout.write_all(&bytes).and_then(|()| stdout.flush()),
    }
    .map_err(|error| format!("cannot hand the scope of the experiments to the program: {error}"))
}

fn of(settings: &Settings, paths: &[PathBuf]) -> Result<Scope, String> {
    let executable = paths.first().ok_or("no executable was named")?;
    let mut filter = Filter::new(settings, executable)?;
    let mut table = Table::default();
    table.scope.is_of_lines = settings.causal_mode == CausalMode::Line;
    let (mut chosen, mut has_lines) = (Vec::new(), false);
    for (index, path) in (0..).zip(paths) {
        if !filter.takes_binary(path) {
            continue;
        }
        chosen.push(path.display().to_string());
        let pieces = Image::open(path).map(|image| image.pieces()).unwrap_or_default();
        has_lines |= pieces.iter().flat_map(|piece| &piece.frames).any(|frame| frame.line > 0);
        table.add(
            ScopedFile { index, path: path.clone(), spans: Vec::new() },
            &pieces,
            &mut filter,
        );
    }
    if table.scope.targets.is_empty() {
        return Err(why_empty(settings, executable, chosen, has_lines));
    }
    Ok(table.scope)
}

/// The scopes and exclusions of these `kinds` that were given, in words.
pub(super) fn described(settings: &Settings, kinds: &[&str]) -> String {
    let is_asked = |name: &str| {
        let ends = ["_SCOPE", "_EXCLUDE"];
        kinds.iter().any(|kind| ends.iter().any(|end| name.ends_with(&format!("{kind}{end}"))))
    };
    let given = settings.stored().into_iter().filter(|(name, _)| is_asked(name));
    let mut given = Vec::from_iter(given.map(|(name, value)| format!("{name}='{value}'")));
    given.sort();
    if given.is_empty() { "the default scope".to_owned() } else { given.join(" and ") }
}

fn why_empty(settings: &Settings, program: &Path, chosen: Vec<String>, has_lines: bool) -> String {
    let is_of_lines = settings.causal_mode == CausalMode::Line;
    let given = |kinds: &[&str]| described(settings, kinds);
    if chosen.is_empty() {
        return format!(
            "no experiment can be made: with {}, neither {} nor a library that it has loaded is \
             left. The patterns are looked for in their paths",
            given(&["BINARY"]),
            program.display()
        );
    }
    let chosen = some_of(chosen);
    if !has_lines && (is_of_lines || !settings.causal_source_scope.texts().is_empty()) {
        let (what, remedy) = match is_of_lines {
            true => ("line mode", "use function mode"),
            false => ("a source scope", "use a function scope"),
        };
        return format!(
            "no experiment can be made: {what} needs debug information, and {chosen} has none. \
             Compile with -g, or {remedy}"
        );
    }
    format!(
        "no experiment can be made: with {}, no {} of {chosen} is left. Widen the scope: names have \
         no parameters, and a source pattern must match up to the end of FILE or FILE:LINE. If this \
         program only starts yours, name yours with --launcher",
        given(&["SOURCE", "FUNCTION"]),
        if is_of_lines { "line" } else { "function" }
    )
}

#[derive(Default)]
struct Table {
    scope: Scope,
    names: FxHashMap<Arc<str>, u32>,
}

impl Table {
    fn add(&mut self, mut file: ScopedFile, pieces: &[Piece], filter: &mut Filter) {
        let is_of_lines = self.scope.is_of_lines;
        if !is_of_lines {
            filter.find_functions(pieces.iter().flat_map(|piece| &piece.frames));
        }
        // The copies and parts of a function share its name, and are sped up together.
        let mut known = FxHashMap::<(&str, u32), TargetId>::default();
        for piece in pieces {
            let depth = match is_of_lines {
                true => piece.frames.iter().rposition(|frame| filter.takes_line(frame)),
                false => function_depth(&piece.frames, filter),
            };
            let Some(depth) = depth else { continue };
            let frame = &piece.frames[depth];
            let key = if is_of_lines { (&*frame.file, frame.line) } else { (&*frame.function, 0) };
            let target = *known.entry(key).or_insert_with(|| self.add_target(piece, depth));
            let first_line = &mut self.scope.targets[target as usize].line;
            // A function's cold part can lie before its entry.
            if (1..*first_line).contains(&frame.line) {
                *first_line = frame.line;
            }
            extend(&mut file.spans, piece, target);
        }
        if !file.spans.is_empty() {
            self.scope.files.push(file);
        }
    }

    fn add_target(&mut self, piece: &Piece, depth: usize) -> TargetId {
        let Frame { function, file, line } = &piece.frames[depth];
        let symbol = if depth == 0 && !piece.symbol.is_empty() { &piece.symbol } else { function };
        let target = ScopedTarget {
            binary: self.scope.files.len() as u32,
            symbol: self.name(symbol),
            function: self.name(function),
            file: self.name(file),
            line: *line,
            address: piece.addresses.start,
        };
        self.scope.targets.push(target);
        self.scope.targets.len() as TargetId - 1
    }

    fn name(&mut self, text: &Arc<str>) -> u32 {
        *self.names.entry(text.clone()).or_insert_with(|| {
            self.scope.names.push(text.to_string());
            self.scope.names.len() as u32 - 1
        })
    }
}

/// What was inlined is part of its caller, unless that is out of the scope, or is `main`.
fn function_depth(frames: &[Frame], filter: &mut Filter) -> Option<usize> {
    let mut depths = (0..frames.len()).filter(|&depth| filter.takes_function(&frames[depth]));
    let outermost = depths.next()?;
    let inlined = depths.next().filter(|_| &*frames[outermost].function == "main");
    inlined.or(Some(outermost))
}

fn extend(spans: &mut Vec<Span>, piece: &Piece, target: TargetId) {
    let length_from = |start| u32::try_from(piece.addresses.end - start).unwrap_or(u32::MAX);
    let start = piece.addresses.start;
    match spans.last_mut() {
        Some(last) if last.target == target && last.start + u64::from(last.length) == start => {
            last.length = length_from(last.start);
        }
        _ => spans.push(Span { start, length: length_from(start), target }),
    }
}

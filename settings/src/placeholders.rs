//! Placeholders in paths, such as `%tag%` and `%rank%`.

use crate::definition::bare_name;
use crate::message::{closest, did_you_mean};
use crate::{Definition, Process, Settings};

/// Every placeholder, with what it stands for.
pub const PLACEHOLDERS: &[(&str, &str)] = &[
    ("%tag%", "The name of the program, without its folder, .py or .exe"),
    ("%argv%", "The whole command, joined with _"),
    ("%args%", "The arguments, joined with _"),
    ("%argt%", "The tag, then the arguments"),
    ("%arg1%", "One word of the command, by any number from 0; nothing if there is none"),
    ("%tag_hash%", "The MD5 sum of the tag"),
    ("%argv_hash%", "The MD5 sum of the command"),
    ("%args_hash%", "The MD5 sum of the arguments"),
    ("%argt_hash%", "The MD5 sum of the tag and the arguments"),
    ("%arg1_hash%", "The MD5 sum of one word"),
    ("%pid%", "The process id"),
    ("%ppid%", "The id of the parent"),
    ("%pgid%", "The id of the process group"),
    ("%psid%", "The id of the session"),
    ("%psize%", "The number of the parent's children"),
    ("%rank%", "The rank, or 0"),
    ("%size%", "The number of ranks, or 1"),
    ("%nid%", "The rank, or the process id"),
    ("%job%", "Slurm's job id, or 0"),
    ("%launch_time%", "The time of launch, in TIME_FORMAT"),
    ("%env{NAME}%", "An environment variable; also written $env{NAME}"),
    ("%cfg{NAME}%", "A setting, with - for each comma; also written $cfg{NAME}"),
    ("%p", "Short for %pid%"),
    ("%r", "Short for %rank%"),
    ("%s", "Short for %size%"),
    ("%j", "Short for %job%"),
    ("%m", "Short for %argt_hash%"),
];

/// `template` with its placeholders and a leading `~` filled in. What they expand to is not expanded again.
pub fn expand(template: &str, process: &Process, settings: &Settings) -> String {
    expand_noting_unknown(template, process, settings).0
}

/// The same, and a remark for each word that looks like a placeholder but is none.
pub(crate) fn expand_noting_unknown(
    template: &str,
    process: &Process,
    settings: &Settings,
) -> (String, Vec<String>) {
    let values = Values { process, settings };
    let (mut expanded, mut remarks) = (String::new(), Vec::new());
    let mut rest = template;
    // No shell has seen a config file, and a folder that is named `~` is dangerous to remove.
    if (template == "~" || template.starts_with("~/"))
        && let Some(home) = process.environment.get("HOME").filter(|home| !home.is_empty())
    {
        (expanded, rest) = (home.to_owned(), &template[1..]);
    }
    while let Some(start) = rest.find(['%', '$']) {
        expanded.push_str(&rest[..start]);
        rest = &rest[start..];
        let (text, length) = values.at_start_of(rest).unwrap_or_else(|| {
            let Some(word) = unknown_word(rest) else { return (rest[..1].to_owned(), 1) };
            let suggestion = closest(word, PLACEHOLDERS.iter().map(|(key, _)| *key));
            remarks.push(format!("{word} is not a placeholder{}", did_you_mean(suggestion)));
            (word.to_owned(), word.len())
        });
        expanded.push_str(&text);
        rest = &rest[length..];
    }
    (expanded + rest, remarks)
}

/// A leading `%word%`. The second letter tells it from two short forms, as in `%r_%p`.
fn unknown_word(text: &str) -> Option<&str> {
    let (word, _) = text.strip_prefix('%')?.split_once('%')?;
    let is_word = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && word.as_bytes().get(1).is_some_and(u8::is_ascii_alphabetic);
    is_word.then(|| &text[..word.len() + 2])
}

struct Values<'a> {
    process: &'a Process,
    settings: &'a Settings,
}

impl Values<'_> {
    /// The value and the length of the placeholder that `text` starts with.
    fn at_start_of(&self, text: &str) -> Option<(String, usize)> {
        if let Some(rest) = text.strip_prefix('$') {
            let key = &rest[..=rest.find('}')?];
            return Some((self.braced(key)?, key.len() + 1));
        }
        let rest = &text[1..];
        if let Some((key, _)) = rest.split_once('%')
            && let Some(value) = self.braced(key).or_else(|| self.named(key))
        {
            return Some((value, key.len() + 2));
        }
        let key = match rest.bytes().next().filter(|_| unknown_word(text).is_none())? {
            b'p' => "pid",
            b'r' => "rank",
            b's' => "size",
            b'j' => "job",
            b'm' => "argt_hash",
            _ => return None,
        };
        Some((self.named(key)?, 2))
    }

    fn braced(&self, key: &str) -> Option<String> {
        match key.strip_suffix('}')?.split_once('{')? {
            ("env", name) => {
                Some(self.process.environment.get(name).unwrap_or_default().to_owned())
            }
            ("cfg", name) => {
                let setting = Definition::named(&bare_name(name));
                Some(setting.map_or("", |setting| self.settings.text_of(setting)).replace(',', "-"))
            }
            _ => None,
        }
    }

    fn named(&self, key: &str) -> Option<String> {
        let process = self.process;
        let number = match key {
            "pid" => process.pid,
            "ppid" => process.parent,
            "pgid" => process.group,
            "psid" => process.session,
            "psize" => {
                let children = format!("task/{}/children", process.parent);
                process.proc_file(process.parent, &children).split_whitespace().count().max(1)
                    as u32
            }
            "rank" => process.job().map_or(0, |job| job.rank),
            "size" => process.job().map_or(1, |job| job.size),
            "nid" => process.job().map_or(process.pid, |job| job.rank),
            "job" => {
                return Some(process.environment.get("SLURM_JOB_ID").unwrap_or("0").to_owned());
            }
            "launch_time" => return Some(process.launch_time.format(&self.settings.time_format)),
            _ => {
                return match key.strip_suffix("_hash") {
                    Some(key) => Some(format!("{:x}", md5::compute(self.of_command(key)?))),
                    None => self.of_command(key),
                };
            }
        };
        Some(number.to_string())
    }

    fn of_command(&self, key: &str) -> Option<String> {
        let command = &self.process.command;
        let clean =
            |word: &String| word.replace('/', "_").trim_start_matches(['.', '_']).to_owned();
        let joined = |from| command.iter().skip(from).map(clean).collect::<Vec<_>>().join("_");
        let program = command.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let tag = program.strip_suffix(".py").or(program.strip_suffix(".exe")).unwrap_or(program);
        Some(match key {
            "tag" => tag.to_owned(),
            "argv" => joined(0),
            "args" => joined(1),
            "argt" => format!("{tag}{}", joined(1)),
            _ => {
                let index: usize = key.strip_prefix("arg")?.parse().ok()?;
                command.get(index).map(clean).unwrap_or_default()
            }
        })
    }
}

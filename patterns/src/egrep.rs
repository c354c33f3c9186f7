//! POSIX extended regular expressions, in terms of the `regex` crate's syntax.

use regex::Regex;

use crate::{Error, Pattern};

/// Compiles one pattern in egrep syntax.
pub fn compile(pattern: &Pattern) -> Result<Regex, Error> {
    Regex::new(&translate(&pattern.text)).map_err(|error| {
        // The crate draws the pattern over several lines, and gives the cause on the last.
        let report = error.to_string();
        let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::Syntax(pattern.clone(), cause.trim_end_matches('.').to_owned())
    })
}

/// Escapes what POSIX takes literally and the crate does not.
pub(crate) fn translate(pattern: &str) -> String {
    let mut output = String::new();
    let mut rest = pattern;
    while let Some(character) = take_first(&mut rest) {
        match character {
            '\\' => match take_first(&mut rest) {
                // A word's edge to GNU grep, and a template's bracket to whoever escapes it.
                Some('<') => output.push_str(r"(?:<|\b{start})"),
                Some('>') => output.push_str(r"(?:>|\b{end})"),
                escaped => output.extend(['\\'].into_iter().chain(escaped)),
            },
            '[' => translate_bracket(&mut rest, &mut output),
            // A brace that starts no count, as in `{lambda()#1}` and `{{closure}}`.
            '{' if !rest.starts_with(|next: char| next.is_ascii_digit()) => output.push_str(r"\{"),
            other => output.push(other),
        }
    }
    output
}

fn translate_bracket(rest: &mut &str, output: &mut String) {
    output.push('[');
    for (opening, translated) in [('^', "^"), (']', r"\]")] {
        if let Some(after) = rest.strip_prefix(opening) {
            output.push_str(translated);
            *rest = after;
        }
    }
    while let Some(character) = take_first(rest) {
        match character {
            ']' => return output.push(']'),
            '[' if let Some((class, after)) = rest.split_once(":]")
                && class.starts_with(':') =>
            {
                output.extend(["[", class, ":]"]);
                *rest = after;
            }
            // No name holds a backslash, so one in brackets is meant as an escape.
            '\\' => output.extend(['\\'].into_iter().chain(take_first(rest))),
            '[' | '&' | '~' => output.extend(['\\', character]),
            other => output.push(other),
        }
    }
}

fn take_first(text: &mut &str) -> Option<char> {
    let mut characters = text.chars();
    let first = characters.next()?;
    *text = characters.as_str();
    Some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> Pattern {
        Pattern::from_flag("-I", text)
    }

    #[test]
    fn patterns_match_as_they_do_in_egrep() {
        for (text, name, expected) in [
            ("olv", "solve", true),
            ("Solve", "solve", false),
            ("^(a|b)+$", "abba", true),
            ("^a{2}$", "aa", true),
            ("^f[[:digit:]]$", "f7", true),
            ("operator[[][]]", "vec::operator[]", true),
            ("^[^]]+$", "a]", false),
            ("[a&&b]", "operator&", true),
            ("::[~~]", "a::~a", true),
            (r"vector\<int\>", "std::vector<int>::at", true),
            (r"\<at\>", "std::vector<int>::at", true),
            (r"\<at\>", "flatten", false),
            ("{{closure}}", "main::{{closure}}", true),
            (r"{lambda\(\)#1}", "main::{lambda()#1}::operator()", true),
        ] {
            assert_eq!(compile(&pattern(text)).unwrap().is_match(name), expected, "{text}");
        }
    }

    #[test]
    fn any_text_compiles_or_gets_a_message_of_one_line() {
        let alphabet: Vec<char> = r"[]{}()\^$.*+?|:<>-&~a1é".chars().collect();
        let mut random = fastrand::Rng::with_seed(3);
        let mut refused = 0;
        for _ in 0..1000 {
            let text: String =
                (0..random.usize(1..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            if let Err(error) = compile(&pattern(&text)) {
                let message = error.to_string();
                assert!(message.contains(&text) && !message.contains('\n'), "{message}");
                refused += 1;
            }
        }
        assert!((100..900).contains(&refused), "{refused}");
    }
}

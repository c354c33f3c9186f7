//! Where the demangler's spelling of templates differs from that of `c++filt` and gdb, from which
//! users copy their patterns.

/// The commas that are left of an empty parameter pack.
const EMPTY_PACKS: [(&str, &str); 4] = [(", , ", ", "), (", >", ">"), ("<, ", "<"), (", )", ")")];

const LITERAL_SUFFIXES: [(&str, &str); 5] = [
    ("(unsigned int)", "u"),
    ("(long)", "l"),
    ("(unsigned long)", "ul"),
    ("(long long)", "ll"),
    ("(unsigned long long)", "ull"),
];

/// `f<int, 16ul>` for `f<int, (unsigned long)16, >`.
pub(crate) fn respell(mut name: String) -> String {
    if !name.contains('<') {
        return name;
    }
    for (ours, theirs) in EMPTY_PACKS {
        while name.contains(ours) {
            name = name.replace(ours, theirs);
        }
    }
    for (cast, suffix) in LITERAL_SUFFIXES {
        if name.contains(cast) {
            name = with_suffixes(&name, cast, suffix);
        }
    }
    name
}

fn with_suffixes(name: &str, cast: &str, suffix: &str) -> String {
    let mut pieces = name.split(cast);
    let mut output = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        match &piece[..piece.len() - rest.len()] {
            "" => output.extend([cast, piece]),
            number => output.extend([number, suffix, rest]),
        }
    }
    output
}

#[cfg(test)]
mod tests {
    use super::respell;

    #[test]
    fn literals_and_empty_packs_are_spelt_as_binutils_spells_them() {
        for (name, expected) in [
            ("f<int, , , char, >", "f<int, char>"),
            ("f<(long)-1, (unsigned int)2>", "f<-1l, 2u>"),
            ("f<void (long), (Colour)2>", "f<void (long), (Colour)2>"),
        ] {
            assert_eq!(respell(name.into()), expected);
        }
    }
}

//! From a linker symbol to the name in the source.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::{BorrowedSymbol, DemangleOptions, ParseOptions, Symbol};

use crate::fortran;
use crate::spelling::respell;

/// Substitutions let a short symbol expand exponentially; past this, the symbol is shown as it is.
const LONGEST_NAME: usize = 16 * 1024;
const DEEPEST_NESTING: u32 = 256;

/// What compilers append to the symbols of the copies and pieces they make of one function.
const VARIANT_SUFFIXES: &[&str] = &[
    "__part",
    "__uniq",
    "argelim",
    "argprom",
    "cold",
    "constprop",
    "isra",
    "llvm",
    "localalias",
    "lto_priv",
    "part",
    "specialized",
];

/// The name that outputs show for `symbol`: qualified, without parameters, return type, Rust
/// hash or compiler suffix. Text that is not a mangled C++, Rust or Fortran name is kept.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    let symbol = without_variant(symbol);
    rust_name(symbol)
        .or_else(|| cpp_name(symbol))
        .or_else(|| fortran::source_name(symbol))
        .map_or(Cow::Borrowed(symbol), Cow::Owned)
}

/// The types of a function, as far as they are known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// Such as `double`; empty when unknown.
    pub return_type: String,
    /// Such as `(int, char const*)`; empty when unknown.
    pub parameters: String,
}

/// The types that a C++ symbol spells out. Only those of templates include the return type.
pub fn signature(symbol: &str) -> Option<Signature> {
    let (parsed, _) = parse_cpp(without_variant(symbol))?;
    let name = print_cpp(&parsed, DemangleOptions::new().no_return_type().no_params())?;
    let call = print_cpp(&parsed, DemangleOptions::new().no_return_type())?;
    let whole = print_cpp(&parsed, DemangleOptions::new())?;
    Some(Signature {
        return_type: whole.strip_suffix(&call).unwrap_or_default().trim_end().to_owned(),
        // Rust's older symbols parse too, as names without parameters.
        parameters: call.strip_prefix(&name).filter(|list| !list.is_empty())?.to_owned(),
    })
}

fn without_variant(symbol: &str) -> &str {
    // Only symbols have suffixes, and none has a blank.
    if symbol.contains(' ') {
        return symbol;
    }
    let mut symbol = match symbol.split_once('@') {
        Some((name, version)) if !name.is_empty() && !version.contains("+0x") => name,
        _ => symbol,
    };
    while let Some((rest, last)) = symbol.rsplit_once('.') {
        let is_number = !last.is_empty() && last.bytes().all(|byte| byte.is_ascii_digit());
        // The number of an OpenMP region is all that tells it from its siblings.
        let is_counter = is_number && !rest.contains("omp_fn") && !rest.contains("omp_outlined");
        let is_variant = |suffix| VARIANT_SUFFIXES.contains(&suffix);
        let counts_variant = is_number && rest.rsplit_once('.').is_some_and(|(_, s)| is_variant(s));
        if rest.is_empty() || !(is_counter || counts_variant || is_variant(last)) {
            break;
        }
        symbol = rest;
    }
    symbol
}

fn rust_name(symbol: &str) -> Option<String> {
    if !symbol.starts_with("_R") && !ends_with_rust_hash(symbol) {
        return None;
    }
    let mut name = Bounded::default();
    write!(name, "{:#}", rustc_demangle::try_demangle(symbol).ok()?).ok()?;
    Some(name.0)
}

/// Rust's older mangling is valid C++ mangling, but for the last component: `17h`, 16 digits, `E`.
fn ends_with_rust_hash(symbol: &str) -> bool {
    match symbol.as_bytes().last_chunk::<20>() {
        Some([b'1', b'7', b'h', hash @ .., b'E']) => hash.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    }
}

fn cpp_name(symbol: &str) -> Option<String> {
    if let Some((kind, target)) = split_thunk(symbol) {
        return Some(format!("{kind} to {}", plain_cpp_name(&format!("_Z{target}"))?));
    }
    plain_cpp_name(symbol)
}

fn plain_cpp_name(symbol: &str) -> Option<String> {
    // The demangler fails on some expressions in return types, which come after the name.
    let only_name = || Some((Symbol::with_tail(symbol.as_bytes()).ok()?.0, ""));
    let (parsed, suffix) =
        parse_cpp(symbol).or_else(|| symbol.starts_with("_Z").then(only_name)?)?;
    Some(print_cpp(&parsed, DemangleOptions::new().no_return_type().no_params())? + suffix)
}

/// Thunks are named as binutils and gdb name them, which the demangler does not do.
fn split_thunk(symbol: &str) -> Option<(&'static str, &str)> {
    if let Some(rest) = symbol.strip_prefix("_ZTh") {
        return Some(("non-virtual thunk", rest.split_once('_')?.1));
    }
    Some(("virtual thunk", symbol.strip_prefix("_ZTv")?.splitn(3, '_').nth(2)?))
}

/// Also returns a suffix that names other code than the function's own, such as `._omp_fn.0`.
fn parse_cpp(symbol: &str) -> Option<(BorrowedSymbol<'_>, &str)> {
    if !symbol.starts_with("_Z") {
        return None;
    }
    let options = ParseOptions::default().recursion_limit(DEEPEST_NESTING);
    // A dot may also be part of an identifier: gcc calls unnamed types `._anon_0`.
    let ends = symbol.match_indices('.').map(|(at, _)| at).take(4).chain([symbol.len()]);
    ends.map(|end| symbol.split_at(end)).find_map(|(mangled, suffix)| {
        Some((Symbol::new_with_options(mangled.as_bytes(), &options).ok()?, suffix))
    })
}

fn print_cpp(symbol: &BorrowedSymbol, options: DemangleOptions) -> Option<String> {
    let mut text = Bounded::default();
    symbol.structured_demangle(&mut text, &options.recursion_limit(DEEPEST_NESTING)).ok()?;
    Some(respell(text.0))
}

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[(&str, &str)] = &[
        ("main", "main"),
        ("solve.part.0", "solve"),
        ("solve.constprop.3.isra.0", "solve"),
        ("solve.lto_priv.0.cold", "solve"),
        ("solve.llvm.1234567890", "solve"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("main._omp_fn.1", "main._omp_fn.1"),
        ("main._omp_fn.1.constprop.0", "main._omp_fn.1"),
        ("_ZNK2ns5Shape4areaEd", "ns::Shape::area"),
        ("_ZN2ns5ShapeC2Ev", "ns::Shape::Shape"),
        ("_Z3maxIiET_S0_S0_.isra.0", "max<int>"),
        ("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work"),
        (
            "_Z2eqIcEN9__gnu_cxx11__enable_ifIXsrSt9__is_charIT_E7__valueEbE6__typeERKS3_",
            "eq<char>",
        ),
        ("_Z4fillIiLm16EJEEvv", "fill<int, 16ul>"),
        ("_Z4stepv._omp_fn.0", "step._omp_fn.0"),
        ("_ZThn16_N1D1fEv", "non-virtual thunk to D::f"),
        ("_ZTv0_n24_N1DD1Ev", "virtual thunk to D::~D"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("_ZN3app10_$LT$T$GT$3run17h0123456789abcdefE.llvm.42", "app::<T>::run"),
        ("_RNvCs1234_3app4main", "app::main"),
        ("__physics_MOD_advance", "physics::advance"),
        ("_Z", "_Z"),
        ("libm.so.6+0x1f40", "libm.so.6+0x1f40"),
        ("solve [a.part]", "solve [a.part]"),
    ];

    #[test]
    fn symbols_get_their_source_names() {
        for (symbol, name) in NAMES {
            assert_eq!(demangle(symbol), *name, "{symbol}");
        }
    }

    #[test]
    fn a_name_that_is_demangled_again_stays_the_same() {
        for (_, name) in NAMES {
            assert_eq!(demangle(name), *name);
        }
    }

    #[test]
    fn cpp_symbols_give_their_types() {
        let types = |symbol| signature(symbol).map(|s| (s.return_type, s.parameters));
        assert_eq!(types("_Z3maxIiET_S0_S0_"), Some(("int".into(), "(int, int)".into())));
        assert_eq!(types("_ZNK2ns5Shape4areaEd"), Some(("".into(), "(double) const".into())));
        assert_eq!(types("main"), None);
        assert_eq!(types("_ZN4core3fmt5write17h0123456789abcdefE"), None);
    }

    #[test]
    fn damaged_symbols_give_a_name_of_bounded_length() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let mut symbol: Vec<char> = NAMES[random.usize(..NAMES.len())].0.chars().collect();
            for _ in 0..random.usize(1..4) {
                let character = random.choice("_.ZNSTEI019@é".chars().collect::<Vec<_>>());
                symbol.insert(random.usize(..=symbol.len()), character.unwrap());
            }
            let symbol = String::from_iter(symbol);
            assert!((1..=LONGEST_NAME).contains(&demangle(&symbol).len()), "{symbol}");
        }
    }
}

//! The symbols that Fortran compilers give to procedures.
//!
//! The symbol of an external procedure (`solve_`) could be a C function's, and that of the main
//! program (`MAIN__`) does not hold its name. Those two get their names from DWARF instead.

/// The source name, with its module, of a symbol that can only be Fortran's.
pub(crate) fn source_name(symbol: &str) -> Option<String> {
    if !symbol.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte)) {
        return None;
    }
    gfortran_module(symbol).or_else(|| gfortran_entries(symbol)).or_else(|| flang(symbol))
}

fn gfortran_module(symbol: &str) -> Option<String> {
    let (module, procedure) = symbol.strip_prefix("__")?.split_once("_MOD_")?;
    // gfortran writes names in lower case, which tells them from a C name with `_MOD_` in it.
    let is_module = !module.is_empty() && !module.bytes().any(|byte| byte.is_ascii_uppercase());
    (is_module && !procedure.is_empty())
        .then(|| format!("{}::{procedure}", module.replace('.', "::")))
}

/// A procedure with `ENTRY` statements becomes one small function for each way in, under its own
/// name, and one body that they all call. That is not another call of the procedure.
fn gfortran_entries(symbol: &str) -> Option<String> {
    let (number, procedure) = symbol.strip_prefix("master.")?.split_once('.')?;
    number.parse::<u32>().ok()?;
    Some(format!("{} (body of all entries)", procedure.strip_suffix('_').unwrap_or(procedure)))
}

/// `_Q`, then scopes (`M`odule, `S`ubmodule, host `F`unction) and the `P`rocedure, in lower case.
fn flang(symbol: &str) -> Option<String> {
    let path = symbol.strip_prefix("_Q").filter(|path| path.starts_with(['M', 'F', 'P']))?;
    let (scopes, procedure) = path.rsplit_once('P')?;
    let parts: Vec<_> =
        scopes.split(['M', 'S', 'F']).filter(|part| !part.is_empty()).chain([procedure]).collect();
    let is_name = |part: &&str| !part.is_empty() && !part.bytes().any(|b| b.is_ascii_uppercase());
    parts.iter().all(is_name).then(|| parts.join("::"))
}

#[cfg(test)]
mod tests {
    use super::source_name;

    #[test]
    fn fortran_symbols_are_told_from_others() {
        for (symbol, name) in [
            ("__grid_MOD_refine", Some("grid::refine")),
            ("__grid.fine_MOD_split", Some("grid::fine::split")),
            ("master.0.solve_", Some("solve (body of all entries)")),
            ("_QMgridPrefine", Some("grid::refine")),
            ("_QMgridFrefinePinner", Some("grid::refine::inner")),
            ("_QFPinner", Some("inner")),
            ("__Pyx_MOD_init", None),
            ("_QuickPush", None),
            ("solve_", None),
        ] {
            assert_eq!(source_name(symbol).as_deref(), name, "{symbol}");
        }
    }
}

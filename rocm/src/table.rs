//! Defines structures and constants together with their rows of `testdata/gpu/rocm/abi.c`, which the
//! C compiler checks against the SDK's headers. So nothing can be defined and left unchecked.

/// Each structure may be a prefix of the SDK's, whose name is given without `rocprofiler_` and `_t`.
/// A field has the C name of its own, unless another follows it. Those that begin with `_` are padding.
macro_rules! structures {
    ($(
        $(#[$about:meta])*
        $name:ident = $c_name:literal in $versions:expr, $($whole:ident)? {
            $($field:ident: $type:ty $(= $c_field:literal)?,)*
        }
    )*) => {
        $(
            $(#[$about])*
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $type,)* }
        )*

        #[cfg(test)]
        pub(crate) fn structure_rows() -> Vec<crate::table::Row> {
            let mut rows = Vec::new();
            $(
                $(rows.push(($versions, format!("{}({}, {})", stringify!($whole), $c_name, size_of::<$name>())));)?
                $(if !stringify!($field).starts_with('_') {
                    let field = [$($c_field,)? stringify!($field)][0];
                    let (offset, size) = (std::mem::offset_of!($name, $field), size_of::<$type>());
                    rows.push(($versions, format!("FIELD({}, {field}, {offset}, {size})", $c_name)));
                })*
            )*
            rows
        }
    };
}
pub(crate) use structures;

/// A constant's C name is its own after `ROCPROFILER_`, unless a C expression follows it.
macro_rules! constants {
    ($($versions:expr => { $($name:ident: $type:ty = $value:literal $(, $expression:literal)?;)* })*) => {
        $($(pub const $name: $type = $value;)*)*

        #[cfg(test)]
        pub(crate) fn constant_rows() -> Vec<crate::table::Row> {
            vec![$($({
                let expression = [$($expression,)? concat!("ROCPROFILER_", stringify!($name))][0];
                ($versions, format!("VALUE({expression}, {})", $value))
            },)*)*]
        }
    };
}
pub(crate) use constants;

/// The versions that it holds for, and its text.
#[cfg(test)]
pub(crate) type Row = (std::ops::Range<u32>, String);

#[cfg(test)]
mod tests {
    use crate::abi;

    #[test]
    fn the_definitions_are_those_of_the_checked_table() {
        let mut rows = [abi::structure_rows(), abi::constant_rows(), crate::rccl::rows()].concat();
        rows.sort_by_key(|(versions, _)| (versions.start, versions.end));
        let mut expected = String::new();
        for group in rows.chunk_by(|a, b| a.0 == b.0) {
            expected += &format!("\n#if VERSIONS({}, {})\n", group[0].0.start, group[0].0.end);
            group.iter().for_each(|(_, text)| expected += &format!("{text};\n"));
            expected += "#endif\n";
        }
        let file = include_str!("../../testdata/gpu/rocm/abi.c");
        let (_, table) = file.split_once("// The table.\n").expect("the file has a table");
        assert!(
            table == expected,
            "check this table against the headers, and keep it:\n{expected}"
        );
    }
}

//! `--simulate`, the report files and the listings.

use serde_json::{Value, json};

use crate::sample::{ALL, assert_says, built, built_with, instrumenter, selected};

const FOLDER: &str = "rocprofsys-app-output/instrumentation";

#[test]
fn simulate_writes_the_lists_and_nothing_else() {
    let scratch = built();
    instrumenter(&scratch, "--simulate -i 200 -I talks --label file -- ./app").succeed();
    assert_eq!(scratch.find(".*").len(), 1 + 4 * 2);

    let functions = |list: &str| -> Vec<Value> {
        let text = scratch.read(format!("{FOLDER}/{list}.json"));
        let root: Value = serde_json::from_str(&text).unwrap();
        let list = &root["rocprofsys"][format!("{list}_module_functions")];
        list["module_functions"].as_array().unwrap().clone()
    };
    let [large, talks] = &functions("instrumented")[..] else { panic!() };
    assert_eq!(functions("available").len(), functions("excluded").len() + 2);
    assert_eq!(talks["signature"]["signature"], "talks [selection.c]");
    assert_eq!(talks["signature"]["row"]["first"], 15);
    assert_eq!(talks["instruction_breakdown"]["function_call"], 1);
    for heuristic in ["should_instrument", "is_user_included", "is_num_instructions_constrained"] {
        assert_eq!(talks["heuristics"][heuristic], true, "{heuristic}");
    }

    let symbols = scratch.tool("nm").words("-S app").succeed().stdout;
    let symbol = symbols.lines().find_map(|line| line.strip_suffix(" T large")).unwrap();
    let [address, size] =
        [0, 1].map(|n| u64::from_str_radix(symbol.split(' ').nth(n).unwrap(), 16).unwrap());
    let listing =
        scratch.tool("objdump").words("--disassemble=large --no-show-raw-insn app").succeed();
    let count = listing.stdout.matches(":\t").count();
    let fields = ["start_address", "address_range", "num_instructions", "num_basic_blocks"];
    assert_eq!(
        json!(fields.map(|field| &large[field])),
        json!([format!("{address:#x}"), size, count, 1])
    );

    let table = scratch.read(format!("{FOLDER}/instrumented.txt"));
    let lines: Vec<_> = table.lines().collect();
    let headings =
        "  StartAddress   AddressRange  #Instructions  Ratio Linkage Visibility  Module ";
    let ratio = size as f64 / count as f64;
    let numbers = format!("{address:#14x} {size:14} {count:14} {ratio:6.2}  global    default  ");
    assert!(lines[0].starts_with(headings) && lines[1].starts_with(&numbers), "{table}");
    assert!(lines.len() == 3 && lines[2].ends_with("  talks [selection.c]"), "{table}");
}

#[test]
fn a_report_can_be_loaded_back() {
    let scratch = built();
    let flags = "-R ^lo --print-dir lists --print-format json xml --print-instructions";
    scratch.instrument(flags, "app", "app.inst");
    for format in ["json", "xml"] {
        let report = format!("lists/instrumentation/instrumented.{format}");
        assert!(scratch.read(&report).contains("mov rbp,rsp"));
        assert_eq!(selected(&scratch, &format!("--load-instr {report}")), "local loops");
    }
}

#[test]
fn names_stay_text_in_every_format() {
    let scratch = built();
    let name = "a<b>&\"c\"\u{1b}[2J";
    scratch.tool("objcopy").arg(format!("--redefine-sym=large={name}")).arg("app").succeed();
    let flags =
        "--simulate -i 200 --print-format txt json xml --print-instrumented pair -v 2 -- app";
    let finished = instrumenter(&scratch, flags).succeed();
    let read = |format: &str| scratch.read(format!("{FOLDER}/instrumented.{format}"));
    assert!(read("json").contains(&json!(name).to_string()));
    assert!(read("xml").contains("<function>a&lt;b&gt;&amp;\"c\"\\u{1b}[2J</function>"));
    for text in [&finished.stdout, &finished.stderr, &read("txt")] {
        assert!(text.contains("a<b>&") && !text.contains('\u{1b}'), "{text}");
    }
}

#[test]
fn listings_come_in_five_forms() {
    let scratch = built_with("gcc -O0");
    let counts = regex::Regex::new(r"\]\[\d+\]").unwrap();
    for (form, expected) in [
        ("modules", "[instrumented] [app]\n"),
        ("functions", "[instrumented] app:\n[instrumented]    [tiny][N]\n"),
        ("functions+", "[instrumented] app:\n[instrumented]    [tiny][N]\n"),
        ("pair", "[instrumented] [app] --> [tiny][N]\n"),
        ("pair+", "[instrumented] [app] --> [tiny][N]\n"),
    ] {
        let flags = format!("-R tiny --print-instrumented {form}");
        let listing = scratch.instrument(&flags, "app", "app.inst").stdout;
        assert_eq!(counts.replace_all(&listing, "][N]"), expected);
    }
    let excluded = scratch.instrument("-R tiny --print-excluded pair", "app", "app.inst").stdout;
    assert!(ALL.split(' ').all(|name| excluded.contains(&format!("[{name}]")) == (name != "tiny")));
}

#[test]
fn a_library_without_o_is_simulated() {
    let scratch = built_with("gcc -shared -fPIC");
    assert_says(&instrumenter(&scratch, "-- ./app").succeed(), "a library cannot be run");
    assert!(scratch.read(format!("{FOLDER}/instrumented.txt")).contains(" talks "));
}

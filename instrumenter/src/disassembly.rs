//! A function's instructions, for `--instruction-exclude` and the reports.

use iced_x86::{Decoder, DecoderOptions, FastFormatter, FlowControl, Instruction, Mnemonic};
use rocprof_sys_rewriter::Function;
use rocprof_sys_rewriter::input::Input;

/// The kinds of instruction that the reports count.
pub const CATEGORIES: [&str; 6] =
    ["function_call", "return", "branch", "compare", "sys_call", "no_category"];

/// In Intel syntax, such as `mov rax,[rdi+0x8]`.
pub fn text(input: &Input, function: &Function) -> Vec<String> {
    let mut formatter = FastFormatter::new();
    formatter.options_mut().set_use_hex_prefix(true);
    formatter.options_mut().set_uppercase_hex(false);
    let format = |instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        text
    };
    instructions(input, function).map(format).collect()
}

/// The number of instructions in each of the [`CATEGORIES`].
pub fn breakdown(input: &Input, function: &Function) -> [u32; CATEGORIES.len()] {
    let mut counts = [0; CATEGORIES.len()];
    for instruction in instructions(input, function) {
        let category = category(&instruction);
        for (count, name) in counts.iter_mut().zip(CATEGORIES) {
            *count += u32::from(name == category);
        }
    }
    counts
}

fn category(instruction: &Instruction) -> &'static str {
    use FlowControl::*;
    match (instruction.mnemonic(), instruction.flow_control()) {
        (Mnemonic::Syscall, _) => "sys_call",
        (Mnemonic::Cmp | Mnemonic::Test, _) => "compare",
        (_, Call | IndirectCall) => "function_call",
        (_, Return) => "return",
        (_, UnconditionalBranch | ConditionalBranch | IndirectBranch) => "branch",
        _ => "no_category",
    }
}

fn instructions(input: &Input, function: &Function) -> impl Iterator<Item = Instruction> {
    function.parts.iter().flat_map(|part| {
        let bytes = input.bytes_at(part.start, part.end.0 - part.start.0).unwrap_or_default();
        Decoder::with_ip(64, bytes, part.start.0, DecoderOptions::NONE)
    })
}

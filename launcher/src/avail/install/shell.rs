//! Man pages and shell completions, made from the definitions that parse the flags.

use std::path::Path;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{VERSION, replace};
use crate::failure::Failure;
use crate::installation::REPORT;

/// The command's own page, and one for each of its subcommands.
pub(super) fn install_man_pages(command: &Command, share: &Path) -> Result<(), Failure> {
    // The page would leave out the text of a flag that `-h` hides.
    let shown = |command: Command| command.mut_args(|flag| flag.hide_short_help(false));
    let mut command = shown(command.clone()).mut_subcommands(shown).disable_help_subcommand(true);
    command.build();
    for command in command.get_subcommands().chain([&command]) {
        let about = command.get_long_about().or(command.get_about());
        let about = about.map(ToString::to_string).unwrap_or_default();
        let summary = about.split(['.', ':', '\n']).next().unwrap_or_default().to_owned();
        let man = Man::new(command.clone().about(summary).long_about(about))
            .source(format!("rocprof-sys {VERSION}"))
            .date("\\&");
        let mut page = Vec::new();
        man.render(&mut page).expect("writing to memory");
        // The examples are laid out in columns.
        let page =
            String::from_utf8_lossy(&page).replace(".SH DESCRIPTION", ".SH DESCRIPTION\n.nf");
        replace(&share.join("man/man1").join(man.get_filename()), page.as_bytes(), 0o666)?;
    }
    Ok(())
}

pub(super) fn install_completions(command: &Command, share: &Path) -> Result<(), Failure> {
    let name = command.get_name();
    for (shell, file) in [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
    ] {
        replace(&share.join(file), completions(command, shell).as_bytes(), 0o666)?;
    }
    Ok(())
}

/// The same for its `omnitrace-*` name, which every command but the report has.
pub(super) fn install_former_name(command: &Command, share: &Path) -> Result<(), Failure> {
    let name = command.get_name();
    if name == REPORT {
        return Ok(());
    }
    let former = name.replace("rocprof-sys", "omnitrace");
    let page = format!(".so man1/{name}.1\n");
    replace(&share.join(format!("man/man1/{former}.1")), page.as_bytes(), 0o666)?;
    install_completions(&command.clone().name(former), share)
}

fn completions(command: &Command, shell: Shell) -> String {
    let name = command.get_name();
    // The script for bash would lose the subcommands of a name with dashes.
    let stand_in = if shell == Shell::Bash { name.replace('-', "_") } else { name.to_owned() };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command.clone(), &stand_in, &mut script);
    let script = String::from_utf8_lossy(&script);
    script.replace(&format!("-o default {stand_in}"), &format!("-o default {name}"))
}

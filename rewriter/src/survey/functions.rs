//! Puts the scanned parts together into functions, and notes where others enter them.

use super::joining::{self, Role, Uses};
use super::parts::Parts;
use super::pointers::Pointers;
use super::scan::{LinkKind, Scan};
use super::{Function, FunctionId, Name, Obstacle, Survey};
use crate::address::OldAddress;
use crate::input::Input;
use crate::unwind::Frames;

/// Builds the survey of a file from its parts.
pub(super) fn assemble<'input>(
    input: &'input Input,
    frames: Frames<'input>,
    mut parts: Parts<'input>,
    scan: Scan,
    pointers: &Pointers,
) -> Survey<'input> {
    let mut uses = Uses::of(&frames, &parts, &scan);
    let mut labels = Vec::new();
    for &target in &pointers.relocated {
        match parts.starting_at(target) {
            Some(part) => uses[part].is_address_taken = true,
            None => labels.push(target),
        }
    }
    for part in pointers.stored.iter().filter_map(|&target| parts.starting_at(target)) {
        uses[part].is_address_taken = true;
    }
    let roles = joining::roles(input, &frames, &parts, &scan, &uses);

    let mut functions = second_entries(&parts);
    for (index, part) in parts.all.iter_mut().enumerate() {
        if roles[index] == Role::Entry {
            let mut function = Function::new(part.range.start, std::mem::take(&mut part.names));
            function.is_address_taken = uses[index].is_address_taken || part.is_exported;
            if part.fde.is_some_and(|fde| !frames.fdes()[fde as usize].starts_like_function) {
                part.obstacle.get_or_insert(Obstacle::NotCalled);
            }
            let flags = scan.contents[index].reads_flags_at_start.then_some(Obstacle::PassesFlags);
            function.obstacle = part.obstacle.or(scan.contents[index].obstacle).or(flags);
            functions.push(function);
        }
    }
    functions.sort_by_key(|function| function.address);

    let mut survey = Survey {
        input,
        frames,
        by_address: functions.iter().map(|f| f.address).zip((0..).map(FunctionId)).collect(),
        functions,
        owners: vec![None; roles.len()],
        runs_past_end: scan.contents.iter().map(|contents| contents.runs_past_end).collect(),
        computes_addresses: false,
        outlines: Vec::new(),
        effects: Default::default(),
        pinned: Vec::new(),
        table_starts: scan.table_starts.iter().map(|&(_, start)| start).collect(),
        table_users: Vec::new(),
        parts,
    };
    survey.add_parts(&roles, &scan);
    survey.add_links(&scan, labels);
    for &start in &pointers.restartable {
        survey.obstruct(survey.owner_of(start), Obstacle::Restartable);
    }
    survey.table_starts.sort_unstable();
    survey.effects = survey.unusual_callees().collect();
    survey.outlines = scan.outlines;
    survey.table_users = scan.table_starts;
    survey
}

/// The symbols inside parts, as functions that are listed and never instrumented.
fn second_entries<'input>(parts: &Parts<'input>) -> Vec<Function<'input>> {
    let mut functions: Vec<_> = (parts.other_symbols.iter())
        .filter(|symbol| parts.containing(symbol.address).is_some())
        .filter_map(|symbol| Some(Function::new(symbol.address, vec![Name::of(symbol)?])))
        .collect();
    functions.dedup_by_key(|function| function.address);
    for function in &mut functions {
        function.obstacle = Some(Obstacle::InsideAnother);
        function.is_overlapping = true;
        function.may_return = true;
    }
    functions
}

impl<'input> Function<'input> {
    fn new(address: OldAddress, names: Vec<Name<'input>>) -> Self {
        Self { address, names, ..Self::default() }
    }
}

impl Survey<'_> {
    fn add_parts(&mut self, roles: &[Role], scan: &Scan) {
        let entries = (0..roles.len()).filter(|&part| roles[part] == Role::Entry);
        let cold = roles.iter().enumerate().filter_map(|(part, role)| match role {
            Role::PartOf(entry) => Some((part, *entry as usize)),
            _ => None,
        });
        for (part, entry) in entries.map(|part| (part, part)).chain(cold) {
            let id = self.by_address[&self.parts.all[entry].range.start];
            self.owners[part] = Some(id);
            let (function, contents) = (&mut self.functions[id.index()], &scan.contents[part]);
            function.parts.reserve_exact(1);
            function.parts.push(self.parts.all[part].range.clone());
            function.size += self.parts.all[part].size();
            function.instruction_count += contents.instruction_count;
            function.obstacle = function.obstacle.or(contents.obstacle);
            function.has_indirect_call |= contents.has_indirect_call;
            function.has_indirect_jump |= contents.has_indirect_jump;
            function.uses_red_zone |= contents.uses_red_zone;
            function.may_return |=
                contents.has_return || contents.has_indirect_jump || contents.runs_past_end;
        }
    }

    fn add_links(&mut self, scan: &Scan, mut labels: Vec<OldAddress>) {
        let mut entrances: Vec<_> =
            self.parts.other_symbols.iter().map(|symbol| symbol.address).collect();
        entrances.extend(&scan.comebacks);
        for owner in scan.leavers.iter().filter_map(|&part| self.owners[part as usize]) {
            self.functions[owner.index()].may_return = true;
        }
        for link in &scan.links {
            let (from, to) = (self.owners[link.from as usize], self.owners[link.to as usize]);
            let target = self.parts.all[link.to as usize].range.start + link.offset.into();
            let is_entry = to.is_some_and(|to| self.function(to).address == target);
            match link.kind {
                LinkKind::Address if is_entry => {}
                LinkKind::Address => labels.push(target),
                LinkKind::Anchor => {
                    self.computes_addresses = true;
                    to.inspect(|to| self.functions[to.index()].has_labels = true);
                }
                LinkKind::Access => self.obstruct(to, Obstacle::HoldsData),
                LinkKind::CallForFlags if scan.contents[link.to as usize].has_return => {
                    self.obstruct(to, Obstacle::PassesFlags);
                }
                LinkKind::Call | LinkKind::CallForFlags if is_entry => {}
                LinkKind::Call | LinkKind::CallForFlags => entrances.push(target),
                _ if from == to => {}
                kind => {
                    if kind == LinkKind::LandingPad {
                        self.obstruct(from, Obstacle::ForeignLandingPad);
                    }
                    from.inspect(|from| self.functions[from.index()].may_return = true);
                    entrances.extend((!is_entry).then_some(target));
                }
            }
        }

        for &entrance in &entrances {
            let owner = self.owner_of(entrance);
            owner.inspect(|owner| self.functions[owner.index()].is_overlapping = true);
        }
        for &label in &labels {
            let owner = self.owner_of(label);
            owner.inspect(|owner| self.functions[owner.index()].has_labels = true);
        }
        self.pinned = [&entrances[..], &labels, &scan.stray_targets].concat();
        self.pinned.sort_unstable();
        self.pinned.dedup();
    }

    fn obstruct(&mut self, function: Option<FunctionId>, obstacle: Obstacle) {
        if let Some(function) = function {
            self.functions[function.index()].obstacle.get_or_insert(obstacle);
        }
    }
}

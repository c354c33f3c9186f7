//! Whose self time a moment is. Both passes go by this, so that their times can be compared.

use rocprof_sys_recording::probe::SiteId;
use rustc_hash::FxHashMap;

use super::graph::NO_SITE;
use super::roles::Role;

/// The sums of the sites below this are found without hashing.
const DENSE_SITES: SiteId = 1 << 20;

#[derive(Clone, Copy)]
pub struct Frame {
    /// The site whose self time passes.
    pub owner: SiteId,
    /// The innermost function or region.
    pub caller: SiteId,
    pub role: Role,
}

pub struct Stack {
    pub top: Frame,
    outer: Vec<Frame>,
}

impl Default for Stack {
    fn default() -> Self {
        Self { top: Frame { owner: NO_SITE, caller: NO_SITE, role: Role::Code }, outer: Vec::new() }
    }
}

impl Stack {
    #[inline(always)]
    pub fn push(&mut self, site: SiteId, role: Role) {
        let Frame { owner, caller, .. } = self.top;
        let frame = match role {
            Role::Code | Role::Region => Frame { owner: site, caller: site, role },
            // A sleep is what its function does, as it is in a run that records no sleeps.
            Role::Sleep if caller != NO_SITE => Frame { owner, caller, role },
            _ => Frame { owner: site, caller, role },
        };
        self.outer.push(std::mem::replace(&mut self.top, frame));
    }

    /// Gives the role of the call that ends.
    #[inline(always)]
    pub fn pop(&mut self) -> Role {
        let outer = self.outer.pop().unwrap_or(self.top);
        std::mem::replace(&mut self.top, outer).role
    }

    pub fn is_empty(&self) -> bool {
        self.outer.is_empty()
    }
}

/// An amount for each site.
#[derive(Default)]
pub struct Sums {
    dense: Vec<i64>,
    /// Those in `dense` that are not 0, and maybe others.
    touched: Vec<SiteId>,
    no_site: i64,
    others: FxHashMap<SiteId, i64>,
}

impl Sums {
    #[inline(always)]
    pub fn add(&mut self, site: SiteId, amount: i64) {
        match self.dense.get_mut(site as usize) {
            Some(sum) if *sum != 0 => *sum = sum.wrapping_add(amount),
            _ if site == NO_SITE => self.no_site = self.no_site.wrapping_add(amount),
            _ if amount != 0 => self.add_first(site, amount),
            _ => {}
        }
    }

    #[inline(never)]
    fn add_first(&mut self, site: SiteId, amount: i64) {
        if site < DENSE_SITES {
            self.dense.resize(self.dense.len().max(site as usize + 1), 0);
            self.dense[site as usize] = amount;
            self.touched.push(site);
        } else {
            let sum = self.others.entry(site).or_default();
            *sum = sum.wrapping_add(amount);
        }
    }

    /// Gives all that are above 0, and starts again.
    pub fn drain(&mut self, mut visit: impl FnMut(SiteId, u64)) {
        let dense =
            self.touched.drain(..).map(|it| (it, std::mem::take(&mut self.dense[it as usize])));
        let no_site = (NO_SITE, std::mem::take(&mut self.no_site));
        let all = dense.chain([no_site]).chain(self.others.drain());
        all.filter(|(_, sum)| *sum > 0).for_each(|(site, sum)| visit(site, sum as u64));
    }
}

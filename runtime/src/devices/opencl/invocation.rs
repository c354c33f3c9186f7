//! One call of OpenCL: its arguments by their places, counted from 0, and the call of the original.

use std::ffi::c_int;

use rocprof_sys_recording::facts::Fact;

use super::library::SUCCESS;
use crate::wrapped::{self, Call};
use crate::wrappers::forward::{MOST_ARGUMENTS, Wrapper};
use crate::wrappers::pointer::Pointer;

pub(super) struct Invocation {
    wrapper: &'static Wrapper,
    words: [usize; MOST_ARGUMENTS],
    /// Without the place for the status.
    count: usize,
    has_status_last: bool,
    slice: Option<Call>,
    result: usize,
    status: c_int,
}

impl Invocation {
    /// Runs `how` inside a slice, and returns the original's result.
    ///
    /// # Safety
    /// These are the original's arguments, and `how` knows what they are.
    #[inline(always)]
    pub(super) unsafe fn run(
        wrapper: &'static Wrapper,
        arguments: &[usize],
        how: impl Fn(&mut Self),
    ) -> usize {
        Self::run_any(wrapper, arguments, &how)
    }

    /// One copy serves all functions.
    #[inline(never)]
    fn run_any(wrapper: &'static Wrapper, arguments: &[usize], how: &dyn Fn(&mut Self)) -> usize {
        let mut call = Self {
            wrapper,
            words: std::array::from_fn(|place| arguments.get(place).copied().unwrap_or(0)),
            count: arguments.len(),
            has_status_last: false,
            slice: wrapper.function.enter(),
            result: 0,
            status: SUCCESS,
        };
        how(&mut call);
        if call.status != SUCCESS {
            call.fact(Fact::Failed { code: call.status });
        }
        if let Some(slice) = call.slice {
            slice.leave();
        }
        call.result
    }

    pub(super) fn fact(&self, fact: Fact) {
        if self.slice.is_some() {
            wrapped::fact(fact);
        }
    }

    /// The function returns an object, and gives its status through its last argument.
    pub(super) fn with_status_last(&mut self) -> &mut Self {
        (self.has_status_last, self.count) = (true, self.count - 1);
        self
    }

    /// Calls an original that has no status.
    pub(super) fn pass_on(&mut self) {
        // SAFETY: as the caller of `run` promises.
        self.result = unsafe { self.wrapper.forward(self.words) };
    }

    /// Calls the original.
    pub(super) fn succeeds(&mut self) -> bool {
        if self.has_status_last {
            let (mut spare, given) = (SUCCESS, self.pointer(self.count));
            let status = if given.is_null() { Pointer::to(&mut spare) } else { given };
            self.with_word(self.count, status.address(), Self::pass_on);
            self.status = status.read(0);
        } else {
            self.pass_on();
            self.status = self.result as c_int;
        }
        self.has_succeeded()
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.status == SUCCESS
    }

    /// Does `work` with another argument at `place`.
    pub(super) fn with_word<T>(
        &mut self,
        place: usize,
        word: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let given = std::mem::replace(&mut self.words[place], word);
        let outcome = work(self);
        self.words[place] = given;
        outcome
    }

    /// Gives the program this status in place of the original's.
    pub(super) fn answer(&mut self, status: c_int) {
        (self.status, self.result) = (status, status.cast_unsigned() as usize);
    }

    pub(super) fn result(&self) -> usize {
        self.result
    }

    /// The place of the last argument, not counting one for the status.
    pub(super) fn last_place(&self) -> usize {
        self.count - 1
    }

    pub(super) fn word(&self, place: usize) -> usize {
        self.words[place]
    }

    /// A `cl_uint`, whose register may hold anything in its upper half.
    pub(super) fn unsigned(&self, place: usize) -> u32 {
        self.words[place] as u32
    }

    pub(super) fn pointer(&self, place: usize) -> Pointer {
        Pointer::at(self.words[place])
    }

    /// The list whose length is at `place`, and whose address follows. OpenCL has accepted it.
    pub(super) fn list(&self, place: usize) -> impl Iterator<Item = usize> + use<> {
        let items = self.pointer(place + 1);
        let length = if items.is_null() { 0 } else { self.unsigned(place) as usize };
        (0..length).map(move |index| items.read(index))
    }
}

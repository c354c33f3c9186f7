//! One call of MPI: its arguments by their places, counted from 0, and the call of the original.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;

use rocprof_sys_recording::facts::Fact;

use super::functions::Form;
use super::library::{Failure, Handle, Library, STATUS_ROOM, SUCCESS, Status};
use super::stubs::Entry;
use crate::mapping::{self, PAGE};
use crate::wrapped::{self, Call};
pub(super) use crate::wrappers::pointer::Pointer;
use crate::wrappers::waits;
use crate::{clock, local, own_stack, shelter, windows};

const IN_REGISTERS: usize = 6;
/// That of the longest list of arguments, which is `MPI_Rget_accumulate`'s.
const LAST_PLACE: usize = 12;

/// The pushed registers, the return address, and then the caller's arguments on the stack.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Arguments(*mut usize);

impl Arguments {
    pub(super) fn frame(self) -> usize {
        self.0.addr()
    }

    pub(super) fn return_address(self) -> usize {
        // SAFETY: the caller has pushed it.
        unsafe { self.0.add(IN_REGISTERS).read() }
    }

    #[inline(always)]
    fn at(self, place: usize) -> *mut usize {
        self.0.wrapping_add(place + usize::from(place >= IN_REGISTERS))
    }

    /// The end of the page that holds the return address.
    #[inline(always)]
    fn page_end(self) -> usize {
        self.at(IN_REGISTERS).addr().next_multiple_of(PAGE)
    }
}

/// Whether a page follows the calling thread's stack at `page_end`. A fiber's may end there.
fn stack_goes_on(page_end: u64) -> bool {
    let stack = own_stack::remembered();
    (stack.low + 1..stack.high).contains(&page_end)
        || shelter::run(|| mapping::is_readable(page_end)) == Some(true)
}

pub(super) struct Invocation {
    arguments: Arguments,
    entry: &'static Entry,
    pub(super) library: &'static Library,
    slice: Option<Call>,
    /// When a poll began, until it has found something.
    poll_start: Option<u64>,
    code: c_int,
}

impl Invocation {
    #[inline(always)]
    pub(super) fn new(
        arguments: Arguments,
        entry: &'static Entry,
        library: &'static Library,
    ) -> Self {
        Self { arguments, entry, library, slice: None, poll_start: None, code: SUCCESS }
    }

    /// Runs the function's wrapper inside a slice, and returns the original's result.
    #[inline(always)]
    pub(super) fn run(&mut self) -> c_int {
        let Entry { function, signature, .. } = self.entry;
        if signature.form != Form::Poll {
            local::current().mpi_spin.end();
            self.slice = function.enter();
        } else if windows::is_open() {
            self.poll_start = Some(clock::now());
        }
        (signature.wrapper)(self);
        if self.code != SUCCESS {
            self.found();
            self.slice.inspect(|_| wrapped::fact(Fact::Failed { code: self.code }));
        }
        if let Some(slice) = self.slice {
            slice.leave();
        } else if let Some(start) = self.poll_start
            && let Some(site) = function.site()
        {
            let ticks = clock::now().saturating_sub(start);
            wrapped::fact(Fact::Polled { site, count: 1, ticks });
            if waits::is_on() {
                local::current().mpi_spin.add(start, clock::now());
            }
        }
        self.code
    }

    /// A poll has found something, and so is a call like any other. Its facts come after this.
    #[inline(always)]
    pub(super) fn found(&mut self) {
        if let Some(start) = self.poll_start.take() {
            local::current().mpi_spin.end_at(start);
            self.slice = self.entry.function.entered_at(start);
        }
    }

    /// Calls the original, with as many arguments as the longest list has.
    #[inline(always)]
    pub(super) fn pass_on(&mut self) -> c_int {
        self.code = match self.arguments.at(LAST_PLACE).addr() < self.arguments.page_end() {
            true => self.call_with(|place| self.word(place)),
            false => self.call_near_page_end(),
        };
        self.code
    }

    /// What lies past the end of the stack is none of the function's arguments.
    #[cold]
    #[inline(never)]
    fn call_near_page_end(&self) -> c_int {
        let page_end = self.arguments.page_end();
        let goes_on = stack_goes_on(page_end as u64);
        let exists = |place| goes_on || self.arguments.at(place).addr() < page_end;
        self.call_with(|place| if exists(place) { self.word(place) } else { 0 })
    }

    #[inline(always)]
    fn call_with(&self, word: impl Fn(usize) -> usize) -> c_int {
        macro_rules! call_with {
            ($($place:literal)*) => {{
                type Original = extern "C-unwind" fn($(call_with!(word $place)),*) -> c_int;
                let address = self.entry.original.load(Relaxed);
                // SAFETY: it was stored before the slot was patched. Spare arguments do no harm.
                let original = unsafe { std::mem::transmute::<usize, Original>(address) };
                original($(word($place)),*)
            }};
            (word $place:literal) => { usize };
        }
        call_with!(0 1 2 3 4 5 6 7 8 9 10 11 12)
    }

    /// Gives the program another result than the original's.
    pub(super) fn fail(&mut self, code: c_int) {
        self.code = code;
    }

    /// Calls the original.
    #[inline(always)]
    pub(super) fn succeeds(&mut self) -> bool {
        self.pass_on() == SUCCESS
    }

    /// Calls the original, which fills in the status at `place`. None if it did not.
    #[inline(always)]
    pub(super) fn status_after(&mut self, place: usize) -> Option<Status> {
        let mut spare = [0u64; STATUS_ROOM / 8];
        let status = self.statuses(place, Pointer::to(&mut spare));
        let code = self.pass_on();
        let is_set = code == SUCCESS || self.library.failure(code) == Failure::Truncated;
        is_set.then(|| self.library.status_at(status, 0))
    }

    /// Where the original will put its statuses: in `spare`, if the program wants none.
    #[inline(always)]
    pub(super) fn statuses(&mut self, place: usize, spare: Pointer) -> Pointer {
        if self.word(place) == self.library.status_ignore {
            // SAFETY: the function has this argument, and its arguments are its own to change.
            unsafe { self.arguments.at(place).write(spare.address()) };
        }
        self.pointer(place)
    }

    #[inline(always)]
    pub(super) fn form(&self) -> Form {
        self.entry.signature.form
    }

    #[inline(always)]
    pub(super) fn word(&self, place: usize) -> usize {
        // SAFETY: the function has this argument, or `pass_on` has seen that the stack goes on.
        unsafe { self.arguments.at(place).read_volatile() }
    }

    #[inline(always)]
    pub(super) fn int(&self, place: usize) -> c_int {
        self.word(place) as c_int
    }

    #[inline(always)]
    pub(super) fn pointer(&self, place: usize) -> Pointer {
        Pointer::at(self.word(place))
    }

    #[inline(always)]
    pub(super) fn handle(&self, place: usize) -> Handle {
        self.library.handle(self.word(place))
    }

    /// The handle that an argument points to. A null pointer, which MPI will refuse, gives 0.
    #[inline(always)]
    pub(super) fn handle_behind(&self, place: usize) -> Handle {
        let pointer = self.pointer(place);
        if pointer.is_null() { 0 } else { self.library.handle_at(pointer, 0) }
    }

    #[inline(always)]
    pub(super) fn int_behind(&self, place: usize) -> c_int {
        self.pointer(place).read(0)
    }

    /// An item of the array of counts at `place`.
    #[inline(always)]
    pub(super) fn count_in(&self, place: usize, index: usize) -> u64 {
        let counts = self.pointer(place);
        let is_large = self.entry.signature.has_large_counts;
        let count = if is_large { counts.read(index) } else { counts.read::<c_int>(index).into() };
        i64::max(count, 0).cast_unsigned()
    }

    /// The size of as many items as the argument at `count` says, of the type at `datatype`.
    #[inline(always)]
    pub(super) fn bytes(&self, count: usize, datatype: usize) -> u64 {
        let is_large = self.entry.signature.has_large_counts;
        let count = if is_large { self.word(count) as i64 } else { self.int(count).into() };
        self.library.bytes(count.max(0).cast_unsigned(), self.handle(datatype))
    }
}

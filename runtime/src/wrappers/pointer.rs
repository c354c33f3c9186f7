//! The wrappers' way to the program's memory. They use a [`Pointer`] as the library's standard says
//! that the library itself will, or did.

/// An argument that points to one or more items, or memory of the wrapper's own.
#[derive(Clone, Copy)]
pub(crate) struct Pointer(usize);

impl Pointer {
    pub(crate) fn at(address: usize) -> Self {
        Self(address)
    }

    pub(crate) fn to<T: ?Sized>(memory: &mut T) -> Self {
        Self((&raw mut *memory).expose_provenance())
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn past(self, bytes: usize) -> Self {
        Self(self.0 + bytes)
    }

    #[inline(always)]
    pub(crate) fn read<T: Copy>(self, index: usize) -> T {
        // SAFETY: see the top of the file. Fortran may pass an array that is not aligned for C.
        unsafe { std::ptr::with_exposed_provenance::<T>(self.0).add(index).read_unaligned() }
    }

    /// Only for the wrapper's own memory, or in the library's stead. It is volatile so that a loop does not become a `memcpy`.
    #[inline(always)]
    pub(crate) fn write<T: Copy>(self, index: usize, item: T) {
        // SAFETY: the wrapper or its caller has made room for the item.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<T>(self.0).add(index).write_volatile(item)
        }
    }

    pub(crate) fn text(self) -> String {
        // SAFETY: the library has accepted it as a string.
        let text = unsafe { crate::names::c_text(std::ptr::with_exposed_provenance(self.0)) };
        String::from_utf8_lossy(text.unwrap_or_default()).into_owned()
    }
}

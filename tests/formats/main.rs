//! The formats that other tools read.

mod otf2;
mod rocpd;
